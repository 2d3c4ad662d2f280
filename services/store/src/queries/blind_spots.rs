//! What the log has been given, and the answers do not reflect.

use model::{Time, known};

use super::snapshot::Snapshot;
use crate::Result;
use crate::database::Row;
use crate::sql::Sql;

/// Something that was delivered to a live source, and could not be read.
pub struct RefusedDelivery {
    pub id: String,
    pub at: Time,
    /// The poller or the webhook.
    pub source: String,
    pub delivery: String,
    /// `None` once it has been read.
    pub cause: Option<String>,
    pub is_dismissed: bool,
}

/// The events of one batch that wait for their time.
pub struct Deferred {
    pub batch: String,
    pub events: u64,
    pub until: Time,
}

const REFUSALS: &str = "SELECT id, at, source, delivery, cause,
    (SELECT count(*) FROM retracted WHERE batch = id) AS dismissals FROM refusals";

impl RefusedDelivery {
    pub fn is_open(&self) -> bool {
        self.cause.is_some() && !self.is_dismissed
    }

    fn of(row: &Row) -> Result<Self> {
        let (source, delivery, cause) =
            (row.text("source")?, row.text("delivery")?, known(&row.text("cause")?).map(String::from));
        Ok(Self {
            id: row.text("id")?,
            at: row.time("at")?,
            source,
            delivery,
            cause,
            is_dismissed: row.count("dismissals")? > 0,
        })
    }
}

impl Snapshot {
    /// Those that have been neither read nor dismissed, the latest first; of every source, or of the one named.
    pub async fn open_refusals(&mut self, source: Option<&str>, limit: usize) -> Result<Vec<RefusedDelivery>> {
        let sql = Sql::new(REFUSALS).text(" WHERE cause <> '' AND id NOT IN (SELECT batch FROM retracted)");
        let sql = sql.with_some(" AND source = ", source);
        let sql = sql.with(" ORDER BY at DESC, id LIMIT ", limit.try_into().unwrap_or(i64::MAX));
        sql.map(&mut self.transaction, RefusedDelivery::of).await
    }

    /// Those with any of these ids, open or not.
    pub async fn refusals(&mut self, ids: Vec<&str>) -> Result<Vec<RefusedDelivery>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        Sql::new(REFUSALS).with_list(" WHERE id IN ", ids).map(&mut self.transaction, RefusedDelivery::of).await
    }

    /// The latest messages that were passed over and have not been retracted: each one's batch, and what was wrong.
    pub async fn unreadable(&mut self, limit: usize) -> Result<Vec<(String, String)>> {
        let sql = Sql::new(
            "SELECT batch, problem FROM batches WHERE problem IS NOT NULL
             AND NOT EXISTS (SELECT 1 FROM retracted WHERE retracted.batch = batches.batch)",
        );
        let sql = sql.with(" ORDER BY recorded_at DESC LIMIT ", limit as i64);
        sql.map(&mut self.transaction, |row| Ok((row.text("batch")?, row.text("problem")?))).await
    }

    /// Of every batch, those furthest ahead first; or of the one named.
    pub async fn deferred(&mut self, batch: Option<&str>, limit: usize) -> Result<Vec<Deferred>> {
        let sql = Sql::new("SELECT batch, count(*) AS events, max(at) AS until FROM deferred")
            .with_some(" WHERE batch = ", batch);
        let sql = sql.with(" GROUP BY batch ORDER BY 3 DESC, 1 LIMIT ", limit as i64);
        let deferred = |row: &Row| {
            Ok(Deferred { batch: row.text("batch")?, events: row.count("events")?, until: row.time("until")? })
        };
        sql.map(&mut self.transaction, deferred).await
    }
}
