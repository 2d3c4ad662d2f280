//! Who is expected to hold a VM, and how the VM stands.

use proto::Completeness;

use super::presence::End;
use super::{Case, Cluster, Roster, Witness};
use crate::listing::{CLUSTERS, Series};
use crate::policy::Candidate;
use crate::spans::{bounds, covers, stretches};
use crate::terms::Standing;
use crate::vocabulary::{Owner, Role};
use crate::{Inquiry, Known, OwnerRule, Policy, Span, Time, event};

#[derive(Clone, Copy)]
pub enum Expectation<'a> {
    Controller { owner: Owner, cluster: &'a str },
    Rule(&'a OwnerRule),
}

impl PartialEq for Expectation<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Controller { owner, cluster }, Self::Controller { owner: other, cluster: its }) => {
                (owner, cluster) == (other, its)
            }
            (Self::Rule(rule), Self::Rule(other)) => rule.name == other.name,
            _ => false,
        }
    }
}

impl Case<'_> {
    /// The owner that its tags or launch name; else the one that held it, unless that has taken its tag off; else a rule.
    pub fn expectation<'a>(&'a self, policy: &'a Policy, time: Time) -> Option<Expectation<'a>> {
        let now = self.vm.at(time);
        let former = || {
            self.holds_by(time).map(|hold| hold.claim.reading()).find_map(|it| match it.role {
                Role::Owner(owner) if owner.leaves_no_mark || it.cluster == now.origin.cluster => {
                    Some((owner, it.cluster.as_ref()?))
                }
                _ => None,
            })
        };
        if let Some((owner, cluster)) = now.origin.owner.zip(now.origin.cluster.as_ref()).or_else(former) {
            return Some(Expectation::Controller { owner, cluster });
        }
        let candidate = Candidate {
            tags: &now.tags,
            name: now.name().unwrap_or_default(),
            key_name: now.key_name,
            launched_by: self.vm.launched_by().unwrap_or_default(),
            account: &self.vm.place.account,
        };
        policy.owner_rule(&candidate).map(Expectation::Rule)
    }

    /// Each series of lists that should have its cluster, with the read from which it does not.
    pub fn unlistings(&self, inquiry: &Inquiry, cluster: &str) -> Known<Vec<(Series, End)>> {
        if !self.has_title(cluster) {
            return Ok(Vec::new());
        }
        let roster = Roster::load(inquiry, cluster)?;
        // A cluster that has moved to another controller is missing from the old one's list, and its tags say so.
        let scopes =
            self.vm.history.last().origin.registry.as_deref().map_or_else(|| roster.scopes(), |it| [it].into());
        let mut unlistings = Vec::new();
        for scope in scopes {
            for completeness in [Completeness::Complete, Completeness::Undeclared] {
                let series = Series::new(scope, CLUSTERS, completeness);
                unlistings
                    .extend(roster.dropped(inquiry, &series, self.vm.born, || Ok(None))?.map(|end| (series, end)));
            }
        }
        unlistings.sort_by_key(|(_, end)| end.at);
        Ok(unlistings)
    }

    /// The spans in which the VM is alive, and an owner is expected but does not hold it.
    pub fn unheld<'a>(&'a self, policy: &'a Policy) -> Vec<(Span, Expectation<'a>)> {
        stretches(self.vm.alive(), self.changes(), |at| self.expectation(policy, at).filter(|_| !self.is_owned(at)))
    }
}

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
    let Some(kind) = owner.claims else { return Ok(Time::NEVER) };
    let unlisted = case.unlistings(inquiry, cluster)?.first().map_or(Time::NEVER, |(_, end)| end.at);
    let cluster = Cluster::load(inquiry, cluster)?;
    let mut first = cluster.end_for(&case.vm).map_or(unlisted, |(retirement, _)| event::time(retirement).min(unlisted));
    for Witness { scope, .. } in cluster.witnesses(inquiry, kind, &case.vm)? {
        for completeness in [Completeness::Complete, Completeness::Undeclared] {
            let series = Series::new(scope, kind.listed_as, completeness);
            first = inquiry.first_read(&series, Span::new(Time::DAWN, first.min(until)))?.map_or(first, |read| read.at);
        }
    }
    Ok(first)
}
