//! What an index is, and how its keys and entries are stored.

use model::listing::Series;
use model::{Span, Subject};
use serde::{Deserialize, Serialize};

use crate::entity::Entity;

/// A hash that stands for something which can change: a key of an index, a subject's events, or a series' listings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key(#[serde(with = "postcard::fixint::le")] pub i64);

impl Key {
    pub fn of_events(subject: &Subject) -> Self {
        Self::of_bytes(&encode(&("events", subject.to_string())))
    }

    pub fn of_listings(series: &Series) -> Self {
        Self::of_bytes(&encode(&("listings", series)))
    }

    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(i64::from_le_bytes(blake3::hash(bytes).as_bytes().as_chunks().0[0]))
    }
}

/// How an index's entries stand to the entities that write them. A store keeps each sort in its own way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum EntryKind {
    /// An entry is the id of its writer.
    WriterId,
    /// No two entities can write the same entry.
    Own,
    Shared,
}

/// Sets of entries of type `E`, under keys of type `K`. Equal entries under one key are one, however many write it.
pub struct Index<K: ?Sized, E> {
    name: &'static str,
    pub(crate) kind: EntryKind,
    reader: Option<fn(&K) -> Entity>,
    span: Option<fn(&E) -> Span>,
}

/// An entry as a store keeps it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct IndexEntry {
    pub key: Key,
    /// A lookup for some span finds it only if that overlaps this.
    pub span: Span,
    pub body: Vec<u8>,
    pub kind: EntryKind,
    /// The entity that must be worked out anew when the entry comes or goes, even if it has never read the key.
    pub reader: Option<Entity>,
}

impl<K: ?Sized + Serialize, E: Serialize> Index<K, E> {
    pub(super) const fn new(name: &'static str, kind: EntryKind) -> Self {
        Self { name, kind, reader: None, span: None }
    }

    pub(super) const fn read_by(self, reader: fn(&K) -> Entity) -> Self {
        Self { reader: Some(reader), ..self }
    }

    pub(super) const fn timed(self, span: fn(&E) -> Span) -> Self {
        Self { span: Some(span), ..self }
    }

    pub fn key(&self, key: &K) -> Key {
        Key::of_bytes(&encode(&(self.name, key)))
    }

    pub fn reader(&self, key: &K) -> Option<Entity> {
        self.reader.map(|reader| reader(key))
    }

    pub fn entry(&self, key: &K, entry: &E) -> IndexEntry {
        IndexEntry {
            key: self.key(key),
            span: self.span.map_or(Span::ALWAYS, |span| span(entry)),
            body: encode(entry),
            kind: self.kind,
            reader: self.reader(key),
        }
    }
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    const USUAL_SIZE: usize = 96;
    postcard::to_extend(value, Vec::with_capacity(USUAL_SIZE)).expect("keys and entries are plain data")
}
