//! What changed within a window.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use engine::rules::Kind;
use explain::Finding;
use model::{Span, Standing, Subject, Time};

use super::filter::Filter;
use super::findings::{FindingAt, SELECT_FINDINGS};
use super::snapshot::Snapshot;
use crate::Result;
use crate::database::Row;
use crate::sql::Sql;

/// Finer than a chart can show.
const CENSUS_STEPS: i64 = 720;

/// The counts at the start of a window, and after each step in which they changed.
pub type Census = Vec<(Time, StandingCounts)>;

pub struct Episode {
    /// As it stood when it opened.
    pub opening: Finding,
    /// As it stood at the end of the window, if it was open then; else at its fullest.
    pub finding: Finding,
}

#[derive(Clone, Default, PartialEq)]
pub struct StandingCounts {
    pub wanted: i64,
    pub alive: BTreeMap<Standing, i64>,
}

/// Some spans begin or end in one step of a census.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CensusChange {
    step: i64,
    at: Time,
    wanted: i64,
    standing: Option<Standing>,
    spans: i64,
}

impl Snapshot {
    /// The VMs and claims to which something may have happened within the window; up to `limit` of each.
    pub async fn changed(&mut self, filter: &Filter, window: Span, limit: usize) -> Result<Vec<Subject>> {
        let vms = overlapping(Sql::new("SELECT DISTINCT subject FROM vm_spans"), filter, window);
        let claims = overlapping(Sql::new("SELECT DISTINCT subject FROM claim_spans"), filter, window);
        let claims = claims.with(" AND (since >= ", window.from).with(" OR until < ", window.until).text(")");
        let mut subjects = Vec::new();
        for sql in [vms.with(" AND changed_at >= ", window.from), claims] {
            let sql = sql.with(" ORDER BY subject LIMIT ", limit as i64);
            subjects.extend(sql.map(&mut self.transaction, |row| row.parsed("subject", Subject::parse)).await?);
        }
        Ok(subjects)
    }

    /// The VMs that ended at just this time, and the claims that ended or changed then.
    pub async fn ending_at(&mut self, at: Time) -> Result<Vec<Subject>> {
        let vms = Sql::new("SELECT subject FROM vm_spans").with(" WHERE ended_at = ", at);
        let sql = vms.with(" UNION SELECT subject FROM claim_spans WHERE until = ", at);
        sql.map(&mut self.transaction, |row| row.parsed("subject", Subject::parse)).await
    }

    /// The episodes whose condition held within the window, by what was known at the filter's time, in order of opening.
    pub async fn episodes_in(&mut self, filter: &Filter, window: Span, kind: Option<Kind>) -> Result<Vec<Episode>> {
        let sql = filter.begun(Sql::new(SELECT_FINDINGS));
        let sql = sql.with(" AND began_at < ", window.until).with(" AND closed_at >= ", window.from);
        let sql = sql.with_some(" AND kind = ", kind.map(Kind::name)).text(" ORDER BY opened_at, id, since");
        let end = window.until.previous();
        let read = |row: &Row| {
            let span = row.span()?;
            Ok((span, FindingAt::of(row, if span.contains(end) { end.min(filter.at) } else { span.from }, end)?))
        };
        let rows = sql.map(&mut self.transaction, read).await?;

        let (mut openings, mut tellings) = (Vec::new(), Vec::new());
        for episode in rows.chunk_by(|(_, one), (_, other)| {
            (&one.stored.id, one.stored.opened_at) == (&other.stored.id, other.stored.opened_at)
        }) {
            let fullness = |(span, row): &&(Span, FindingAt)| {
                Reverse((span.contains(end), row.stored.condition.vms.len(), row.stored.condition.is_confirmed()))
            };
            openings.extend(episode.first().map(|(span, row)| FindingAt { stored: row.stored.clone(), at: span.from }));
            tellings.extend(
                episode
                    .iter()
                    .min_by_key(fullness)
                    .map(|(_, row)| FindingAt { stored: row.stored.clone(), at: row.at }),
            );
        }
        let at_end = Filter { at: end.min(filter.at), now: window.until.min(filter.now), ..filter.clone() };
        let (openings, tellings) = (self.worded(&at_end, openings).await?, self.worded(&at_end, tellings).await?);
        Ok(openings.into_iter().zip(tellings).map(|(opening, finding)| Episode { opening, finding }).collect())
    }

    pub async fn census(&mut self, filter: &Filter, window: Span) -> Result<Census> {
        let mut changes = self.census_changes(filter, window).await?;
        changes.push(CensusChange { step: 0, at: window.from, wanted: 0, standing: None, spans: 0 });
        changes.retain(|change| change.step >= 0);
        changes.sort_unstable();

        let (mut census, mut counts) = (Census::new(), StandingCounts::default());
        for step in changes.chunk_by(|one, other| one.step == other.step) {
            for change in step {
                counts.wanted += change.wanted * change.spans;
                if let Some(standing) = change.standing {
                    *counts.alive.entry(standing).or_default() += change.spans;
                }
            }
            counts.alive.retain(|_, vms| *vms != 0);
            if census.last().is_none_or(|(_, last)| *last != counts) {
                census.push((step[step.len() - 1].at, counts.clone()));
            }
        }
        Ok(census)
    }

    /// The database adds up the spans that begin and end in the same steps, so a large fleet gives few rows.
    async fn census_changes(&mut self, filter: &Filter, window: Span) -> Result<Vec<CensusChange>> {
        let length = ((window.until.millis() - window.from.millis()) / CENSUS_STEPS).max(1);
        // The step that a time is in, counted from 1; 0 up to the window's start, and -1 after it.
        let step_of = |sql: Sql, time: &'static str| {
            let sql = sql.text("CASE WHEN ").text(time).with(" <= ", window.from).text(" THEN 0 WHEN ").text(time);
            let sql = sql.with(" >= ", window.until).text(" THEN -1 ELSE (").text(time).with(" - ", window.from);
            sql.with(") / ", length).text(" + 1 END")
        };
        let select = |end| {
            let sql =
                step_of(step_of(Sql::new("SELECT "), "since").text(" AS first_step, "), end).text(" AS last_step, ");
            sql.text("max(since) AS began_at, max(").text(end).text(") AS left_at, wanted, count(*) AS spans, ")
        };
        let vms = select("(CASE WHEN until < ended_at THEN until ELSE ended_at END)").text("standing FROM vm_spans");
        let vms = overlapping(vms, filter, window)
            .with(" AND standing IS NOT NULL AND since < ended_at AND ended_at > ", window.from);
        let claims =
            overlapping(select("until").text("CAST(NULL AS text) AS standing FROM claim_spans"), filter, window);

        let mut changes = Vec::new();
        for sql in [vms.text(" GROUP BY 1, 2, wanted, standing"), claims.text(" AND wanted = 1 GROUP BY 1, 2, wanted")]
        {
            for row in sql.rows(&mut self.transaction).await? {
                let (wanted, standing, spans) =
                    (row.integer("wanted")?, row.nullable_word("standing")?, row.integer("spans")?);
                changes.push(CensusChange {
                    step: row.integer("first_step")?,
                    at: row.time("began_at")?,
                    wanted,
                    standing,
                    spans,
                });
                changes.push(CensusChange {
                    step: row.integer("last_step")?,
                    at: row.time("left_at")?,
                    wanted,
                    standing,
                    spans: -spans,
                });
            }
        }
        Ok(changes)
    }
}

fn overlapping(select: Sql, filter: &Filter, window: Span) -> Sql {
    filter.narrow(select.with(" WHERE since < ", window.until).with(" AND until >= ", window.from))
}
