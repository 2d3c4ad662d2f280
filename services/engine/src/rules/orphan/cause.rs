//! Why a VM is an orphan.

use std::time::Duration;

use model::classify::Group;
use model::{At, ClaimSummary, ClusterSummary, Place, Time, VmId, VmSummary};
use serde::{Deserialize, Serialize};

use crate::link::{LinkedVm, UnclaimedInterval};
use crate::proof::OrphanProof;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Orphan {
    pub vm: VmSummary,
    pub place: Place,
    pub reason: OrphanReason,
    /// The provider's own group that holds it, and that would only replace it.
    pub scaling_group: Option<Group>,
    pub node: Option<ClaimSummary>,
}

/// The first that fits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum OrphanReason {
    Expired {
        rule: String,
        max_age: Duration,
    },
    OwnerGone {
        cluster: ClusterSummary,
        at: Time,
        is_stated: bool,
    },
    Duplicate {
        tie: Tie,
        claim: ClaimSummary,
        holds: VmId,
    },
    /// Without a claim, it was its scaling group that let go of it.
    Released {
        claim: Option<ClaimSummary>,
        at: Time,
    },
    NeverClaimed {
        tie: Tie,
        controller: String,
        group: Option<Group>,
        claim_kind: Option<String>,
        cluster: ClusterSummary,
    },
}

/// What ties a VM to its owner. A finding states as fact only what a record says.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Tie {
    Launch,
    Tags,
    /// Its own, or its Node's.
    Name,
}

impl Orphan {
    pub fn new(vm: &LinkedVm, reason: OrphanReason, at: impl At) -> Self {
        let origin = &vm.life.at(at).origin;
        let node = vm.bindings_at(at).find(|binding| binding.claim.is_node());
        Self {
            vm: vm.life.summary(at),
            place: vm.life.place.clone(),
            reason,
            scaling_group: origin.held_by.and(origin.group.clone()),
            node: node.map(|binding| binding.claim.summary()),
        }
    }
}

impl OrphanReason {
    pub fn of(vm: &LinkedVm, interval: &UnclaimedInterval, proof: &OrphanProof, at: impl At) -> Self {
        let (owner, cluster) = (interval.owner, interval.cluster_summary.clone());
        let was_launched_by_owner = vm.life.was_launched_by(owner);
        let mut named = interval.neighbours.in_its_place.iter().filter(|in_place| in_place.is_named);

        if let Some(end) = proof.cluster_end(at) {
            Self::OwnerGone { cluster, at: end.observation.at, is_stated: end.is_stated }
        } else if let Some((claim, other)) = named.find_map(|in_place| Some((&in_place.claim, in_place.other_at(at)?)))
        {
            let tie = match vm.owner_by_name {
                Some(_) => Tie::Name,
                None if was_launched_by_owner => Tie::Launch,
                None => Tie::Tags,
            };
            Self::Duplicate { tie, claim: claim.summary(), holds: other.link.vm.clone() }
        } else if let Some(released_at) = interval.released_at {
            Self::Released {
                claim: interval.last_ownership(vm).map(|binding| binding.claim.summary()),
                at: released_at,
            }
        } else {
            let tie = match vm.life.at(at).origin.owner {
                _ if was_launched_by_owner => Tie::Launch,
                Some(tagged) if tagged == owner => Tie::Tags,
                _ if owner.is_declarative => Tie::Tags,
                _ => Tie::Name,
            };
            let claim_kind = owner.claims.map(|kind| kind.name.into());
            Self::NeverClaimed {
                tie,
                controller: owner.controller.into(),
                group: vm.group(at).cloned(),
                claim_kind,
                cluster,
            }
        }
    }
}
