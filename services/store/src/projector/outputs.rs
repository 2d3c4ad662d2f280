//! What the pipeline last wrote for an entity, so that the next pass writes only what differs.

use std::collections::{BTreeMap, BTreeSet};

use engine::Entity;
use engine::index::{IndexEntry, Key};
use engine::load::Dependencies;
use engine::pipeline::Stage;
use model::Span;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Outputs(BTreeMap<Stage, StageOutput>);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StageOutput {
    /// A hash of its rows, if it had any.
    pub rows: Option<Key>,
    pub entries: BTreeSet<EntryRef>,
    pub dependencies: Dependencies,
}

/// An entry of an index, less its body.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EntryRef {
    pub key: Key,
    pub digest: Key,
    /// `None` for all time, which is usual.
    span: Option<Span>,
    pub names_its_writer: bool,
    pub reader: Option<Entity>,
}

impl EntryRef {
    pub fn split(IndexEntry { key, span, body, names_its_writer, reader }: IndexEntry) -> (Self, Vec<u8>) {
        let span = (span != Span::ALWAYS).then_some(span);
        (Self { key, digest: Key::of_bytes(&body), span, names_its_writer, reader }, body)
    }

    pub fn span(&self) -> Span {
        self.span.unwrap_or(Span::ALWAYS)
    }
}

impl Outputs {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns what the stage had written before.
    pub fn replace(&mut self, stage: Stage, output: StageOutput) -> StageOutput {
        let old = if output == StageOutput::default() { self.0.remove(&stage) } else { self.0.insert(stage, output) };
        old.unwrap_or_default()
    }

    /// Those of all its stages. A change to any has it go through all the stages that the pass has yet to come to.
    pub fn dependencies(&self) -> Dependencies {
        let mut all = Dependencies::new();
        for (&key, &span) in self.0.values().flat_map(|output| &output.dependencies) {
            all.entry(key).and_modify(|known| *known = known.hull(span)).or_insert(span);
        }
        all
    }
}
