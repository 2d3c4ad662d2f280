//! What has been read and imported, and where in the log it is.

use std::collections::{BTreeSet, HashSet};

use log::Position;
use model::listing::{Members, Series};
use model::{Subject, Time, known};

use super::snapshot::Snapshot;
use crate::Result;
use crate::database::Row;
use crate::listings::{manifests_before, members};
use crate::sql::{Cell, Sql};

#[derive(Clone)]
pub struct LastListing {
    pub series: Series,
    pub at: Time,
    pub members: u64,
}

pub struct BatchRecord {
    pub id: String,
    pub recorded_at: Time,
    /// Of its events' sources, the first by name.
    pub source: String,
    pub newest_at: Time,
    pub events: u64,
    pub duplicates: u64,
    pub is_retracted: bool,
}

pub struct LastPoll {
    pub poller: String,
    pub at: Time,
    pub problem: Option<String>,
    /// In the poller's own notation.
    pub checkpoint: String,
}

impl Snapshot {
    /// Of every poller; or just of the one named.
    pub async fn last_polls(&mut self, poller: Option<&str>) -> Result<Vec<LastPoll>> {
        let polls =
            Sql::new("SELECT poller, at, problem, checkpoint FROM pollers").with_some(" WHERE poller = ", poller);
        let poll = |row: &Row| {
            let problem = known(&row.text("problem")?).map(String::from);
            Ok(LastPoll {
                poller: row.text("poller")?,
                at: row.time("at")?,
                problem,
                checkpoint: row.text("checkpoint")?,
            })
        };
        polls.text(" ORDER BY poller").map(&mut self.transaction, poll).await
    }

    /// The members of a series' last listing before a time.
    pub async fn members_before(&mut self, series: &Series, at: Time) -> Result<Members> {
        let manifests = manifests_before(&mut self.transaction, series, at).await?;
        members(&mut self.transaction, &manifests).await
    }

    /// The last listing of each series by a time. Those of one scope and kind are together, and in order of time.
    pub async fn last_listings(&mut self, at: Time) -> Result<Vec<LastListing>> {
        // `CROSS` keeps SQLite from going through all the listings.
        let last = "SELECT listings.scope, listings.kind, listings.completeness, at, max(members) AS members
            FROM series CROSS JOIN listings
            WHERE (listings.scope, listings.kind, listings.completeness) = (series.scope, series.kind, series.completeness)
            AND at = (SELECT at FROM listings AS own WHERE waiting = 0
                AND (own.scope, own.kind, own.completeness) = (series.scope, series.kind, series.completeness)";
        let sql = Sql::new(last)
            .with(" AND at <= ", at)
            .text(" ORDER BY at DESC LIMIT 1) GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 4, 3");
        let listing =
            |row: &Row| Ok(LastListing { series: row.series()?, at: row.time("at")?, members: row.count("members")? });
        sql.map(&mut self.transaction, listing).await
    }

    /// The latest batches first, less those of live sources; or just the one named.
    pub async fn batches(&mut self, id: Option<&str>, limit: usize) -> Result<Vec<BatchRecord>> {
        let sql = Sql::new(
            "SELECT batch, recorded_at, source, newest_at, events, duplicates,
                (SELECT count(*) FROM retracted WHERE retracted.batch = batches.batch) AS retractions FROM batches",
        );
        let sql = match id {
            Some(id) => sql.with(" WHERE batch = ", id),
            None => sql.text(" WHERE substr(batch, 1, 5) <> 'live-'"),
        };
        let batch = |row: &Row| {
            Ok(BatchRecord {
                id: row.text("batch")?,
                recorded_at: row.time("recorded_at")?,
                source: row.text("source")?,
                newest_at: row.time("newest_at")?,
                events: row.count("events")?,
                duplicates: row.count("duplicates")?,
                is_retracted: row.count("retractions")? > 0,
            })
        };
        sql.with(" ORDER BY recorded_at DESC, batch LIMIT ", limit as i64).map(&mut self.transaction, batch).await
    }

    /// Those of these scopes in which anything has been listed.
    pub async fn listed_among(&mut self, scopes: Vec<&str>) -> Result<HashSet<String>> {
        let scopes = scopes.into_iter().map(Cell::from).collect();
        let listed = self.transaction.for_keys("SELECT scope FROM series WHERE scope", scopes).await?;
        listed.iter().map(|row| row.text("scope")).collect()
    }

    pub async fn is_signed_out(&mut self, session: &str) -> Result<bool> {
        let sql = Sql::new("SELECT 1 FROM sign_outs").with(" WHERE session = ", session);
        Ok(!sql.rows(&mut self.transaction).await?.is_empty())
    }

    /// Those of these sightings and manifests that the log already has.
    pub async fn shared_among(&mut self, ids: Vec<&str>) -> Result<HashSet<String>> {
        // A store that has stopped may hold what its log has lost.
        if self.progress.halted.is_some() {
            return Ok(HashSet::new());
        }
        let ids = ids.into_iter().map(Cell::from).collect();
        self.transaction
            .for_keys("SELECT id FROM shared WHERE id", ids)
            .await?
            .iter()
            .map(|row| row.text("id"))
            .collect()
    }

    /// Where in the log a sighting or a listing is.
    pub async fn listed_positions(&mut self, event: &str) -> Result<Vec<Position>> {
        let sql = Sql::new("SELECT position FROM shared").with(" WHERE id = ", event);
        let sql = sql.with(" UNION SELECT position FROM listings WHERE event = ", event);
        sql.map(&mut self.transaction, |row| Ok(row.integer("position")?.into())).await
    }

    /// Where in the log a subject's standing events are.
    pub async fn positions(&mut self, subject: &Subject) -> Result<BTreeSet<Position>> {
        let own = subject.clone();
        let events = self.load(|loader| async move { loader.events(own).await }).await?;
        let sightings = events.deltas().iter().filter_map(|delta| Some(delta.sighting()?.id.as_str().into())).collect();
        let mut rows = self.transaction.for_keys("SELECT position FROM shared WHERE id", sightings).await?;
        if let Subject::Scope(scope) = subject {
            let listings = Sql::new("SELECT position FROM listings").with(" WHERE scope = ", scope.to_string());
            rows.extend(listings.rows(&mut self.transaction).await?);
        }
        let listed = rows.iter().map(|row| row.integer("position"));
        listed.chain(events.positions().map(Ok)).map(|position| position.map(Position::from)).collect()
    }
}
