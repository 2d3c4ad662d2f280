//! The claims and VMs around an unclaimed VM, any of which could show that it is no orphan.

use std::time::Duration;

use futures::future::join_all;
use model::classify::{ClaimKind, Owner};
use model::listing::Series;
use model::{At, ClaimId, Span, Time};

use super::attribution::{HeldVm, held_vms};
use super::claim::Claim;
use super::clock::SKEW;
use super::cluster::Cluster;
use super::holdings::Holdings;
use super::linked_vm::{Binding, LinkedVm};
use super::scopes::authoritative_scopes;
use crate::fold::Listings;
use crate::index::{Alias, Basis, LAUNCHING_CLAIMS, OWNERS_BY_NAME, UNLINKED_CLAIMS};
use crate::load::Loader;

/// How long after its creation a claim may launch a VM that it has yet to record.
const LAUNCHING: Duration = Duration::from_mins(15);

#[derive(Default)]
pub struct Neighbours {
    pub holdings: Holdings,
    pub in_its_place: Vec<ClaimInPlace>,
    /// Claims that are tied to no shown VM, and that may mean this one.
    pub unlinked: Vec<Claim>,
    /// The complete listings of Nodes that are surely of its cluster's scopes.
    pub node_listings: Vec<Listings>,
}

/// A claim that stands where the VM's own would: its tags name it, or it held the VM and is still there.
pub struct ClaimInPlace {
    pub claim: Claim,
    pub is_named: bool,
    /// The other VMs that it holds, or has held.
    pub others: Vec<HeldVm>,
}

impl ClaimInPlace {
    pub fn other_at(&self, at: impl At) -> Option<&HeldVm> {
        self.others.iter().find(|other| at.is_within(other.link.span.intersect(self.claim.span())))
    }

    pub fn has_id_of_another(&self, at: impl At) -> bool {
        self.other_at(at).is_some_and(|other| other.link.basis == Basis::Id)
    }

    /// Whether it is being deleted; or has the id of another VM, which has not ended, and is done with getting it.
    pub fn is_settled(&self, at: impl At) -> bool {
        let version = self.claim.at(at);
        let is_other_alive = self.other_at(at).is_some_and(|other| !at.has_reached(other.life.alive().until));
        version.deleting_since.is_some()
            || (self.has_id_of_another(at) && is_other_alive && !version.meaning.is_unsettled)
    }
}

impl Neighbours {
    /// For a VM that has been unclaimed `since` then.
    pub async fn load(loader: &Loader, vm: &LinkedVm, owner: Owner, cluster: &Cluster, since: Time) -> Self {
        let mut node_series = Vec::new();
        if owner.makes_nodes {
            let scopes = authoritative_scopes(loader, cluster, ClaimKind::NODE, &vm.life).await;
            let sure = scopes.iter().filter(|candidate| candidate.risk.is_none());
            node_series.extend(sure.map(|own| Series::complete(&own.scope, ClaimKind::NODE.listed_as)));
        }
        Self {
            holdings: Holdings::load(loader, &cluster.id, &vm.life.place).await,
            in_its_place: in_its_place(loader, vm, cluster, since).await,
            unlinked: unlinked(loader, vm, cluster, since).await,
            node_listings: loader.all_listings(node_series).await,
        }
    }
}

/// That of the owner claim which let go of the VM last, before a time.
pub fn last_ownership(vm: &LinkedVm, at: Time) -> Option<&Binding> {
    let earlier = vm.bindings_by(at).filter(|binding| binding.is_ownership());
    earlier.max_by_key(|binding| (binding.span.until, binding.claim.is_owner()))
}

async fn in_its_place(loader: &Loader, vm: &LinkedVm, cluster: &Cluster, since: Time) -> Vec<ClaimInPlace> {
    let named: Vec<ClaimId> = match &vm.life.at(since).origin.claim_name {
        Some(name) => loader.entries(&OWNERS_BY_NAME, name).await,
        None => Vec::new(),
    };
    let mut claims = Claim::load_all(loader, named.clone()).await;
    let former = last_ownership(vm, since).map(|binding| &binding.claim);
    claims.extend(former.filter(|claim| claim.is_owner() && !named.contains(&claim.id)).cloned());
    claims.retain(|claim| may_be_of(claim, cluster));

    let mut in_place = Vec::new();
    for claim in claims {
        let mut links = claim.linked.links.clone();
        links.retain(|link| link.vm != vm.life.id);
        in_place.push(ClaimInPlace {
            is_named: named.contains(&claim.id),
            others: held_vms(loader, &links).await,
            claim,
        });
    }
    in_place
}

fn may_be_of(claim: &Claim, cluster: &Cluster) -> bool {
    if claim.meaning().cluster.is_some() {
        claim.linked.clusters.contains(&cluster.id)
    } else {
        claim.meaning().tagged_as.is_none() || !claim.scopes().is_disjoint(&cluster.scopes())
    }
}

/// Those that give its id, name or address. If its tags name no claim, also those of its group that were launching then.
async fn unlinked(loader: &Loader, vm: &LinkedVm, cluster: &Cluster, since: Time) -> Vec<Claim> {
    let life = &vm.life;
    let aliases: Vec<Alias> = life.aliases().into_iter().chain([life.id.last_part()]).map(Alias::of).collect();
    let ids = join_all(aliases.iter().map(|alias| loader.entries(&UNLINKED_CLAIMS, alias))).await.concat();
    let mut claims = Claim::load_all(loader, ids).await;

    let origin = &life.at(since).origin;
    let was_owned = vm.bindings.iter().any(Binding::is_ownership);
    if let (None, Some(group), false) = (&origin.claim_name, &origin.group, was_owned) {
        let launching = Claim::load_all(loader, loader.entries(&LAUNCHING_CLAIMS, &group.name).await).await;
        claims.extend(launching.into_iter().filter(|claim| {
            let launch_window = Span::new(claim.born - SKEW, claim.born + LAUNCHING);
            launch_window.contains(life.born) && !claim.scopes().is_disjoint(&cluster.scopes())
        }));
    }
    claims
}
