//! A span in which a controller should hold a VM and does not, with all that could show whether that is so.

use std::time::Duration;

use model::check::NamesakeRisk;
use model::classify::Owner;
use model::listing::Series;
use model::{ClusterId, ClusterSummary, Grace, Intervals, Scope, Span, Time};

use super::cluster::Cluster;
use super::cluster_list::{Unlisting, is_migrating, unlistings};
use super::linked_vm::{Binding, LinkedVm};
use super::neighbours::{Neighbours, last_ownership};
use super::retirement::Retirement;
use super::scopes::{AuthoritativeScope, authoritative_scopes};
use crate::fold::Listings;
use crate::load::Loader;

pub struct UnclaimedInterval {
    pub span: Span,
    pub owner: Owner,
    pub cluster: ClusterId,
    pub cluster_summary: ClusterSummary,
    /// When the VM's last owner claim let go of it.
    pub released_at: Option<Time>,
    /// That, else the VM's launch.
    pub since: Time,
    pub claim_listings: Vec<ClaimListings>,
    /// The cluster's stated end.
    pub retirement: Option<(Retirement, Option<NamesakeRisk>)>,
    pub unlistings: Vec<Unlisting>,
    /// The cluster was being moved to another controller when it was last listed.
    pub is_migrating: bool,
    /// Empty for nearly every VM, since nothing is read of its owner once its grace period has passed.
    pub neighbours: Neighbours,
    usual_grace: Option<Duration>,
}

/// A series of listings that would show the VM's claim.
pub struct ClaimListings {
    pub authority: AuthoritativeScope,
    pub listings: Listings,
}

impl UnclaimedInterval {
    pub async fn load(loader: &Loader, vm: &LinkedVm, span: Span, owner: Owner, id: &ClusterId, grace: &Grace) -> Self {
        let cluster = Cluster::load(loader, id).await;
        let owned = Intervals::when(Span::new(vm.life.born, span.from), |now| vm.is_owned(now));
        let released_at = owned.spans().next_back().map(|last| last.until);
        let mut interval = Self {
            span,
            owner,
            cluster: id.clone(),
            cluster_summary: ClusterSummary { kind: owner.cluster_kind.into(), name: vm.name_of(id).into() },
            released_at,
            since: released_at.unwrap_or(vm.life.born),
            claim_listings: claim_listings(loader, vm, owner, &cluster, span.from).await,
            retirement: cluster.end_for(&vm.life),
            unlistings: if vm.goes_by_id(id) { unlistings(loader, id, &vm.life).await } else { Vec::new() },
            is_migrating: false,
            neighbours: Neighbours::default(),
            usual_grace: vm.life.at(span.from).origin.orphan_grace,
        };
        let has_ended = interval.retirement.is_some() || !interval.unlistings.is_empty();
        if has_ended {
            interval.is_migrating = is_migrating(loader, id).await;
        }
        if has_ended || interval.is_listed_in(interval.after(interval.grace(vm, grace))) {
            interval.neighbours = Neighbours::load(loader, vm, owner, &cluster, span.from).await;
        }
        interval
    }

    /// The period that the user set, else the one that this sort of VM needs, else the rule's own.
    pub fn grace(&self, vm: &LinkedVm, grace: &Grace) -> Duration {
        grace.configured_for(&vm.life.at(self.span.from).tags).or(self.usual_grace).unwrap_or(grace.default)
    }

    /// The part of it after a grace period.
    pub fn after(&self, grace: Duration) -> Span {
        self.span.starting(self.since + grace)
    }

    /// That of the owner claim which let go of the VM last.
    pub fn last_ownership<'a>(&self, vm: &'a LinkedVm) -> Option<&'a Binding> {
        last_ownership(vm, self.span.from)
    }

    /// When something that can vouch for the VM was first read.
    pub fn covered_from(&self) -> Option<Time> {
        let retired_at = self.retirement.as_ref().map(|(retirement, _)| retirement.at);
        let unlisted_at = self.unlistings.first().map(|unlisting| unlisting.end.at);
        let mut first = retired_at.into_iter().chain(unlisted_at).min();
        for ClaimListings { listings, .. } in &self.claim_listings {
            let earlier = Span::ALWAYS.before(first.into_iter().fold(self.span.until, Time::min));
            first = listings.first_time(earlier).map(|listing| listing.at).or(first);
        }
        first
    }

    fn is_listed_in(&self, span: Span) -> bool {
        self.claim_listings.iter().any(|own| own.listings.first_time(span.intersect(own.authority.span)).is_some())
    }
}

async fn claim_listings(
    loader: &Loader,
    vm: &LinkedVm,
    owner: Owner,
    cluster: &Cluster,
    since: Time,
) -> Vec<ClaimListings> {
    let Some(kind) = owner.claims else { return Vec::new() };
    let mut all = Vec::new();
    for mut authority in authoritative_scopes(loader, cluster, kind, &vm.life).await {
        if is_known_only_by_a_node_elsewhere(vm, &authority.scope, since) {
            authority.risk.get_or_insert(NamesakeRisk::Untagged);
        }
        for listings in loader.all_listings(Series::not_cut_short(&authority.scope, kind.listed_as).into()).await {
            all.push(ClaimListings { authority: authority.clone(), listings });
        }
    }
    all
}

/// Whether all that ties it to the scope is the cluster's name, on a Node that was read in another.
fn is_known_only_by_a_node_elsewhere(vm: &LinkedVm, scope: &Scope, at: Time) -> bool {
    let is_node_elsewhere = |binding: &Binding| binding.claim.is_node() && !binding.claim.scopes().contains(scope);
    let names_its_cluster = |binding: &Binding| binding.claim.meaning().cluster.is_some();
    vm.life.tagged_origin().is_none()
        && vm.bindings_by(at).all(is_node_elsewhere)
        && vm.bindings_by(at).any(names_its_cluster)
}
