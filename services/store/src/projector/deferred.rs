//! Events that were dated in the future when the log took them. Each waits until its time.
//!
//! vmledger refuses them, but an older ledger may have some, and any producer can write to a topic.

use model::{Time, event};
use prost::Message;
use proto::{Change, Event};

use crate::database::{Row, Transaction};
use crate::sql::{Cell, Sql};
use crate::{Error, Result};

/// Has the event count as recorded at its own time, and returns its row.
///
/// That time is known to be wrong, so even once it has come, a listing ends nothing and confirms nothing.
pub fn put_off(event: &mut Event, position: i64, is_waiting: bool) -> [Cell; 6] {
    let recorded_at = std::mem::replace(&mut event.recorded_at, event.occurred_at).map_or(Time::MIN, Time::from);
    if let Some(Change::Listing(listing)) = &mut event.change {
        listing.undated = true;
    }
    let (at, batch) = (event::time(event), event.batch.as_str());
    [at.into(), recorded_at.into(), is_waiting.into(), batch.into(), position.into(), event.encode_to_vec().into()]
}

/// Those whose time has come, each with its position.
pub async fn release(transaction: &Transaction, now: Time) -> Result<Vec<(Event, i64)>> {
    let due = Sql::new("UPDATE deferred SET is_waiting = 0").with(" WHERE is_waiting = 1 AND at <= ", now);
    let read = |row: &Row| Ok((Event::decode(row.bytes("event")?).map_err(Error::damaged)?, row.integer("position")?));
    due.text(" RETURNING event, position").map(transaction, read).await
}
