//! Finds the entities that a change makes dirty.

use engine::index::Key;
use engine::pipeline::DirtyEntities;
use model::Span;

use super::row_counts::SortedCounts;
use crate::Result;
use crate::database::Transaction;
use crate::tables::dependencies;
use crate::tables::entities::EntityId;

pub type Dirty = DirtyEntities<EntityId>;

/// Those who depend on any of the keys within its span. The changes of one key must be together.
pub async fn invalidate_readers(transaction: &Transaction, dirty: &mut Dirty, changes: Vec<(Key, Span)>) -> Result<()> {
    dependencies::for_each_reader(transaction, changes, None, |id, entity| dirty.invalidate_by_id(id, &entity)).await
}

/// Those who depend on any of the keys at any time.
pub async fn invalidate_all_readers(
    transaction: &Transaction,
    dirty: &mut Dirty,
    mut keys: SortedCounts<1>,
) -> Result<()> {
    while let Some(counts) = keys.chunk()? {
        let changes = counts.into_iter().map(|([key], _)| (Key(key), Span::ALWAYS)).collect();
        invalidate_readers(transaction, dirty, changes).await?;
    }
    Ok(())
}
