//! Who is expected to hold a VM.

use super::presence::End;
use super::{Basis, Case, Claim, Hold, Roster, Vm, is_beside};
use crate::listing::{CLUSTERS, Series};
use crate::policy::Candidate;
use crate::spans::stretches;
use crate::vocabulary::{Owner, Pointer};
use crate::{Inquiry, Known, OwnerRule, Policy, Span, SubjectKind, Time, Topic};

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
    /// The first of: a controller that held it or that its Node names; the one that its tags or its launch name; its
    /// scaling group; the owner of a claim of its name; a rule.
    pub fn expectation<'a>(&'a self, policy: &'a Policy, time: Time) -> Option<Expectation<'a>> {
        let now = self.vm.at(time);
        let tagged = now.origin.owner.or(now.origin.held_by.map(Owner::named)).zip(now.origin.cluster.as_deref());
        let named = self.owner_by_name.as_ref().map(|(owner, cluster)| (*owner, cluster.as_str()));
        if let Some((owner, cluster)) = self.seen_owner(time).or(tagged).or(named) {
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

    /// The controller that was seen to hold it, or that its Node names. Taking the cluster's tag off a VM disowns it.
    fn seen_owner(&self, time: Time) -> Option<(Owner, &str)> {
        let origin = &self.vm.at(time).origin;
        let is_disowned = self.vm.tagged_origin().is_some_and(|first| first.cluster != origin.cluster);
        if is_disowned || self.holds_by(time).any(|hold| hold.claim.reading().is_adoptive) {
            return None;
        }
        let by_claim = self.holds_by(time).map(|hold| (hold.claim.owner(), hold));
        let nodes = self.holds_by(time).filter(|hold| hold.basis == Basis::Id);
        let by_node = nodes.map(|hold| (hold.claim.reading().named_owner, hold));
        let candidates = by_claim.chain(by_node).filter_map(|(owner, hold)| {
            let fits_tags = |owner: &Owner| origin.owner.is_none_or(|tagged| tagged.cluster_kind == owner.cluster_kind);
            let owner = owner.filter(|owner| owner.claims.is_some() && fits_tags(owner))?;
            Some((owner, origin.cluster.as_deref().or(hold.claim.reading().cluster.as_deref())?))
        });
        // Of the layers of one chain, the one that the tags name has the last word on the VM.
        candidates.min_by_key(|(owner, _)| Some(*owner) != origin.owner)
    }

    /// Each series of lists of the last controller to have its cluster, with the read from which it does not.
    pub fn unlistings(&self, inquiry: &Inquiry, cluster: &str) -> Known<Vec<(Series, End)>> {
        if !self.has_title(cluster) {
            return Ok(Vec::new());
        }
        let roster = Roster::load(inquiry, cluster)?;
        // A cluster that has moved to another controller is missing from the old one's list, and its tags say so.
        let named = self.vm.history.last().origin.registry.as_deref();
        let mut by_scope = Vec::new();
        for scope in roster.keepers(named.into_iter().collect()) {
            let mut unlistings = Vec::new();
            for series in Series::whole(scope, CLUSTERS) {
                let end = roster.dropped(inquiry, &series, self.vm.born, || Ok(None))?;
                unlistings.extend(end.map(|end| (series, end)));
            }
            unlistings.sort_by_key(|(_, end)| end.at);
            by_scope.push(unlistings);
        }
        let dropped_at = |unlistings: &Vec<(Series, End)>| unlistings.first().map_or(Time::NEVER, |(_, end)| end.at);
        Ok(by_scope.into_iter().max_by_key(dropped_at).unwrap_or_default())
    }

    /// The spans in which the VM is alive, and an owner is expected but does not hold it.
    pub fn unheld<'a>(&'a self, policy: &'a Policy) -> Vec<(Span, Expectation<'a>)> {
        stretches(self.vm.alive(), self.changes(), |at| self.expectation(policy, at).filter(|_| !self.is_owned(at)))
    }
}

/// For a VM with no tags and no owner claim: the owner and cluster of a claim that holds another VM of the same name.
pub(super) fn owner_by_name(inquiry: &Inquiry, vm: &Vm, holds: &[Hold]) -> Known<Option<(Owner, String)>> {
    let last = vm.history.last();
    let is_marked = last.origin.cluster.is_some() || holds.iter().any(Hold::owns);
    let Some(name) = last.origin.claim_name.clone().filter(|_| !is_marked) else { return Ok(None) };
    let ids = inquiry.members(Topic::ClaimName(name))?.filter(|id| id.kind() == SubjectKind::Claim);
    for claim in Claim::load_all(inquiry, ids)? {
        let (Some(owner), Some(cluster), Pointer::Vm(held)) =
            (claim.owner(), &claim.reading().cluster, &claim.reading().vm)
        else {
            continue;
        };
        let is_twin = |other: &Vm| other.history.last().name() == last.name() && is_beside(&other.place, &vm.place);
        if claim.span().overlaps(vm.alive()) && Vm::stated_lives(inquiry, held)?.iter().any(is_twin) {
            return Ok(Some((owner, cluster.clone())));
        }
    }
    Ok(None)
}
