//! What the pipeline last wrote for an entity, so that the next pass writes only what differs.

use std::collections::BTreeMap;

use engine::Entity;
use engine::index::{EntryKind, IndexEntry, Key};
use engine::load::Dependencies;
use engine::pipeline::{Assessment, Rows, Stage};
use model::{Recorded, Span, Time};
use serde::{Deserialize, Serialize};

use super::entities::EntityId;
use crate::database::Row;
use crate::encoding::NumberSet;
use crate::sql::Cell;
use crate::{Result, encoding};

/// In the order of the stages.
#[derive(Default)]
pub struct Outputs(Vec<(Stage, StageOutput)>);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StageOutput {
    #[serde(skip)]
    pub recorded: Recorded,
    /// A hash of its rows, if it had any.
    pub rows: Option<Key>,
    /// The numbers of the periods in which the VM changed.
    pub changed_in: NumberSet,
    /// In order.
    entries: Vec<EntryRef>,
    dependencies: Vec<(Key, ShortSpan)>,
}

/// A stage's times are kept as the milliseconds since the entity's first, which take few bytes.
type StoredStage<Output> = (Stage, [i64; 2], Output);

/// `None` for all time, which is usual.
type ShortSpan = Option<Span>;

/// An entry of an index, less its body.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EntryRef {
    pub key: Key,
    /// `None` if the entry is the id of its writer.
    pub body: Option<BodyRef>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BodyRef {
    pub digest: Key,
    span: ShortSpan,
    pub is_shared: bool,
    pub reader: Option<Entity>,
}

/// One entity has begun to write an entry, or has ceased to.
pub struct EntryChange {
    pub entry: EntryRef,
    pub first_recorded_at: Time,
    /// `None` if it has ceased.
    pub body: Option<Vec<u8>>,
}

/// An assessment, ready to be compared with the last.
pub struct NewOutput {
    pub output: StageOutput,
    pub rows: Rows,
    bodies: BTreeMap<EntryRef, Vec<u8>>,
}

/// No two entries have the same, whatever their keys.
pub fn digest(key: Key, body: &[u8]) -> Key {
    Key(Key::of_bytes(body).0 ^ key.0)
}

fn shortened(span: Span) -> ShortSpan {
    (span != Span::ALWAYS).then_some(span)
}

impl EntryRef {
    fn split(IndexEntry { key, span, body, kind, reader }: IndexEntry) -> (Self, Vec<u8>) {
        let is_shared = kind == EntryKind::Shared;
        let of_body = || BodyRef { digest: digest(key, &body), span: shortened(span), is_shared, reader };
        (Self { key, body: (kind != EntryKind::WriterId).then(of_body) }, body)
    }
}

impl BodyRef {
    pub fn span(&self) -> Span {
        self.span.unwrap_or(Span::ALWAYS)
    }
}

impl StageOutput {
    pub fn without_entries(self) -> Self {
        Self { entries: Vec::new(), ..self }
    }
}

impl NewOutput {
    pub fn of(Assessment { rows, entries, dependencies, mut recorded }: Assessment) -> Result<Self> {
        let bodies: BTreeMap<EntryRef, Vec<u8>> = entries.into_iter().map(EntryRef::split).collect();
        // Nothing has been said of it, so a fold of the whole log would never come to it.
        if recorded.first == Time::MAX && rows.is_empty() && bodies.is_empty() {
            return Ok(Self { output: StageOutput::default(), rows, bodies });
        }
        recorded.first = recorded.first.min(Time::LATEST);
        let output = StageOutput {
            recorded,
            rows: (!rows.is_empty()).then(|| encoding::key_of(&rows)).transpose()?,
            changed_in: NumberSet(rows.changed_in.iter().map(|period| period.0).collect()),
            entries: bodies.keys().cloned().collect(),
            dependencies: dependencies.into_iter().map(|(key, span)| (key, shortened(span))).collect(),
        };
        Ok(Self { output, rows, bodies })
    }

    /// An entry whose time of recording has changed is withdrawn, and written again.
    pub fn entry_changes(&mut self, old: &StageOutput) -> Vec<EntryChange> {
        let (was, is) = (old.recorded.first, self.output.recorded.first);
        let withdrawn = old.entries.iter().filter(|entry| was != is || !self.bodies.contains_key(entry));
        let mut changes: Vec<EntryChange> =
            withdrawn.map(|entry| EntryChange { entry: entry.clone(), first_recorded_at: was, body: None }).collect();
        let written = std::mem::take(&mut self.bodies)
            .into_iter()
            .filter(|(entry, _)| was != is || old.entries.binary_search(entry).is_err());
        changes.extend(written.map(|(entry, body)| EntryChange { entry, first_recorded_at: is, body: Some(body) }));
        changes
    }
}

impl Outputs {
    /// The columns `first_recorded_at` and `outputs`, which may be null.
    pub fn of(row: &Row) -> Result<Self> {
        let Some(start) = row.nullable_time("first_recorded_at")? else { return Ok(Self::default()) };
        let read = |(stage, offsets, output): StoredStage<StageOutput>| {
            let [first, last] = offsets.map(|offset| Time::from_millis(start.millis().saturating_add(offset)));
            (stage, StageOutput { recorded: Recorded { first, last }, ..output })
        };
        Ok(Self(encoding::decode::<Vec<_>>(row.bytes("outputs")?)?.into_iter().map(read).collect()))
    }

    /// `None` if it needs none.
    pub fn row(&self, id: EntityId) -> Result<Option<[Cell; 4]>> {
        let Recorded { first, last } = self.recorded();
        let offsets = |own: Recorded| [own.first, own.last].map(|time| time.millis() - first.millis());
        let stages: Vec<StoredStage<&StageOutput>> =
            self.0.iter().map(|(stage, output)| (*stage, offsets(output.recorded), output)).collect();
        Ok(if self.0.is_empty() {
            None
        } else {
            Some([id.into(), first.into(), (last.millis() - first.millis()).into(), encoding::encode(&stages)?.into()])
        })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn recorded(&self) -> Recorded {
        self.0.iter().map(|(_, output)| output.recorded).collect()
    }

    /// When the entity had first been heard of, by the stage that wrote its id under the key.
    pub fn first_recorded_under(&self, key: Key) -> Option<Time> {
        let mut outputs = self.0.iter().map(|(_, output)| output);
        outputs
            .find(|output| output.entries.contains(&EntryRef { key, body: None }))
            .map(|output| output.recorded.first)
    }

    /// Removes what a stage has written, and returns it.
    pub fn take(&mut self, stage: Stage) -> StageOutput {
        let position = self.0.iter().position(|&(own, _)| own == stage);
        position.map(|position| self.0.remove(position).1).unwrap_or_default()
    }

    pub fn put(&mut self, stage: Stage, output: StageOutput) {
        if output != StageOutput::default() {
            self.0.insert(self.0.partition_point(|&(own, _)| own < stage), (stage, output));
        }
    }

    /// Those of all its stages. A change to any has it go through all the stages that the pass has yet to come to.
    pub fn dependencies(&self) -> Dependencies {
        let mut all = Dependencies::new();
        for &(key, span) in self.0.iter().flat_map(|(_, output)| &output.dependencies) {
            let span = span.unwrap_or(Span::ALWAYS);
            all.entry(key).and_modify(|known| *known = known.hull(span)).or_insert(span);
        }
        all
    }
}
