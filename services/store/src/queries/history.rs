//! What changed within a window.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use engine::rules::{Condition, FindingCause, Kind};
use explain::Finding;
use model::{Span, Subject, Time};

use super::filter::Filter;
use super::findings::{FindingAt, SELECT_FINDINGS};
use super::snapshot::Snapshot;
use crate::Result;
use crate::database::Row;
use crate::sql::Sql;
use crate::tables::vm_changes;

pub struct Episode {
    /// As it stood when it opened.
    pub opening: Finding,
    /// As it stood at the end of the window, if it was open then; else at its fullest.
    pub finding: Finding,
}

impl Snapshot {
    /// The VMs and claims to which something may have happened within the window; up to `limit` of each.
    pub async fn changed(&mut self, filter: &Filter, window: Span, limit: usize) -> Result<Vec<Subject>> {
        let overlapping = |table| {
            let select = Sql::new("SELECT DISTINCT name FROM ")
                .text(table)
                .text(" JOIN facets USING (facets) JOIN entities USING (entity)");
            filter.narrow(select.with(" WHERE since < ", window.until).with(" AND until >= ", window.from))
        };
        let mut vms = BTreeSet::new();
        let eventful = vm_changes::near(&self.transaction, window).await?;
        let keep_first = |row: &Row| {
            vms.insert(subject(row)?);
            if vms.len() > limit {
                vms.pop_last();
            }
            Ok(())
        };
        overlapping("vm_spans").text(" AND entity").with_keys(eventful).for_each(&self.transaction, keep_first).await?;

        let claims =
            overlapping("claim_spans").with(" AND ((since >= ", window.from).with(" AND since < ", window.until);
        let claims = claims.with(") OR (until >= ", window.from).with(" AND until < ", window.until).text("))");
        let claims = claims.with(" ORDER BY name LIMIT ", limit).map(&self.transaction, subject).await?;
        Ok(vms.into_iter().chain(claims).collect())
    }

    /// The VMs that ended at just this time, and the claims that ended or changed then.
    pub async fn ending_at(&mut self, at: Time) -> Result<Vec<Subject>> {
        let named = |table| Sql::new("SELECT DISTINCT name FROM ").text(table).text(" JOIN entities USING (entity)");
        let eventful = vm_changes::near(&self.transaction, Span::instant(at)).await?;
        let vms = named("vm_spans").with(" WHERE ended_at = ", at).text(" AND entity").with_keys(eventful);
        let mut subjects = vms.map(&self.transaction, subject).await?;
        subjects.extend(named("claim_spans").with(" WHERE until = ", at).map(&self.transaction, subject).await?);
        Ok(subjects)
    }

    /// The episodes whose condition held within the window, by what was known at the filter's time, in order of opening.
    pub async fn episodes_in(&mut self, filter: &Filter, window: Span, kind: Option<Kind>) -> Result<Vec<Episode>> {
        let sql = filter.begun(Sql::new(SELECT_FINDINGS));
        let sql = sql.with(" AND began_at < ", window.until).with(" AND closed_at >= ", window.from);
        let sql = sql.with_some(" AND kind = ", kind.map(Kind::name)).text(" ORDER BY opened_at, finding, since");
        let end = window.until.previous();
        let read = |row: &Row| {
            let span = row.span()?;
            Ok((span, FindingAt::of(row, if span.contains(end) { end.min(filter.at) } else { span.from }, end)?))
        };
        let rows = sql.map(&self.transaction, read).await?;

        let (mut openings, mut tellings) = (Vec::new(), Vec::new());
        for episode in rows.chunk_by(|(_, one), (_, other)| {
            (&one.stored.id, one.stored.opened_at) == (&other.stored.id, other.stored.opened_at)
        }) {
            let fullness = |(span, row): &&(Span, FindingAt)| {
                Reverse((span.contains(end), size(&row.stored.condition), row.stored.condition.is_confirmed()))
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
}

fn subject(row: &Row) -> Result<Subject> {
    row.parsed("name", Subject::parse)
}

/// How many VMs it is about.
fn size(condition: &Condition<FindingCause>) -> usize {
    if let FindingCause::LaunchStorm(storm) = &condition.cause { storm.listed } else { condition.vms.len() }
}
