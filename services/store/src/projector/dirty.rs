//! What one pass through the stages has yet to do.

use std::collections::{BTreeMap, BTreeSet};

use engine::Entity;
use engine::index::Key;
use engine::pipeline::Stage;
use model::Span;

use super::row_counts::SortedCounts;
use crate::Result;
use crate::database::Transaction;
use crate::tables::dependencies;
use crate::tables::entities::EntityId;

/// It has only their ids, since there can be millions.
#[derive(Default)]
pub struct Dirty {
    /// `None` until the pass begins.
    pub current: Option<Stage>,
    /// Each entity waits at its next stage only.
    waiting: BTreeMap<Stage, BTreeSet<EntityId>>,
}

impl Dirty {
    /// Has the entity go through each of its stages that the pass has yet to come to.
    pub fn invalidate(&mut self, id: EntityId, entity: &Entity) {
        self.wait_at(Stage::next_of(entity, self.current), id);
    }

    /// Those who depend on any of the keys within its span. The changes of one key must be together.
    pub async fn invalidate_readers(&mut self, transaction: &Transaction, changes: Vec<(Key, Span)>) -> Result<()> {
        dependencies::for_each_reader(transaction, changes, None, |id, entity| self.invalidate(id, &entity)).await
    }

    /// Those who depend on any of the keys at any time.
    pub async fn invalidate_all_readers(&mut self, transaction: &Transaction, mut keys: SortedCounts<1>) -> Result<()> {
        while let Some(counts) = keys.chunk()? {
            let changes = counts.into_iter().map(|([key], _)| (Key(key), Span::ALWAYS)).collect();
            self.invalidate_readers(transaction, changes).await?;
        }
        Ok(())
    }

    pub fn wait_at(&mut self, stage: Option<Stage>, id: EntityId) {
        if let Some(stage) = stage {
            self.waiting.entry(stage).or_default().insert(id);
        }
    }

    pub fn has_any_at(&self, stage: Stage) -> bool {
        self.waiting.contains_key(&stage)
    }

    /// Moves on to the stage, and returns those that wait at it.
    pub fn begin(&mut self, stage: Stage) -> BTreeSet<EntityId> {
        self.current = Some(stage);
        self.waiting.remove(&stage).unwrap_or_default()
    }

    /// `None` once the pass is over.
    pub fn next_stage(&self) -> Option<Stage> {
        self.waiting.keys().next().copied()
    }
}
