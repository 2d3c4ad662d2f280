//! Who must be worked out anew when something changes.

use std::collections::HashSet;

use engine::Entity;
use engine::index::Key;
use model::{Span, Time};

use super::entities::EntityId;
use crate::Result;
use crate::database::Transaction;
use crate::sql::Sql;

/// From so many on, it pays to ask first whether any are read at all.
const MANY_CHANGES: usize = 1024;

/// Visits those who depend on any of the keys within its span. The changes of one key must be together.
///
/// With `known_at`, it passes over those that had not been heard of by then.
pub async fn for_each_reader(
    transaction: &Transaction,
    mut changes: Vec<(Key, Span)>,
    known_at: Option<Time>,
    mut visit: impl FnMut(EntityId, Entity) + Send,
) -> Result<()> {
    changes.dedup_by(|(later_key, later), (key, span)| {
        if later_key == key {
            *span = span.hull(*later);
        }
        later_key == key
    });
    if changes.len() >= MANY_CHANGES
        && let Some(read) = keys_read_among(transaction, &changes).await?
    {
        changes.retain(|(key, _)| read.contains(key));
    }
    let changes = changes.into_iter().map(|(key, span)| [key.into(), span.from.into(), span.until.into()]).collect();
    // `CROSS` keeps SQLite to this order.
    let mut select = Sql::new("SELECT entities.entity, name FROM ").with_table(changes).text(
        " CROSS JOIN dependencies CROSS JOIN entities
         WHERE key = column1 AND until > column2 AND since < column3 AND entities.entity = dependencies.entity",
    );
    if let Some(known_at) = known_at {
        select = select
            .with(" AND (SELECT first_recorded_at FROM outputs WHERE entity = dependencies.entity) <= ", known_at);
    }
    select
        .for_each(transaction, |row| {
            visit(EntityId::of(row)?, row.parsed("name", Entity::parse)?);
            Ok(())
        })
        .await
}

/// The keys that are read, from the least of the changed ones to the greatest. `None` if they have more readers than there are changes.
async fn keys_read_among(transaction: &Transaction, changes: &[(Key, Span)]) -> Result<Option<HashSet<Key>>> {
    let keys = || changes.iter().map(|&(key, _)| key);
    let select = Sql::new("SELECT key, count(*) AS readers FROM (SELECT key FROM dependencies")
        .with(" WHERE key >= ", keys().min());
    let select =
        select.with(" AND key <= ", keys().max()).with(" LIMIT ", changes.len()).text(") AS nearby GROUP BY key");
    let read = select.map(transaction, |row| Ok((row.key("key")?, row.count("readers")?))).await?;
    let is_all = read.iter().map(|(_, readers)| readers).sum::<u64>() < changes.len() as u64;
    Ok(is_all.then(|| read.into_iter().map(|(key, _)| key).collect()))
}
