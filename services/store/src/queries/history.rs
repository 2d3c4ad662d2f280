//! What changed within a window.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ledger::view::{Confidence, Finding, Kind, Standing};
use ledger::{Span, Subject, Time};

use super::{Filter, Snapshot};
use crate::encoding::from_json;
use crate::sql::Sql;
use crate::{Error, Result};

/// Finer than a chart can show.
const CENSUS_STEPS: i64 = 720;

/// The headcount at the start of a window, and after each step in which it changed.
pub type Census = Vec<(Time, Headcount)>;

pub struct Episode {
    /// As it stood when it opened.
    pub opening: Finding,
    /// As it stood at the end of the window, if it was open then; else at its fullest.
    pub finding: Finding,
}

#[derive(Clone, Default, PartialEq)]
pub struct Headcount {
    pub wanted: i64,
    pub alive: BTreeMap<Standing, i64>,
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
            subjects.extend(sql.map(&mut self.transaction, |row| row.subject(0)).await?);
        }
        Ok(subjects)
    }

    /// The VMs that ended at just this time, and the claims that ended or changed then.
    pub async fn ending_at(&mut self, at: Time) -> Result<Vec<Subject>> {
        let vms = Sql::new("SELECT subject FROM vm_spans").with(" WHERE ended_at = ", at);
        let sql = vms.with(" UNION SELECT subject FROM claim_spans WHERE until = ", at);
        sql.map(&mut self.transaction, |row| row.subject(0)).await
    }

    /// The episodes whose condition held within the window, by what was known at the filter's time, in order of opening.
    pub async fn episodes_in(&mut self, filter: &Filter, window: Span, kind: Option<Kind>) -> Result<Vec<Episode>> {
        let sql = filter.begun(Sql::new("SELECT finding, since, until, closed_at FROM finding_spans"));
        let sql = sql.with(" AND began_at < ", window.until).with(" AND closed_at >= ", window.from);
        let sql = sql.with_some(" AND kind = ", kind.map(<&str>::from)).text(" ORDER BY opened_at, id, since");
        let phases = sql.map(&mut self.transaction, |row| {
            let closed_at = Some(row.time(3)?).filter(|&at| at < window.until);
            let is_last = row.time(1)? < window.until && window.until <= row.time(2)?;
            Ok((is_last, Finding { closed_at, ..from_json(&row.text(0)?)? }))
        });
        let phases: Vec<(bool, Finding)> = phases.await?;

        let episodes = phases.chunk_by(|(_, one), (_, other)| (&one.id, one.opened_at) == (&other.id, other.opened_at));
        let fullness = |(is_last, it): &&(bool, Finding)| {
            Reverse((*is_last, it.vms.len(), it.confidence == Confidence::Confirmed))
        };
        let tellings =
            episodes.filter_map(|phases| Some((phases[0].1.clone(), phases.iter().min_by_key(fullness)?.1.clone())));
        let (openings, findings): (Vec<_>, _) = tellings.unzip();
        let at_end =
            Filter { at: window.until.previous().min(filter.at), now: window.until.min(filter.now), ..filter.clone() };
        let findings = self.with_acknowledgements(&at_end, findings).await?;
        Ok(openings.into_iter().zip(findings).map(|(opening, finding)| Episode { opening, finding }).collect())
    }

    /// The database adds up the spans that begin and end in the same steps, so a large fleet gives few rows.
    pub async fn census(&mut self, filter: &Filter, window: Span) -> Result<Census> {
        let step = ((window.until.millis() - window.from.millis()) / CENSUS_STEPS).max(1);
        // The step that a time is in, counted from 1; 0 up to the window's start, and -1 after it. Then the latest such time.
        let step_of = |sql: Sql, time: &'static str| {
            let sql = sql.text("CASE WHEN ").text(time).with(" <= ", window.from).text(" THEN 0 WHEN ").text(time);
            let sql = sql.with(" >= ", window.until).text(" THEN -1 ELSE (").text(time).with(" - ", window.from);
            sql.with(") / ", step).text(" + 1 END, max(").text(time).text("), ")
        };
        let steps = |end| step_of(step_of(Sql::new("SELECT "), "since"), end);
        let vms = steps("(CASE WHEN until < ended_at THEN until ELSE ended_at END)");
        let vms = overlapping(vms.text("wanted, standing, count(*) FROM vm_spans"), filter, window);
        let vms = vms.with(" AND standing IS NOT NULL AND since < ended_at AND ended_at > ", window.from);
        let claims = overlapping(steps("until").text("wanted, '', count(*) FROM claim_spans"), filter, window);

        let mut changes = vec![(0, window.from, 0, None, 0)];
        for sql in [vms.text(" GROUP BY 1, 3, 5, 6"), claims.text(" AND wanted = 1 GROUP BY 1, 3, 5")] {
            for row in sql.rows(&mut self.transaction).await? {
                let standing = Some(row.text(5)?).filter(|it| !it.is_empty()).map(|it| it.parse::<Standing>());
                let (wanted, standing) = (row.integer(4)?, standing.transpose().map_err(Error::damaged)?);
                changes.push((row.integer(0)?, row.time(1)?, wanted, standing, row.integer(6)?));
                changes.push((row.integer(2)?, row.time(3)?, wanted, standing, -row.integer(6)?));
            }
        }
        changes.retain(|&(step, ..)| step >= 0);
        changes.sort_unstable();

        let (mut census, mut now) = (Census::new(), Headcount::default());
        for changes in changes.chunk_by(|one, other| one.0 == other.0) {
            for &(.., wanted, standing, change) in changes {
                now.wanted += wanted * change;
                standing.into_iter().for_each(|standing| *now.alive.entry(standing).or_default() += change);
            }
            now.alive.retain(|_, vms| *vms != 0);
            if census.last().is_none_or(|(_, last)| *last != now) {
                census.push((changes[changes.len() - 1].1, now.clone()));
            }
        }
        Ok(census)
    }
}

fn overlapping(select: Sql, filter: &Filter, window: Span) -> Sql {
    filter.narrow(select.with(" WHERE since < ", window.until).with(" AND until >= ", window.from))
}
