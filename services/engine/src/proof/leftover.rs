//! The reads that show that a resource's owner has let go of it, and the checks that confirm it as a leftover.

use std::time::Duration;

use model::check::{Check, Disposable, Ended, Idle, Listed, SameOwner};
use model::classify::Reclaim;
use model::{At, ClaimSummary, ClusterSummary, Evidence, Fact, Observation, ResourceKind, Span, Time, VmId, VmSummary};
use proto::cloud_resource::Usage;
use serde::{Deserialize, Serialize};

use crate::fold::{Life, MANUAL_FETCH};
use crate::link::{LinkedResource, OwnerEnd, OwningCluster, ResourceClaimListings, ResourceOwner, UnheldInterval};

/// Two listings of one scope that are this close are taken to be of one cluster.
const TOGETHER: Duration = Duration::from_mins(2);

/// What has left a resource behind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum LeftBy {
    Vm {
        vm: VmSummary,
        ended_at: Time,
    },
    Cluster {
        cluster: ClusterSummary,
        ended_at: Time,
    },
    /// The cluster lives, and has no claim of this kind on it; or no longer has the one that is named.
    Unclaimed {
        cluster: ClusterSummary,
        kind: String,
        claim: Option<ClaimSummary>,
    },
}

/// Evidence, from after the grace period, that the resource is still there and that its owner has let go of it.
pub struct Abandonment {
    pub left_by: LeftBy,
    /// When that grace period began.
    pub since: Time,
    pub of_owner: Evidence,
    pub seen: Observation,
    pub owner_check: Check,
    /// What is missing, if the owner's listing was not declared complete.
    incomplete: Option<Listed>,
    dated_at: Option<Time>,
    /// A listing must show the resource from this time on, or it may have gone before its owner was read.
    there_from: Time,
    there_at: Option<Time>,
}

pub struct LeftoverProof<'a> {
    pub resource: &'a LinkedResource,
    pub interval: &'a UnheldInterval,
    pub grace: Duration,
}

impl Abandonment {
    pub fn at(&self) -> Time {
        self.seen.at.max(self.of_owner.observation.at)
    }

    pub fn listed(&self, at: impl At) -> Check {
        match &self.incomplete {
            Some(incomplete) => Check::Listed(incomplete.clone()),
            None if at.has_reached(self.dated_at) && !at.has_reached(self.there_at) => {
                Check::Listed(Listed::MayBeDeleted { since: self.there_from })
            }
            None => Listed::if_dated(at.has_reached(self.dated_at)),
        }
    }
}

impl LeftoverProof<'_> {
    pub fn abandonments(&self) -> Vec<Abandonment> {
        match &self.interval.owner {
            ResourceOwner::Vm(vm) => Vec::from_iter(self.by_vm(&vm.life)),
            ResourceOwner::Cluster(cluster) => {
                let ended = cluster.ends.iter().filter_map(|end| self.by_ended_cluster(cluster, end));
                ended
                    .chain(cluster.claim_listings.iter().flat_map(|listings| self.by_live_cluster(cluster, listings)))
                    .collect()
            }
        }
    }

    fn by_vm(&self, vm: &Life) -> Option<Abandonment> {
        let end = vm.final_end()?;
        let ended = match end.is_stated {
            true => Ended::Stated,
            false if vm.last_alive_version().origin.may_be_unlisted => Ended::MayBeHidden,
            false => Ended::Unlisted,
        };
        // No listing has ever had such a VM, so the first that lacks it does not say when it ended.
        let since = if vm.is_shown() { end.at } else { end.last_sign };
        let left_by = LeftBy::Vm { vm: vm.summary(end.at), ended_at: end.at };
        self.abandonment(left_by, since, end.evidence.shows(Fact::VmGone), Check::Ended(ended))
    }

    fn by_ended_cluster(
        &self,
        owner: &OwningCluster,
        OwnerEnd { end, risk, may_have_moved }: &OwnerEnd,
    ) -> Option<Abandonment> {
        let cluster = owner.summary.clone();
        let same_owner = match risk {
            Some(risk) => SameOwner::MayBeNamesake(*risk),
            None if *may_have_moved => SameOwner::MayHaveMoved(cluster.clone()),
            None => SameOwner::ClusterEnded(cluster.clone()),
        };
        let evidence = end.evidence.shows(Fact::ClusterGone(cluster.clone()));
        self.abandonment(LeftBy::Cluster { cluster, ended_at: end.at }, end.at, evidence, Check::SameOwner(same_owner))
    }

    /// The first listing that is due, and the first that is shown to be of this very cluster.
    fn by_live_cluster(&self, owner: &OwningCluster, claims: &ResourceClaimListings) -> Vec<Abandonment> {
        let due = self.interval.span.starting(self.interval.since + self.grace).intersect(claims.authority.span);
        let (Some(first), Some(kind)) = (claims.listings.first(due), &owner.claim_kind) else { return Vec::new() };
        let own = first_own_listing(claims, due);
        let hold = self.resource.last_hold(due.from);
        let deleted = hold.filter(|hold| hold.last_version().deleting_since.is_some());
        let cluster = &owner.summary;

        let abandonment = |listing: &Observation| {
            let same_owner = match (claims.authority.risk, deleted) {
                (Some(risk), _) => SameOwner::MayBeNamesake(risk),
                _ if own.as_ref() == Some(listing) => SameOwner::HoldsAnotherVm(cluster.clone()),
                (_, Some(hold)) => SameOwner::ClaimDeleted(hold.claim.summary()),
                _ => SameOwner::HoldsNoOtherVm(cluster.clone()),
            };
            let left_by = LeftBy::Unclaimed {
                cluster: cluster.clone(),
                kind: kind.clone(),
                claim: hold.map(|hold| hold.claim.summary()),
            };
            let series = claims.listings.series();
            let incomplete =
                (!series.is_complete()).then(|| Listed::IncompleteClaims { listed_as: series.kind.clone() });
            let found = self.abandonment(
                left_by,
                Time::MIN,
                listing.shows(Fact::NoClaim(kind.clone())),
                Check::SameOwner(same_owner),
            )?;
            Some(Abandonment { incomplete, ..found })
        };
        [&first].into_iter().chain(own.as_ref().filter(|&own| *own != first)).filter_map(abandonment).collect()
    }

    /// `None` unless a listing shows the resource after the grace period, and not long before the owner's evidence.
    fn abandonment(
        &self,
        left_by: LeftBy,
        ended_at: Time,
        of_owner: Evidence,
        owner_check: Check,
    ) -> Option<Abandonment> {
        let since = self.interval.since.max(ended_at);
        let due = self.interval.span.starting((since + self.grace).max(of_owner.observation.at - MANUAL_FETCH));
        let life = &self.resource.life;
        let (seen, dated_at) = (life.seen(due)?, life.dated(due));
        let there_from = life.recent_for(of_owner.observation.at);
        let there_at = life.dated(due.starting(there_from));
        Some(Abandonment {
            left_by,
            since,
            of_owner,
            seen,
            owner_check,
            incomplete: None,
            dated_at,
            there_from,
            there_at,
        })
    }

    pub fn idle(&self, at: impl At) -> Idle {
        let version = self.resource.life.at(at);
        let has_ended = |id: VmId| {
            let mut lives = self.interval.targets.iter().filter(|life| life.id == id && at.is_within(life.window));
            lives.any(|life| at.has_reached(life.end.as_ref().map(|end| end.at)))
        };
        match version.record.usage() {
            _ if self.resource.life.kind() != ResourceKind::LoadBalancer => Idle::Unattached,
            Usage::Unused => Idle::NoTargets,
            Usage::InUse if !version.record.vms.is_empty() && version.vms().all(has_ended) => Idle::NoTargets,
            Usage::InUse => Idle::HasTargets,
            Usage::Unspecified => Idle::TargetsUnread,
        }
    }

    pub fn disposable(&self, at: impl At) -> Disposable {
        let life = &self.resource.life;
        let deleting =
            self.resource.last_hold(at).filter(|hold| hold.last_version().reclaim() == Some(Reclaim::Delete));
        let was_to_go = matches!(&self.interval.owner, ResourceOwner::Vm(vm) if vm.was_to_go_with_it);
        match (life.kind(), deleting, life.at(at).origin.made_by) {
            _ if was_to_go => Disposable::WasToGoWithVm,
            (ResourceKind::Disk, Some(hold), _) => Disposable::PolicyWasDelete(hold.claim.summary()),
            (ResourceKind::Disk, None, _) => Disposable::MayHoldData,
            (_, _, Some(controller)) => Disposable::MadeBy(controller.into()),
            (_, _, None) => Disposable::MayBeReserved,
        }
    }
}

/// A listing of volumes or Services holds no VM, so a listing of Nodes from the same time must show whose it is.
fn first_own_listing(
    ResourceClaimListings { listings, own, nodes, .. }: &ResourceClaimListings,
    mut due: Span,
) -> Option<Observation> {
    loop {
        let listing = listings.first_among(&own.intersect(due))?;
        let Some(nodes) = nodes else { return Some(listing) };
        let next = nodes.first_among(&own.intersect(Span::onward(listing.at - TOGETHER)))?;
        if next.at <= listing.at + TOGETHER {
            return Some(listing);
        }
        due = due.starting(next.at - TOGETHER);
    }
}
