//! The subjects that each batch has events of. Retracting it changes those.

use std::collections::BTreeSet;

use engine::index::Key;
use model::Subject;

use super::row_counts::SortedCounts;
use crate::database::{Row, Transaction};
use crate::sql::Sql;
use crate::tables::entities::EntityId;
use crate::{Result, encoding};

/// Each row has a batch's key, and an entity's id.
pub async fn write(transaction: &Transaction, mut carried: SortedCounts<2>) -> Result<()> {
    while let Some(counts) = carried.chunk()? {
        let mut rows = Vec::new();
        for of_batch in counts.chunk_by(|([one, _], _), ([other, _], _)| one == other) {
            let entities = Vec::from_iter(of_batch.iter().map(|&([_, entity], _)| EntityId(entity)));
            rows.push([of_batch[0].0[0].into(), encoding::encode(&entities)?.into()]);
        }
        Sql::insert("carried", rows).run(transaction).await?;
    }
    Ok(())
}

pub async fn for_each_subject(
    transaction: &Transaction,
    batches: BTreeSet<Key>,
    mut visit: impl FnMut(EntityId, Subject) -> Result<()> + Send,
) -> Result<()> {
    let select = Sql::new("SELECT entities FROM carried WHERE batch").with_keys(batches);
    for entities in select.map(transaction, |row| encoding::decode::<Vec<EntityId>>(row.bytes("entities")?)).await? {
        let named = Sql::new("SELECT entity, name FROM entities WHERE entity").with_keys(entities);
        named.for_each(transaction, |row: &Row| visit(EntityId::of(row)?, row.parsed("name", Subject::parse)?)).await?;
    }
    Ok(())
}
