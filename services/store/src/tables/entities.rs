//! Each subject and each entity has a number, by which the other tables know it.

use std::collections::HashMap;

use model::VmId;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::database::{Row, Transaction};
use crate::sql::{Cell, Sql};

/// They are given out in order, so the rows of new entities go at the end of each table.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct EntityId(pub i64);

impl EntityId {
    /// The column `entity`.
    pub fn of(row: &Row) -> Result<Self> {
        row.integer("entity").map(Self)
    }
}

impl From<EntityId> for Cell {
    fn from(EntityId(number): EntityId) -> Self {
        number.into()
    }
}

/// Runs a query of `entities` for those with these names. The query has no `WHERE`.
pub async fn by_name<T: Send>(
    transaction: &Transaction,
    select: &'static str,
    names: Vec<String>,
    read: impl Fn(&Row) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (vms, others): (Vec<String>, Vec<String>) = names.into_iter().partition(|name| is_vm(name));
    let mut found = Vec::new();
    for (is_vm, names) in [(true, vms), (false, others)] {
        let select = Sql::new(select).with(" WHERE is_vm = ", is_vm).text(" AND name").with_keys(names);
        found.extend(select.map(transaction, &read).await?);
    }
    Ok(found)
}

pub async fn ids(transaction: &Transaction, names: Vec<String>) -> Result<HashMap<String, EntityId>> {
    let read = |row: &Row| Ok((row.text("name")?, EntityId::of(row)?));
    Ok(by_name(transaction, "SELECT name, entity FROM entities", names, read).await?.into_iter().collect())
}

pub fn row(id: EntityId, name: String, events: Vec<u8>) -> [Cell; 4] {
    [id.into(), is_vm(&name).into(), name.into(), events.into()]
}

fn is_vm(name: &str) -> bool {
    VmId::parse(name).is_some()
}

/// The ids that no entity has yet.
pub struct NewIds {
    last: i64,
}

impl NewIds {
    pub async fn load(transaction: &Transaction) -> Result<Self> {
        let last = Sql::new("SELECT entity FROM entities ORDER BY entity DESC LIMIT 1").one(transaction, EntityId::of);
        Ok(Self { last: last.await?.map_or(0, |EntityId(last)| last) })
    }

    pub fn take(&mut self) -> EntityId {
        self.last += 1;
        EntityId(self.last)
    }
}
