//! What the log has been given, and the answers do not reflect.

use ledger::Time;

use super::Snapshot;
use crate::Result;
use crate::database::Row;
use crate::sql::Sql;

/// Something that was delivered to a live source, and could not be read.
pub struct Refusal {
    pub id: String,
    pub at: Time,
    /// The poller or the webhook.
    pub source: String,
    pub delivery: String,
    /// Empty once it has been read.
    pub cause: String,
    pub is_dismissed: bool,
}

/// The events of one batch that wait for their time.
pub struct Deferred {
    pub batch: String,
    pub events: u64,
    pub until: Time,
}

const REFUSALS: &str = "SELECT id, at, source, delivery, cause,
    (SELECT count(*) FROM retracted WHERE batch = id) FROM refusals";

impl Refusal {
    pub fn is_open(&self) -> bool {
        !self.cause.is_empty() && !self.is_dismissed
    }

    fn of(row: &Row) -> Result<Self> {
        let (source, delivery, cause) = (row.text(2)?, row.text(3)?, row.text(4)?);
        Ok(Self { id: row.text(0)?, at: row.time(1)?, source, delivery, cause, is_dismissed: row.count(5)? > 0 })
    }
}

impl Snapshot {
    /// Those that have been neither read nor dismissed, the latest first; of every source, or of the one named.
    pub async fn open_refusals(&mut self, source: Option<&str>, limit: usize) -> Result<Vec<Refusal>> {
        let sql = Sql::new(REFUSALS).text(" WHERE cause <> '' AND id NOT IN (SELECT batch FROM retracted)");
        let sql = sql.with_some(" AND source = ", source);
        let sql = sql.with(" ORDER BY at DESC, id LIMIT ", limit.try_into().unwrap_or(i64::MAX));
        sql.map(&mut self.transaction, Refusal::of).await
    }

    /// Those with any of these ids, open or not.
    pub async fn refusals(&mut self, ids: Vec<&str>) -> Result<Vec<Refusal>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        Sql::new(REFUSALS).with_list(" WHERE id IN ", ids).map(&mut self.transaction, Refusal::of).await
    }

    /// The latest messages that were passed over and have not been retracted: each one's batch, and what was wrong.
    pub async fn unreadable(&mut self, limit: usize) -> Result<Vec<(String, String)>> {
        let sql = Sql::new(
            "SELECT batch, problem FROM batches WHERE problem IS NOT NULL
             AND NOT EXISTS (SELECT 1 FROM retracted WHERE retracted.batch = batches.batch)",
        );
        let sql = sql.with(" ORDER BY recorded_at DESC LIMIT ", limit as i64);
        sql.map(&mut self.transaction, |row| Ok((row.text(0)?, row.text(1)?))).await
    }

    /// Of every batch, those furthest ahead first; or of the one named.
    pub async fn deferred(&mut self, batch: Option<&str>, limit: usize) -> Result<Vec<Deferred>> {
        let sql = Sql::new("SELECT batch, count(*), max(at) FROM deferred").with_some(" WHERE batch = ", batch);
        let sql = sql.with(" GROUP BY batch ORDER BY 3 DESC, 1 LIMIT ", limit as i64);
        let deferred = |row: &Row| Ok(Deferred { batch: row.text(0)?, events: row.count(1)?, until: row.time(2)? });
        sql.map(&mut self.transaction, deferred).await
    }
}
