//! How a VM stands in the balance.

use super::{Case, Cluster, Expectation, Witness};
use crate::listing::Series;
use crate::spans::{bounds, covers, stretches};
use crate::terms::Standing;
use crate::vocabulary::Owner;
use crate::{Inquiry, Known, Span, Time};

/// The VM's standing for all the time that it is alive.
pub fn standings<'w>(inquiry: &Inquiry<'w>, case: &Case<'w>, orphaned: &[Span]) -> Known<Vec<(Span, Standing)>> {
    let mut unheld = Vec::new();
    for (span, expectation) in case.unheld(inquiry.policy) {
        match expectation {
            // The rule is itself the claim, until a read shows that it has expired.
            Expectation::Rule(_) => unheld.push((span, Standing::Claimed)),
            Expectation::Controller { owner, cluster } => {
                let covered = span.starting(covered_from(inquiry, case, owner, cluster, span.until)?);
                unheld.extend([(covered, Standing::Pending), (span, Standing::Uncovered)]);
            }
        }
    }
    let cuts = case.changes().into_iter().chain(bounds(orphaned)).chain(unheld.iter().map(|(span, _)| span.from));
    Ok(stretches(case.vm.alive(), cuts, |at| {
        Some(match unheld.iter().find(|(span, _)| span.contains(at)) {
            Some(_) if covers(orphaned, at) => Standing::Orphaned,
            Some(&(_, standing)) => standing,
            None if case.is_owned(at) || case.holds_at(at).next().is_some() => Standing::Claimed,
            None => Standing::Unowned,
        })
    }))
}

/// When something that can vouch for the VM was first read.
fn covered_from<'w>(inquiry: &Inquiry<'w>, case: &Case<'w>, owner: Owner, cluster: &str, until: Time) -> Known<Time> {
    let Some(kind) = owner.claims else { return Ok(case.group_ended_at) };
    let unlisted = case.unlistings(inquiry, cluster)?.first().map_or(Time::NEVER, |(_, end)| end.at);
    let cluster = Cluster::load(inquiry, cluster)?;
    let mut first = cluster.end_for(&case.vm).map_or(unlisted, |(retirement, _)| retirement.at.min(unlisted));
    for Witness { scope, .. } in cluster.witnesses(inquiry, kind, &case.vm)? {
        for series in Series::whole(scope, kind.listed_as) {
            first = inquiry.first_read(&series, Span::new(Time::DAWN, first.min(until)))?.map_or(first, |read| read.at);
        }
    }
    Ok(first)
}
