//! What has been read and imported, and where in the log it is.

use std::collections::{BTreeSet, HashSet};

use ledger::listing::{Members, Series};
use ledger::{Subject, SubjectKind, Time};
use log::Position;

use super::Snapshot;
use crate::Result;
use crate::database::Row;
use crate::reads::{members, read_of, step_before};
use crate::sql::{Cell, Sql};

pub struct LastRead {
    pub series: Series,
    pub at: Time,
    pub members: u64,
}

pub struct Batch {
    pub id: String,
    pub recorded_at: Time,
    /// Of its events' sources, the first by name.
    pub source: String,
    pub newest_at: Time,
    pub events: u64,
    pub duplicates: u64,
    pub is_retracted: bool,
}

pub struct LastTurn {
    pub poller: String,
    pub at: Time,
    /// Empty if all went well.
    pub problem: String,
    pub checkpoint: String,
}

impl Snapshot {
    /// Of every poller; or just of the one named.
    pub async fn last_turns(&mut self, poller: Option<&str>) -> Result<Vec<LastTurn>> {
        let turns =
            Sql::new("SELECT poller, at, problem, checkpoint FROM pollers").with_some(" WHERE poller = ", poller);
        let turn = |row: &Row| {
            Ok(LastTurn { poller: row.text(0)?, at: row.time(1)?, problem: row.text(2)?, checkpoint: row.text(3)? })
        };
        turns.text(" ORDER BY poller").map(&mut self.transaction, turn).await
    }

    /// The members of a series' last read before a time.
    pub async fn members_before(&mut self, series: &Series, at: Time) -> Result<Members> {
        let step = step_before(&mut self.transaction, series, at).await?;
        members(&mut self.transaction, &step).await
    }

    /// The last read of each series by a time.
    pub async fn last_reads(&mut self, at: Time) -> Result<Vec<LastRead>> {
        // `CROSS` keeps SQLite from going through all the reads.
        let last = "SELECT reads.scope, reads.kind, reads.completeness, at, max(members) FROM series CROSS JOIN reads
            WHERE (reads.scope, reads.kind, reads.completeness) = (series.scope, series.kind, series.completeness)
            AND at = (SELECT at FROM reads AS own WHERE waiting = 0
                AND (own.scope, own.kind, own.completeness) = (series.scope, series.kind, series.completeness) AND at <= ";
        let sql =
            Sql::new("").with(last, at).text(" ORDER BY at DESC LIMIT 1) GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 4, 3");
        let last_read =
            |row: &Row| read_of(row).and_then(|(series, at)| Ok(LastRead { series, at, members: row.count(4)? }));
        sql.map(&mut self.transaction, last_read).await
    }

    /// The latest batches first, less those of live sources; or just the one named.
    pub async fn batches(&mut self, id: Option<&str>, limit: usize) -> Result<Vec<Batch>> {
        let sql = Sql::new(
            "SELECT batch, recorded_at, source, newest_at, events, duplicates,
                (SELECT count(*) FROM retracted WHERE retracted.batch = batches.batch) FROM batches",
        );
        let sql = match id {
            Some(id) => sql.with(" WHERE batch = ", id),
            None => sql.text(" WHERE substr(batch, 1, 5) <> 'live-'"),
        };
        let sql = sql.with(" ORDER BY recorded_at DESC, batch LIMIT ", limit as i64);
        let batch = |row: &Row| {
            Ok(Batch {
                id: row.text(0)?,
                recorded_at: row.time(1)?,
                source: row.text(2)?,
                newest_at: row.time(3)?,
                events: row.count(4)?,
                duplicates: row.count(5)?,
                is_retracted: row.count(6)? > 0,
            })
        };
        sql.map(&mut self.transaction, batch).await
    }

    /// Those of these scopes in which anything has been listed.
    pub async fn listed_among(&mut self, scopes: Vec<&str>) -> Result<HashSet<String>> {
        let scopes = scopes.into_iter().map(Cell::from).collect();
        let listed = self.transaction.for_keys("SELECT scope FROM series WHERE scope", scopes).await?;
        listed.iter().map(|row| row.text(0)).collect()
    }

    pub async fn is_signed_out(&mut self, session: &str) -> Result<bool> {
        let sql = Sql::new("SELECT 1 FROM sign_outs").with(" WHERE session = ", session);
        Ok(!sql.rows(&mut self.transaction).await?.is_empty())
    }

    /// Those of these sightings and manifests that the log already has.
    pub async fn shared_among(&mut self, ids: Vec<&str>) -> Result<HashSet<String>> {
        // A store that has stopped may hold what its log has lost.
        let ids = ids.into_iter().filter(|_| self.progress.halted.is_none()).map(Cell::from).collect();
        self.transaction.for_keys("SELECT id FROM shared WHERE id", ids).await?.iter().map(|row| row.text(0)).collect()
    }

    /// Where in the log a sighting or a listing is.
    pub async fn listed_positions(&mut self, event: &str) -> Result<Vec<Position>> {
        let sql = Sql::new("SELECT position FROM shared").with(" WHERE id = ", event);
        let sql = sql.with(" UNION SELECT position FROM reads WHERE event = ", event);
        sql.map(&mut self.transaction, |row| Ok(row.integer(0)?.into())).await
    }

    /// Where in the log a subject's standing events are.
    pub async fn positions(&mut self, subject: &Subject) -> Result<BTreeSet<Position>> {
        let (mut positions, sightings): (Vec<i64>, Vec<Cell>) = self
            .ask(|inquiry| {
                let dossier = inquiry.dossier(subject)?;
                Ok((
                    dossier.positions().collect(),
                    dossier.marks().filter_map(|(.., it)| Some(it?.id.as_str().into())).collect(),
                ))
            })
            .await?;
        let mut rows = self.transaction.for_keys("SELECT position FROM shared WHERE id", sightings).await?;
        if subject.kind() == SubjectKind::Scope {
            let reads = Sql::new("SELECT position FROM reads").with(" WHERE scope = ", subject.local());
            rows.extend(reads.rows(&mut self.transaction).await?);
        }
        for row in rows {
            positions.push(row.integer(0)?);
        }
        Ok(positions.into_iter().map(Position::from).collect())
    }
}
