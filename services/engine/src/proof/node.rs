//! The checks of the findings about Nodes: that one is really missing, and that a silent one's VM is running.

use std::time::Duration;

use model::check::{AccountedFor, Check, InService, Listed, SameOwner};
use model::{At, Grace, Observation, Span, Time};

use crate::fold::Life;
use crate::link::{Claim, LinkedVm, NodeAbsence, NodeWait, SKEW};

/// How long a kubelet may take to report once its VM has been started.
const BOOT_TIME: Duration = Duration::from_mins(10);
/// A provider that was also read this recently is taken to be polled.
const OFTEN: Duration = Duration::from_mins(30);

/// What the listings of Nodes prove of a VM that they have none on.
pub struct MissingNode<'a> {
    vm: &'a LinkedVm,
    proofs: Vec<NodeProof>,
}

impl<'a> MissingNode<'a> {
    pub fn new(vm: &'a LinkedVm, wait: &NodeWait, grace: &Grace) -> Self {
        Self {
            vm,
            proofs: wait.absences(vm, grace).into_iter().map(|absence| NodeProof::new(vm, wait, absence)).collect(),
        }
    }

    /// Of the listings that were known by then, the one that proves the most, and its checks.
    pub fn best(&self, at: impl At) -> Option<(&Observation, Vec<Check>)> {
        let known = self.proofs.iter().filter(|proof| at.has_reached(proof.listing.at));
        let checked = known.map(|proof| (&proof.listing, proof.checks(self.vm, at)));
        checked.min_by_key(|(_, checks)| checks.iter().filter(|check| !check.passed()).count())
    }
}

/// What one listing of Nodes proves of a VM that it has none on.
struct NodeProof {
    listing: Observation,
    /// When the VM was shown to have been there at that listing.
    still_there_at: Option<Time>,
    same_owner: SameOwner,
    accounted_for: AccountedFor,
}

impl NodeProof {
    fn new(vm: &LinkedVm, wait: &NodeWait, absence: NodeAbsence) -> Self {
        let listed_at = absence.observation.at;
        // A scaling group's VM may have joined, left and ended between two listings.
        let running_at = vm.life.dated_running(wait.span.starting(surely_there_from(&vm.life, listed_at)));
        let held_at = vm.node_owner(wait.span.from).and_then(|claim| claim.dated(wait.span.starting(listed_at)));
        let same_owner = match absence.risk {
            Some(risk) => SameOwner::MayBeNamesake(risk),
            None if absence.is_own => SameOwner::HasOwnNodes,
            None => SameOwner::HasNoOwnNodes,
        };
        let unplaced = wait.unplaced_node(vm, &absence);
        Self {
            listing: absence.observation,
            still_there_at: running_at.into_iter().chain(held_at).min(),
            same_owner,
            accounted_for: unplaced
                .map_or(AccountedFor::NoUnplacedNode, |node| AccountedFor::UnplacedNode(node.summary())),
        }
    }

    fn checks(&self, vm: &LinkedVm, at: impl At) -> Vec<Check> {
        let listed =
            if at.has_reached(self.still_there_at) { Listed::NoNodeWhileThere } else { Listed::MayHaveJoinedAndLeft };
        let in_service = match (vm.node_owner(at), &vm.life.at(at).lifecycle) {
            (Some(claim), _) => InService::WantedBy(claim.summary()),
            (None, Some(lifecycle)) => InService::Lifecycle(lifecycle.to_string()),
            (None, None) => InService::LifecycleUnread,
        };
        vec![
            Check::Listed(listed),
            Check::InService(in_service),
            Check::SameOwner(self.same_owner.clone()),
            Check::AccountedFor(self.accounted_for.clone()),
        ]
    }
}

/// By another clock, a sighting can seem to follow a listing that it preceded. Where the next is soon to come, it is awaited.
fn surely_there_from(vm: &Life, listed_at: Time) -> Time {
    let is_read_often = vm.next_listing(listed_at - OFTEN).is_some_and(|earlier| earlier < listed_at - SKEW);
    if is_read_often { listed_at + SKEW } else { vm.recent_for(listed_at) }
}

/// When, within the span, a Node had been seen silent while its VM was running.
///
/// A VM that is listed as running may have only just been started, and still be booting.
pub fn running_since(node: &Claim, vm: &Life, span: Span) -> Option<Time> {
    let running_at = vm.dated_running(span)?;
    let booted_at = if vm.is_listed_with_its_start() { running_at - SKEW } else { running_at + BOOT_TIME };
    Some(node.seen(span.starting(booted_at))?.at.max(running_at))
}
