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

/// Selects columns of `entities` and `outputs`, for those with these names.
pub fn by_name(columns: &'static str, names: impl IntoIterator<Item = String>) -> Sql {
    let names = names.into_iter().map(|name| [is_vm(&name).into(), name.into()]).collect();
    // `CROSS` keeps SQLite to this order.
    let select = Sql::new("SELECT ").text(columns).text(" FROM ").with_table(names);
    select.text(" CROSS JOIN entities LEFT JOIN outputs USING (entity) WHERE is_vm = column1 AND name = column2")
}

pub async fn ids(transaction: &Transaction, names: Vec<String>) -> Result<HashMap<String, EntityId>> {
    let read = |row: &Row| Ok((row.text("name")?, EntityId::of(row)?));
    Ok(by_name("name, entity", names).map(transaction, read).await?.into_iter().collect())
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
