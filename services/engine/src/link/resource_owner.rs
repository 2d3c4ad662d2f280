//! Whose an unused resource is, and all that could show that this owner has let go of it.

use model::check::NamesakeRisk;
use model::classify::{ClaimKind, Reclaim};
use model::listing::Series;
use model::{At, ClusterId, ClusterSummary, Intervals, ResourceKind, Span, Subject, Time, VmId};

use super::attached_vm::lives_near;
use super::claim::Claim;
use super::cluster::Cluster;
use super::cluster_list::{ClusterLists, is_migrating};
use super::holdings::Holdings;
use super::linked_resource::LinkedResource;
use super::retirement::Retirement;
use super::scopes::{AuthoritativeScope, scopes_speaking_for};
use crate::fold::{End, Life, Listings, ResourceLife};
use crate::load::Loader;

pub enum ResourceOwner {
    Vm(Box<OwningVm>),
    Cluster(Box<OwningCluster>),
}

pub struct OwningVm {
    pub life: Life,
    pub was_to_go_with_it: bool,
}

pub struct OwningCluster {
    pub summary: ClusterSummary,
    /// Its stated end, and its absence from its controller's list.
    pub ends: Vec<OwnerEnd>,
    /// What it calls the claims that would hold the resource.
    pub claim_kind: Option<String>,
    pub claim_listings: Vec<ResourceClaimListings>,
}

pub struct OwnerEnd {
    pub end: End,
    pub risk: Option<NamesakeRisk>,
    pub may_have_moved: bool,
}

/// A series of listings that would show a claim on the resource.
pub struct ResourceClaimListings {
    pub authority: AuthoritativeScope,
    pub listings: Listings,
    /// When the scope's listings hold an alive VM of the cluster.
    pub own: Intervals,
    /// Those that hold that VM, where these do not themselves.
    pub nodes: Option<Listings>,
}

/// It tells the spans with different owners apart, before anything is loaded for them.
#[derive(PartialEq)]
pub(super) enum OwnerName {
    TaggedVm(VmId),
    /// Its position among the resource's attachments.
    AttachedVm(usize),
    TaggedCluster(ClusterId, Option<ClaimKind>),
    /// The position of that cluster's claim among the resource's holds.
    ClusterOfClaim(usize),
}

impl LinkedResource {
    /// `None` for a resource that names no owner, or that is meant to outlive the one that it had.
    pub(super) fn owner_name(&self, at: impl At) -> Option<OwnerName> {
        let origin = &self.life.at(at).origin;
        if let Some(hold) = self.last_hold(at) {
            // A Service can be given a user's own address or load balancer, which no controller deletes.
            let is_the_claims = self.life.kind() == ResourceKind::Disk || origin.made_by.is_some();
            let is_retained = hold.last_version().reclaim() == Some(Reclaim::Retain);
            let position = self.holds.iter().position(|other| std::ptr::eq(other, hold))?;
            return (is_the_claims && !is_retained).then_some(OwnerName::ClusterOfClaim(position));
        }
        if let Some(vm) = &origin.vm {
            return Some(OwnerName::TaggedVm(vm.clone()));
        }
        let attached = self.attachments.iter().rposition(|attached| at.has_reached(attached.span.from));
        let is_its_vms = |&position: &usize| {
            let attached = &self.attachments[position];
            origin.claims.is_none()
                && !origin.outlives_vms
                && (attached.lasted_to_the_end || at.is_within(attached.span))
        };
        let of_cluster = || Some(OwnerName::TaggedCluster(origin.cluster.clone()?, origin.claims));
        attached.filter(is_its_vms).map(OwnerName::AttachedVm).or_else(of_cluster)
    }
}

impl ResourceOwner {
    pub(super) async fn load(loader: &Loader, resource: &LinkedResource, name: &OwnerName) -> Option<Self> {
        let of_vm = |life, was_to_go_with_it| Self::Vm(OwningVm { life, was_to_go_with_it }.into());
        Some(match name {
            OwnerName::TaggedVm(id) => of_vm(lives_near(loader, id, &resource.life).await.pop()?, false),
            OwnerName::AttachedVm(position) => {
                let attached = &resource.attachments[*position];
                of_vm(attached.life.clone(), attached.delete_on_termination == Some(true))
            }
            OwnerName::TaggedCluster(id, kind) => {
                Self::Cluster(OwningCluster::tagged(loader, &resource.life, id, *kind).await.into())
            }
            OwnerName::ClusterOfClaim(position) => Self::Cluster(
                OwningCluster::of_claim(loader, &resource.life, &resource.holds[*position].claim).await.into(),
            ),
        })
    }
}

impl OwningCluster {
    async fn tagged(loader: &Loader, resource: &ResourceLife, id: &ClusterId, kind: Option<ClaimKind>) -> Self {
        let cluster = Cluster::load(loader, id).await;
        let mut owner = Self::new(id, kind.map(|kind| kind.name));
        owner.add_ends(loader, &cluster, resource).await;
        let Some(kind) = kind else { return owner };

        let holdings = Holdings::load(loader, id, &resource.place).await;
        for mut authority in scopes_speaking_for(loader, &cluster, kind, &resource.place, None).await {
            // Only some kinds of resource are in a network.
            authority.risk.take_if(|risk| *risk == NamesakeRisk::UnknownNetwork);
            let own = holdings.intervals(kind, |scope| *scope == authority.scope);
            owner.add_listings(loader, authority, kind.listed_as, own, kind.is_managed_remotely).await;
        }
        owner
    }

    async fn of_claim(loader: &Loader, resource: &ResourceLife, claim: &Claim) -> Self {
        let name = claim.linked.cluster_name.as_deref().unwrap_or_default();
        let (mut owner, hosts) = (Self::new(name, Some(&claim.record().kind)), hosts(loader, resource, claim).await);
        for id in
            claim.linked.clusters.iter().filter(|&id| hosts.is_empty() || hosts.iter().any(|(host, _)| *host == id))
        {
            owner.add_ends(loader, &Cluster::load(loader, id).await, resource).await;
        }
        // A cluster of the same name may have ended before this one began.
        owner
            .ends
            .retain(|ended| claim.predates(ended.end.at) && claim.seen(Span::onward(ended.end.at.next())).is_none());
        if hosts.len() > 1 {
            owner.ends.iter_mut().for_each(|ended| ended.risk = Some(NamesakeRisk::MixedScope));
        }
        let own =
            Intervals::when(Span::ALWAYS, |now| !hosts.is_empty() && hosts.iter().all(|(_, held)| held.contains(now)));
        for scope in claim.scopes() {
            let retirements = Retirement::load_all(loader, Subject::Scope(scope.clone())).await;
            let standing =
                retirements.iter().filter(|end| claim.predates(end.stated_at()) && end.postponed_by(claim).is_none());
            owner.ends.extend(standing.map(|retirement| OwnerEnd {
                end: retirement.end(),
                risk: None,
                may_have_moved: false,
            }));
            let authority = AuthoritativeScope { scope: scope.clone(), span: Span::ALWAYS, risk: None };
            owner.add_listings(loader, authority, &claim.meaning().listed_as, own.clone(), false).await;
        }
        owner
    }

    fn new(name: &str, claim_kind: Option<&str>) -> Self {
        Self {
            summary: ClusterSummary { kind: "Cluster".into(), name: name.into() },
            ends: Vec::new(),
            claim_kind: claim_kind.map(String::from),
            claim_listings: Vec::new(),
        }
    }

    async fn add_ends(&mut self, loader: &Loader, cluster: &Cluster, resource: &ResourceLife) {
        let stated = cluster.end_for_resource(resource).map(|(retirement, risk)| (retirement.end(), risk));
        let unlisted = ClusterLists::load(loader, cluster).await.dropped(resource.born, || None).map(|end| (end, None));
        for (end, risk) in stated.into_iter().chain(unlisted) {
            self.ends.push(OwnerEnd { end, risk, may_have_moved: is_migrating(loader, &cluster.id).await });
        }
    }

    async fn add_listings(
        &mut self,
        loader: &Loader,
        authority: AuthoritativeScope,
        kind: &str,
        own: Intervals,
        is_remote: bool,
    ) {
        let nodes = loader.listings(Series::complete(&authority.scope, ClaimKind::NODE.listed_as)).await;
        for listings in loader.all_listings(Series::not_cut_short(&authority.scope, kind).into()).await {
            let nodes = if is_remote { None } else { Some(nodes.clone()) };
            self.claim_listings.push(ResourceClaimListings {
                authority: authority.clone(),
                listings,
                own: own.clone(),
                nodes,
            });
        }
    }
}

/// The clusters that a claim may be of, each with when the claim's scope has held its VMs.
///
/// A label can come to mean another cluster for a while, so it goes by the VMs that were held when the claim was last seen.
async fn hosts<'a>(loader: &Loader, resource: &ResourceLife, claim: &'a Claim) -> Vec<(&'a ClusterId, Intervals)> {
    let mut all = Vec::new();
    for id in &claim.linked.clusters {
        let holdings = Holdings::load(loader, id, &resource.place).await;
        all.extend(claim.scopes().iter().flat_map(|scope| holdings.by_network(scope)).map(|held| (id, held)));
    }
    let was_held = |(_, held): &(_, Intervals)| claim.last_seen(Time::MAX).is_some_and(|at| held.contains(at));
    if all.iter().any(was_held) {
        all.retain(was_held);
    }
    all
}
