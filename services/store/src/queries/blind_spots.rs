//! What the log has been given, and the answers do not reflect.

use model::{Time, known};

use super::filter::Filter;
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

/// The last word on each.
const REFUSALS: &str = "SELECT id, at, source, delivery, cause, (SELECT count(*) FROM retractions WHERE name = id) AS dismissals
    FROM refusals WHERE NOT EXISTS (
        SELECT 1 FROM refusals AS later WHERE later.id = refusals.id AND (later.at, later.is_refused) > (refusals.at, refusals.is_refused)
    )";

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
        let sql = Sql::new(REFUSALS).text(" AND is_refused = 1 AND id NOT IN (SELECT name FROM retractions)");
        let sql = sql.with_some(" AND source = ", source);
        let sql = sql.with(" ORDER BY at DESC, id LIMIT ", limit);
        sql.map(&self.transaction, RefusedDelivery::of).await
    }

    /// Those with any of these ids, open or not.
    pub async fn refusals(&mut self, ids: Vec<&str>) -> Result<Vec<RefusedDelivery>> {
        Sql::new(REFUSALS).text(" AND id").with_keys(ids).map(&self.transaction, RefusedDelivery::of).await
    }

    /// The latest messages that were passed over and have not been retracted: each one's batch, and what was wrong.
    pub async fn unreadable(&mut self, limit: usize) -> Result<Vec<(String, String)>> {
        let sql = Sql::new(
            "SELECT batch, problem FROM batches WHERE problem IS NOT NULL
             AND batch NOT IN (SELECT name FROM retractions)",
        );
        let sql = sql.with(" ORDER BY recorded_at DESC LIMIT ", limit);
        sql.map(&self.transaction, |row| Ok((row.text("batch")?, row.text("problem")?))).await
    }

    /// Of every batch, those furthest ahead first; or of the one named.
    pub async fn deferred(&mut self, batch: Option<&str>, limit: usize) -> Result<Vec<Deferred>> {
        let sql = Sql::new("SELECT batch, count(*) AS events, max(at) AS until FROM deferred");
        let sql = sql
            .text(" WHERE is_waiting = 1 AND batch NOT IN (SELECT name FROM retractions)")
            .with_some(" AND batch = ", batch);
        let sql = sql.with(" GROUP BY batch ORDER BY 3 DESC, 1 LIMIT ", limit);
        let deferred = |row: &Row| {
            Ok(Deferred { batch: row.text("batch")?, events: row.count("events")?, until: row.time("until")? })
        };
        sql.map(&self.transaction, deferred).await
    }
}

/// The VMs or resources of which one of the user's rules is neither true nor false, for one reason.
pub struct RuleFailure {
    pub rule: String,
    pub problem: String,
    pub subjects: u64,
    /// The first by id.
    pub example: String,
}

impl Snapshot {
    /// Those of one rule are together, the commonest first.
    pub async fn rule_failures(&mut self, filter: &Filter) -> Result<Vec<RuleFailure>> {
        let select = Sql::new(
            "SELECT rule, problem, count(*) AS subjects, min(name) AS example
             FROM rule_failures JOIN entities USING (entity) JOIN facets USING (facets)",
        );
        let failure = |row: &Row| {
            let (rule, problem) = (row.text("rule")?, row.text("problem")?);
            Ok(RuleFailure { rule, problem, subjects: row.count("subjects")?, example: row.text("example")? })
        };
        filter.current(select).text(" GROUP BY 1, 2 ORDER BY 1, 3 DESC, 2").map(&self.transaction, failure).await
    }
}
