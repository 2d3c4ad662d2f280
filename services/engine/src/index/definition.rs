//! What an index is, and how its keys and entries are stored.

use model::listing::Series;
use model::{Span, Subject};
use serde::{Deserialize, Serialize};

use crate::entity::Entity;

/// A hash that stands for something which can change: a key of an index, a subject's events, or a series' listings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key(pub i64);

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

/// Sets of entries of type `E`, under keys of type `K`. Equal entries under one key are one, however many write it.
pub struct Index<K: ?Sized, E> {
    name: &'static str,
    names_its_writer: bool,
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
    /// No other entity can write the same, so its writers need not be counted.
    pub names_its_writer: bool,
    /// The entity that must be worked out anew when the entry comes or goes, even if it has never read the key.
    pub reader: Option<Entity>,
}

impl<K: ?Sized + Serialize, E: Serialize> Index<K, E> {
    pub(super) const fn new(name: &'static str) -> Self {
        Self { name, names_its_writer: false, reader: None, span: None }
    }

    pub(super) const fn naming_its_writer(self) -> Self {
        Self { names_its_writer: true, ..self }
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
            names_its_writer: self.names_its_writer,
            reader: self.reader(key),
        }
    }
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    const USUAL_SIZE: usize = 96;
    postcard::to_extend(value, Vec::with_capacity(USUAL_SIZE)).expect("keys and entries are plain data")
}
