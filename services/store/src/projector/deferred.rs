//! Events that were dated in the future when the log took them. Each waits until its time.
//!
//! vmledger refuses them, but an older ledger may have some, and any producer can write to a topic.

use log::Block;
use model::{Time, event, validity};
use prost::Message;
use proto::{Change, Event};

use crate::database::{Row, Transaction};
use crate::sql::{Cell, Sql};
use crate::{Error, Result};

pub fn was_ahead(event: &Event) -> bool {
    event.recorded_at.is_some_and(|at| validity::check_time(event::time(event), at.into()).is_err())
}

/// Its time is known to be wrong, so even once that has come, it ends nothing and confirms nothing.
pub fn distrust(event: &mut Event) {
    if let Some(Change::Listing(listing)) = &mut event.change {
        listing.undated = true;
    }
}

pub fn row(event: Event, position: i64) -> [Cell; 4] {
    let event = Event { evidence: None, ..event };
    [event::time(&event).into(), event.batch.as_str().into(), position.into(), event.encode_to_vec().into()]
}

pub async fn keep(transaction: &mut Transaction, rows: Vec<[Cell; 4]>) -> Result<()> {
    transaction.for_rows("INSERT INTO deferred (at, batch, position, event)", rows, "").await.map(drop)
}

pub async fn take_due(transaction: &mut Transaction, now: Time) -> Result<Vec<Block>> {
    let due = Sql::new("DELETE FROM deferred").with(" WHERE at <= ", now).text(" RETURNING position, event");
    let block = |row: &Row| {
        let event = Event::decode(row.bytes("event")?).map_err(Error::damaged)?;
        Ok(Block { position: row.integer("position")?.into(), events: vec![event] })
    };
    due.map(transaction, block).await
}

pub async fn retract(transaction: &mut Transaction, batch: &str) -> Result<()> {
    Sql::new("DELETE FROM deferred").with(" WHERE batch = ", batch).rows(transaction).await.map(drop)
}
