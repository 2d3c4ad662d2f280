//! The five checks that an orphan must pass to be confirmed, and the evidence for them.

use std::time::Duration;

use model::check::{AccountedFor, Check, Idle};
use model::{At, Evidence, Fact, Span, State, Time};

use super::absence::Absence;
use super::own_tags::own_tags;
use super::unclaimed::{ClusterEnd, UnclaimedVm};
use crate::link::{Binding, Claim, LinkedVm, UnclaimedInterval};

pub struct OrphanProof<'a> {
    unclaimed: UnclaimedVm<'a>,
    /// There is at least one.
    absences: Vec<Absence>,
    cluster_end: Option<ClusterEnd>,
    /// The VM's Nodes, less those that were last read before their cluster's end.
    nodes: Vec<&'a Binding>,
    /// When a listing would have shown a Node on it.
    nodes_read_at: Option<Time>,
    own_tags: Check,
}

impl<'a> OrphanProof<'a> {
    /// `None` unless something from after the grace period shows that nothing holds the VM.
    pub fn new(vm: &'a LinkedVm, interval: &'a UnclaimedInterval, grace: Duration) -> Option<Self> {
        let unclaimed = UnclaimedVm { vm, interval, grace };
        let absences = unclaimed.absences();
        if absences.is_empty() {
            return None;
        }
        let cluster_end = unclaimed.cluster_end();
        let is_current = |node: &Claim| {
            cluster_end.as_ref().is_none_or(|end| node.seen(Span::onward(end.observation.at.next())).is_some())
        };
        let nodes =
            vm.bindings.iter().filter(|binding| binding.claim.is_node() && is_current(&binding.claim)).collect();

        let (neighbours, due) = (&interval.neighbours, Span::new(vm.life.born + grace, interval.span.until));
        let node_listings = neighbours.node_listings.iter();
        let nodes_read_at =
            node_listings.filter_map(|listings| Some(neighbours.holdings.first_of_own_nodes(listings, due)?.at)).min();
        let own_tags = Check::OwnTags(own_tags(unclaimed));
        Some(Self { unclaimed, absences, cluster_end, nodes, nodes_read_at, own_tags })
    }

    /// When the grace period began, by the absence that opened the finding.
    pub fn since(&self) -> Time {
        self.absences.first().map_or(self.unclaimed.interval.since, |first| first.since)
    }

    /// Of the absences that were known by then, the one that proves the most.
    pub fn best_absence(&self, at: impl At) -> Option<&Absence> {
        let known = self.absences.iter().filter(|absence| at.has_reached(absence.at()));
        known.min_by_key(|absence| (!absence.same_owner.passed(), !absence.listed(at).passed()))
    }

    /// When its cluster was known to be gone by then, and whether that was stated.
    pub fn cluster_end(&self, at: impl At) -> Option<&ClusterEnd> {
        self.cluster_end.as_ref().filter(|end| at.has_reached(end.observation.at))
    }

    pub fn checks(&self, absence: &Absence, at: impl At) -> Vec<Check> {
        vec![
            absence.listed(at),
            absence.same_owner.clone(),
            Check::AccountedFor(self.accounted_for(at)),
            Check::Idle(self.idle(at)),
            self.own_tags.clone(),
        ]
    }

    pub fn evidence(&self, absence: &Absence, at: impl At) -> Vec<Evidence> {
        let last_claim = self.unclaimed.last_ownership().map(|binding| &binding.claim);
        let earlier_end = self.cluster_end(at).filter(|end| end.observation.at < absence.at());
        let all = [
            self.unclaimed.vm.life.launch_evidence(),
            last_claim.and_then(|claim| Some(claim.end()?.evidence.shows(Fact::ClaimEnded(claim.summary())))),
            earlier_end
                .map(|end| end.observation.shows(Fact::ClusterGone(self.unclaimed.interval.cluster_summary.clone()))),
            Some(absence.evidence.clone()),
            absence.seen_alive(at).map(|alive| alive.shows(Fact::StillAlive)),
        ];
        all.into_iter().flatten().collect()
    }

    fn accounted_for(&self, at: impl At) -> AccountedFor {
        let neighbours = &self.unclaimed.interval.neighbours;
        let is_running = |claim: &&Claim| at.is_within(claim.span()) && (!claim.is_node() || claim.at(at).record.ready);
        if let Some(claim) = neighbours.unlinked.iter().find(is_running) {
            return AccountedFor::UnlinkedClaim(claim.summary());
        }
        // Whatever has its claims' names once its cluster is gone is another cluster's.
        if self.cluster_end(at).is_some() {
            return AccountedFor::NoOtherClaim;
        }
        let mut present = neighbours.in_its_place.iter().filter(|other| at.is_within(other.claim.span()));
        match present.find(|other| !other.is_settled(at)) {
            Some(other) => AccountedFor::UnsettledClaim(other.claim.summary()),
            None => AccountedFor::NoOtherClaim,
        }
    }

    fn idle(&self, at: impl At) -> Idle {
        let UnclaimedVm { vm, interval, .. } = self.unclaimed;
        let ready = self.nodes.iter().find(|node| at.is_within(node.span) && node.claim.at(at).record.ready);
        let could_be_node =
            interval.owner.makes_nodes && self.cluster_end(at).is_none() && vm.life.at(at).state != State::Stopped;
        let has_had_node = vm.bindings_by(at).any(|binding| binding.claim.is_node());
        let is_unknown = could_be_node && !has_had_node && !at.has_reached(self.nodes_read_at);

        if ready.is_none() && !is_unknown {
            Idle::NoReadyNode
        } else if let Some(claim) = self.unclaimed.deleted_claim() {
            Idle::ClaimDeleted(claim.summary())
        } else if let Some(other) = interval.neighbours.in_its_place.iter().find(|other| other.has_id_of_another(at)) {
            Idle::ClaimHoldsAnotherVm(other.claim.summary())
        } else if let Some(node) = ready {
            Idle::ReadyNode {
                node: node.claim.summary(),
                claim_kind: interval.owner.claims.map(|kind| kind.name.into()),
            }
        } else {
            Idle::NodesUnread
        }
    }
}
