//! The VMs to which something happened in each period. One row has those of a page of entities.

use std::collections::{BTreeMap, BTreeSet};

use engine::pipeline::ChangePeriod;
use model::Span;

use super::entities::EntityId;
use crate::Result;
use crate::database::{Row, Transaction};
use crate::encoding::{NumberSet, decode, encode};
use crate::sql::{Cell, Sql};

const ENTITIES_IN_A_PAGE: i64 = 4096;

/// Each change has a period and an entity. It adds the entity if its count is positive, and else takes it away.
pub async fn change(transaction: &Transaction, changes: Vec<([i64; 2], i64)>) -> Result<()> {
    let key = |[period, entity]: [i64; 2]| [period, entity / ENTITIES_IN_A_PAGE];
    let mut pages: BTreeMap<[i64; 2], NumberSet> =
        changes.iter().map(|&(row, _)| (key(row), NumberSet::default())).collect();
    let delete = Sql::delete("vm_changes", "period, page", pages.keys().map(|key| key.map(Cell::from)).collect());
    let read = |row: &Row| Ok(([row.integer("period")?, row.integer("page")?], entities(row)?));
    pages.extend(delete.text(" RETURNING period, page, entities").map(transaction, read).await?);

    for (row @ [_, entity], count) in changes {
        let NumberSet(entities) = pages.entry(key(row)).or_default();
        if count > 0 {
            entities.insert(entity)
        } else {
            entities.remove(&entity)
        };
    }
    pages.retain(|_, NumberSet(entities)| !entities.is_empty());
    let rows =
        pages.into_iter().map(|([period, page], entities)| Ok([period.into(), page.into(), encode(&entities)?.into()]));
    Sql::insert("vm_changes", rows.collect::<Result<_>>()?).run(transaction).await
}

/// A row for one entity alone.
pub fn row(ChangePeriod(period): ChangePeriod, EntityId(entity): EntityId) -> Result<[Cell; 3]> {
    Ok([period.into(), (entity / ENTITIES_IN_A_PAGE).into(), encode(&NumberSet([entity].into()))?.into()])
}

/// Those that changed within the window, or close to it.
pub async fn near(transaction: &Transaction, window: Span) -> Result<BTreeSet<EntityId>> {
    let [first, last] = [window.from, window.until.previous()].map(|time| ChangePeriod::of(time).0);
    let select =
        Sql::new("SELECT entities FROM vm_changes").with(" WHERE period >= ", first).with(" AND period <= ", last);
    let mut found = BTreeSet::new();
    select
        .for_each(transaction, |row| entities(row).map(|page| found.extend(page.0.into_iter().map(EntityId))))
        .await?;
    Ok(found)
}

pub fn entities(row: &Row) -> Result<NumberSet> {
    decode(row.bytes("entities")?)
}
