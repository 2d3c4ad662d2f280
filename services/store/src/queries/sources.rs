//! What has been read and imported, and where in the log it is.

use std::collections::{BTreeSet, HashSet};

use ledger::listing::Series;
use ledger::{Subject, SubjectKind, Time};
use sqlx::Row;

use super::Snapshot;
use crate::Result;
use crate::projector::read_of;
use crate::sql::{self, Cell, Sql};

pub struct LastRead {
    pub series: Series,
    pub at: Time,
    pub members: u64,
}

pub struct Batch {
    pub id: String,
    pub recorded_at: Time,
    /// That of its first event.
    pub source: String,
    pub newest_at: Time,
    pub events: u64,
    pub duplicates: u64,
    pub is_retracted: bool,
}

impl Snapshot {
    /// The last read of each series by a time.
    pub async fn last_reads(&mut self, at: Time) -> Result<Vec<LastRead>> {
        let last = "SELECT scope, kind, completeness, at, max(members) FROM series CROSS JOIN reads USING (scope, kind, completeness)
            WHERE at = (SELECT at FROM reads AS own WHERE waiting = 0
                AND (own.scope, own.kind, own.completeness) = (series.scope, series.kind, series.completeness) AND at <= ";
        let sql =
            Sql::new("").with(last, at).text(" ORDER BY at DESC LIMIT 1) GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 4, 3");
        let rows = sql.rows(&mut self.transaction).await?;
        let last_read =
            |row| read_of(row).and_then(|(series, at)| Ok(LastRead { series, at, members: row.try_get(4)? }));
        rows.iter().map(last_read).collect()
    }

    /// The latest batches first; or just the one named.
    pub async fn batches(&mut self, id: Option<&str>, limit: usize) -> Result<Vec<Batch>> {
        let sql = Sql::new(
            "SELECT batch, recorded_at, source, newest_at, events, duplicates, batch IN (SELECT batch FROM retracted) FROM batches",
        );
        let sql = sql.with_some(" WHERE batch = ", id).with(" ORDER BY recorded_at DESC, batch LIMIT ", limit as i64);
        let batch = |(id, recorded_at, source, newest_at, events, duplicates, is_retracted)| Batch {
            id,
            recorded_at: Time::from_millis(recorded_at),
            source,
            newest_at: Time::from_millis(newest_at),
            events,
            duplicates,
            is_retracted,
        };
        Ok(sql.fetch(&mut self.transaction).await?.into_iter().map(batch).collect())
    }

    /// Those of these sightings and manifests that the log already has.
    pub async fn shared_among(&mut self, ids: Vec<&str>) -> Result<HashSet<String>> {
        let rows = sql::for_keys(
            &mut self.transaction,
            "SELECT id FROM shared WHERE id IN",
            ids.into_iter().map(Cell::from).collect(),
        )
        .await?;
        Ok(rows.iter().map(|row| row.try_get(0)).collect::<sqlx::Result<_>>()?)
    }

    /// The blocks of the log that hold a subject's standing events.
    pub async fn positions(&mut self, subject: &Subject) -> Result<BTreeSet<i64>> {
        let (mut positions, sightings): (BTreeSet<i64>, Vec<Cell>) = self
            .ask(|inquiry| {
                let dossier = inquiry.dossier(subject)?;
                Ok((
                    dossier.positions().collect(),
                    dossier.marks().filter_map(|(.., it)| Some(it?.id.as_str().into())).collect(),
                ))
            })
            .await?;
        let mut rows =
            sql::for_keys(&mut self.transaction, "SELECT position FROM shared WHERE id IN", sightings).await?;
        if subject.kind() == SubjectKind::Scope {
            rows.extend(
                Sql::new("SELECT position FROM reads")
                    .with(" WHERE scope = ", subject.local())
                    .rows(&mut self.transaction)
                    .await?,
            );
        }
        positions.extend(rows.iter().map(|row| row.try_get::<i64, _>(0)).collect::<sqlx::Result<Vec<_>>>()?);
        Ok(positions)
    }
}
