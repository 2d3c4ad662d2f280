//! A tagged cluster: where it has been read, where its VMs are, and whether its end has been stated.

use std::collections::{BTreeMap, BTreeSet};

use futures::FutureExt;
use futures::future::{BoxFuture, join};
use model::check::NamesakeRisk;
use model::{ClusterId, Place, Scope, Subject, Time};

use super::retirement::Retirement;
use crate::fold::{Life, ResourceLife};
use crate::index::{CLUSTER_FACTS, ClusterFact, ScopeBinding};
use crate::load::Loader;

pub struct Cluster {
    pub id: ClusterId,
    /// Each statement of its end, withdrawn or not.
    pub retirements: Vec<Retirement>,
    /// The scopes whose lists of clusters should have it.
    pub controller_scopes: BTreeSet<Scope>,
    bindings: Vec<ScopeBinding>,
    /// Until when each retirement is put off, by its event's id.
    postponements: BTreeMap<String, Time>,
    /// By scope, the names that its VMs' tags have in place of this one.
    other_tags: Vec<(Scope, ClusterId)>,
}

impl Cluster {
    pub fn load<'a>(loader: &'a Loader, id: &'a ClusterId) -> BoxFuture<'a, Self> {
        let retirements = Retirement::load_all(loader, Subject::Cluster(id.clone()));
        let loading = join(loader.entries(&CLUSTER_FACTS, id), retirements);
        loading.map(|(facts, retirements)| Self::new(id, facts, retirements)).boxed()
    }

    fn new(id: &ClusterId, facts: Vec<ClusterFact>, retirements: Vec<Retirement>) -> Self {
        let mut cluster = Self {
            id: id.clone(),
            retirements,
            controller_scopes: BTreeSet::new(),
            bindings: Vec::new(),
            postponements: BTreeMap::new(),
            other_tags: Vec::new(),
        };
        for fact in facts {
            match fact {
                ClusterFact::ReadIn(binding) => cluster.bindings.push(binding),
                ClusterFact::ListedIn(scope) => cluster.controller_scopes.extend([scope]),
                ClusterFact::TaggedAs { scope, cluster: tag } => cluster.other_tags.push((scope, tag)),
                // The facts are in order, so the latest time stays.
                ClusterFact::EndPostponed { retirement, until } => cluster.postponements.extend([(retirement, until)]),
            }
        }
        cluster
    }

    /// What tags call the cluster that has this name in these scopes, if that is something else.
    pub fn tagged_as(&self, scopes: &BTreeSet<Scope>) -> Vec<ClusterId> {
        self.other_tags.iter().filter(|(scope, _)| scopes.contains(scope)).map(|(_, tag)| tag.clone()).collect()
    }

    pub fn scopes(&self) -> BTreeSet<Scope> {
        self.bindings.iter().map(|binding| binding.scope.clone()).collect()
    }

    pub fn bindings_in(&self, scope: &Scope) -> Vec<&ScopeBinding> {
        self.bindings.iter().filter(|binding| binding.scope == *scope).collect()
    }

    /// The places of the VMs that it holds, by the listings of one scope. Guesses count only if there is nothing else.
    pub fn places(&self, scope: &Scope) -> Vec<Place> {
        let mut placed = self.bindings_in(scope);
        placed.retain(|binding| binding.place.is_some());
        if placed.iter().any(|binding| !binding.is_guess) {
            placed.retain(|binding| !binding.is_guess);
        }
        placed.into_iter().filter_map(|binding| binding.place.clone()).collect()
    }

    /// Whether a stated end is of the cluster that this scope reads, and not of a namesake.
    pub fn is_ended_by(&self, retirement: &Retirement, scope: &Scope) -> bool {
        let mut placed = self.bindings_in(scope);
        placed.retain(|binding| binding.place.is_some());
        let is_run_by =
            |service| placed.is_empty() || placed.iter().any(|binding| binding.service.as_deref() == Some(service));
        retirement.service.is_none_or(is_run_by) && !retirement.place().is_outside(&self.places(scope))
    }

    /// The stated ends that apply to a claim in these scopes.
    pub fn ends_in(&self, scopes: &BTreeSet<Scope>) -> Vec<Retirement> {
        let applies = |end: &Retirement| scopes.is_empty() || scopes.iter().any(|scope| self.is_ended_by(end, scope));
        self.standing_retirements().filter(applies).collect()
    }

    /// The first stated end that vouches for a VM.
    pub fn end_for(&self, vm: &Life) -> Option<(Retirement, Option<NamesakeRisk>)> {
        let retirement = self.standing_retirements().find(|retirement| {
            let is_its_service = retirement.service.is_none_or(|service| vm.service() == Some(service));
            is_its_service && retirement.stated_at() > vm.born && !vm.place.is_outside(&[retirement.place()])
        })?;
        let ended_scopes = self.scopes().into_iter().filter(|scope| self.is_ended_by(&retirement, scope));
        let places: Vec<Place> = ended_scopes.flat_map(|scope| self.places(&scope)).collect();
        (!vm.place.is_outside(&places)).then(|| (retirement, network_risk(&vm.place, &places)))
    }

    /// The stated end that best vouches for a resource. Unlike a VM, that has no tag of a managed service.
    pub fn end_for_resource(&self, resource: &ResourceLife) -> Option<(Retirement, Option<NamesakeRisk>)> {
        let mut ends = Vec::new();
        for retirement in self.standing_retirements() {
            let ended_scopes =
                Vec::from_iter(self.scopes().into_iter().filter(|scope| self.is_ended_by(&retirement, scope)));
            let places: Vec<Place> = ended_scopes.iter().flat_map(|scope| self.places(scope)).collect();
            let is_of_another = resource.created_at >= Some(retirement.stated_at())
                || resource.place.is_outside(&[retirement.place()])
                || resource.place.is_outside(&places);
            let survives_nearby = |scope: &Scope| {
                !ended_scopes.contains(scope)
                    && self.places(scope).iter().any(|place| place.may_share_network_with(&resource.place))
            };
            if is_of_another || self.scopes().iter().any(survives_nearby) {
                continue;
            }
            let risk = if retirement.service.is_some() && places.is_empty() {
                Some(NamesakeRisk::UnknownService)
            } else {
                resource.place.is_in_another_network(&places).then_some(NamesakeRisk::OtherNetwork)
            };
            ends.push((retirement, risk));
        }
        ends.into_iter().min_by_key(|(_, risk)| risk.is_some())
    }

    fn standing_retirements(&self) -> impl Iterator<Item = Retirement> {
        let until = |retirement: &Retirement| self.postponements.get(&retirement.event.id).copied();
        self.retirements.iter().filter_map(move |retirement| retirement.postponed_until(until(retirement)))
    }
}

/// Why a VM in this place may not be of the cluster whose VMs are in those.
pub fn network_risk(place: &Place, cluster_places: &[Place]) -> Option<NamesakeRisk> {
    if place.is_in_another_network(cluster_places) {
        Some(NamesakeRisk::OtherNetwork)
    } else if place.network.is_none() && cluster_places.iter().any(|other| other.network.is_some()) {
        Some(NamesakeRisk::UnknownNetwork)
    } else {
        None
    }
}
