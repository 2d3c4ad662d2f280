//! What has been read and imported, and where in the log it is.

use std::collections::{BTreeSet, HashMap, HashSet};

use engine::index::Key;
use log::Position;
use model::listing::{Members, Series};
use model::{Subject, Time, known};

use super::snapshot::Snapshot;
use crate::Result;
use crate::database::Row;
use crate::sql::Sql;
use crate::tables::event_id::EventId;
use crate::tables::events::StoredEvents;
use crate::tables::{entities, listings, manifests};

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
        polls.text(" ORDER BY poller").map(&self.transaction, poll).await
    }

    /// The members of a series' last listing before a time.
    pub async fn members_before(&mut self, series: &Series, at: Time) -> Result<Members> {
        let Some(at) = listings::time_before(&self.transaction, series, at).await? else { return Ok(Members::new()) };
        let select = listings::applied("SELECT DISTINCT manifest", series).with(" AND at = ", at);
        let mut ids = select.map(&self.transaction, |row| EventId::of(row, "manifest")).await?;
        ids.sort();
        manifests::members(&self.transaction, &ids).await
    }

    /// The last listing of each series by a time. Those of one scope and kind are together, and in order of time.
    pub async fn last_listings(&mut self, at: Time) -> Result<Vec<LastListing>> {
        let times = Sql::new(
            "SELECT series.*, (SELECT at FROM listings WHERE listings.series = series.series AND is_applied = 1",
        );
        let times = times.with(" AND at <= ", at).text(" ORDER BY at DESC LIMIT 1) AS at FROM series");
        let times = times
            .map(&self.transaction, |row| Ok((row.key("series")?, listings::series(row)?, row.nullable_time("at")?)))
            .await?;

        let last = times.iter().filter_map(|&(key, _, at)| Some([key.into(), at?.into()])).collect();
        let sizes = Sql::new(
            "SELECT column1 AS series, (SELECT max(members) FROM listings WHERE series = column1 AND at = column2 AND is_applied = 1) AS members FROM ",
        );
        let sizes = sizes
            .with_table(last)
            .map(&self.transaction, |row| Ok((row.key("series")?, row.count("members")?)))
            .await?;
        let sizes: HashMap<Key, u64> = sizes.into_iter().collect();

        let listing = |(key, series, at): (Key, Series, Option<Time>)| {
            Some(LastListing { series, at: at?, members: *sizes.get(&key)? })
        };
        let mut found: Vec<LastListing> = times.into_iter().filter_map(listing).collect();
        found.sort_by(|one, other| one.order().cmp(&other.order()));
        Ok(found)
    }

    /// The latest batches first, less those of live sources; or just the one named.
    pub async fn batches(&mut self, id: Option<&str>, limit: usize) -> Result<Vec<BatchRecord>> {
        let sql = Sql::new(
            "SELECT batch, recorded_at, source, newest_at, events, duplicates,
                (SELECT count(*) FROM retractions WHERE name = batches.batch) AS retractions FROM batches",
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
        sql.with(" ORDER BY recorded_at DESC, batch LIMIT ", limit).map(&self.transaction, batch).await
    }

    /// Those of these scopes in which anything has been listed.
    pub async fn listed_among(&mut self, scopes: Vec<&str>) -> Result<HashSet<String>> {
        let select = Sql::new("SELECT scope FROM series WHERE scope").with_keys(scopes);
        Ok(select.map(&self.transaction, |row| row.text("scope")).await?.into_iter().collect())
    }

    pub async fn is_signed_out(&mut self, session: &str) -> Result<bool> {
        Sql::new("SELECT 1 FROM sign_outs").with(" WHERE session = ", session).has_rows(&self.transaction).await
    }

    /// Those of these shared events that the log already has.
    pub async fn shared_among(&mut self, ids: Vec<&str>) -> Result<HashSet<String>> {
        // A store that has stopped may hold what its log has lost.
        if self.progress.halted.is_some() {
            return Ok(HashSet::new());
        }
        let select = Sql::new("SELECT id FROM shared WHERE id")
            .with_keys(ids.into_iter().map(|id| EventId::from(id).to_bytes()));
        Ok(select.map(&self.transaction, |row| Ok(EventId::of(row, "id")?.to_string())).await?.into_iter().collect())
    }

    /// Where in the log a sighting or a listing is.
    pub async fn listed_positions(&mut self, event: &str) -> Result<Vec<Position>> {
        let event = EventId::from(event);
        let sql = Sql::new("SELECT position FROM shared").with(" WHERE id = ", &event);
        let sql = sql.with(" UNION SELECT position FROM listings WHERE is_applied = 1 AND event = ", &event);
        sql.map(&self.transaction, position).await
    }

    /// Where in the log a subject's standing events are.
    pub async fn positions(&mut self, subject: &Subject) -> Result<BTreeSet<Position>> {
        let read = |row: &Row| StoredEvents::unpack(row.bytes("events")?);
        let events = entities::by_name("events", [subject.to_string()]).one(&self.transaction, read);
        let events = events.await?.unwrap_or_default();

        let sighted = Sql::new("SELECT position FROM shared WHERE id").with_keys(events.listed_sightings());
        let mut positions: BTreeSet<Position> = sighted.map(&self.transaction, position).await?.into_iter().collect();
        positions.extend(events.positions(self.fetcher.retractions(&self.transaction).await?).map(Position::from));
        if let Subject::Scope(scope) = subject {
            let listed = Sql::new("SELECT position FROM series JOIN listings USING (series) WHERE is_applied = 1");
            positions.extend(listed.with(" AND scope = ", scope.as_str()).map(&self.transaction, position).await?);
        }
        Ok(positions)
    }
}

impl LastListing {
    fn order(&self) -> impl Ord + '_ {
        let Series { scope, kind, is_undated, completeness } = &self.series;
        (scope, kind, self.at, is_undated, completeness)
    }
}

fn position(row: &Row) -> Result<Position> {
    row.integer("position").map(Position::from)
}
