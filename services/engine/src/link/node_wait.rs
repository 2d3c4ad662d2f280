//! A span in which a VM is meant to be a Node and is none, with the listings that could show it.

use std::time::Duration;

use model::check::NamesakeRisk;
use model::classify::ClaimKind;
use model::listing::Series;
use model::{At, ClaimSummary, ClusterId, Grace, Observation, Scope, Span, Time, segments};

use super::claim::Claim;
use super::cluster::Cluster;
use super::holdings::Holdings;
use super::linked_vm::{Binding, LinkedVm};
use super::scopes::{AuthoritativeScope, authoritative_scopes};
use crate::fold::Listings;
use crate::index::UNPLACED_NODES;
use crate::load::Loader;

const BARE_METAL_GRACE: Duration = Duration::from_hours(1);

pub struct NodeWait {
    pub span: Span,
    /// The VM's launch or its Node's end; or else its last restart.
    pub since: Time,
    /// The Node that it had.
    pub former_node: Option<ClaimSummary>,
    /// How long it takes this sort of VM, if that is longer than usual.
    usual_grace: Option<Duration>,
    listings: Vec<(AuthoritativeScope, Listings)>,
    /// `None` where the scopes are those of the VM's own claim, which need nothing more to show that they are its cluster.
    holdings: Option<Holdings>,
    /// The Nodes that were on no known VM at one of the absences.
    unplaced: Vec<Claim>,
}

/// A complete listing of a cluster's Nodes that has none on the VM.
pub struct NodeAbsence {
    pub observation: Observation,
    pub risk: Option<NamesakeRisk>,
    /// It is shown to be of the VM's own cluster.
    pub is_own: bool,
    scope: Scope,
}

impl LinkedVm {
    /// The owner claim that wants it to be a Node.
    pub fn node_owner(&self, at: impl At) -> Option<&Claim> {
        let mut claims = self.bindings_at(at).map(|binding| &binding.claim);
        claims.find(|claim| claim.owner().is_some_and(|owner| owner.makes_nodes))
    }

    fn is_meant_to_join(&self, at: impl At) -> bool {
        let version = self.life.at(at);
        let is_in_node_group =
            self.is_held_by_group(at) && version.origin.cluster.is_some() && !version.origin.is_bastion;
        !version.is_idle() && !version.origin.is_leaving && (is_in_node_group || self.node_owner(at).is_some())
    }

    /// Whether only a cluster's name ties it to the scope. Its former Node does not, since a context can be switched.
    fn is_tied_by_name_alone(&self, scope: &Scope, at: Time) -> bool {
        self.life.tagged_origin().is_none() && self.node_owner(at).is_none_or(|claim| !claim.scopes().contains(scope))
    }

    /// When a Node was first on it, or its owner first named one.
    pub fn joined_at(&self) -> Option<Time> {
        let first_with_node = |Binding { claim, span, .. }: &Binding| {
            let mut times = [span.from].into_iter().chain(claim.versions.times().filter(|&at| span.contains(at)));
            times.find(|&at| claim.is_node() || claim.at(at).node_name().is_some())
        };
        self.bindings.iter().filter_map(first_with_node).min()
    }
}

impl NodeWait {
    /// Those from before it first had a Node.
    pub async fn for_first_node(loader: &Loader, vm: &LinkedVm, grace: &Grace) -> Vec<Self> {
        let life = &vm.life;
        let before_joining = life.alive().before(vm.joined_at().unwrap_or(Time::MAX));
        let is_bare_metal = (life.traits.is_bare_metal)(life.versions.last().instance_type.as_deref());
        // A life that has replaced another begins only when that is found out.
        let started_at = life.launched_at.into_iter().fold(life.born, Time::min);
        let waits = segments(before_joining, |now| {
            vm.is_meant_to_join(now).then(|| (life.at(now).restarted_at.unwrap_or(started_at), vm.cluster(now)))
        });
        let mut all = Vec::new();
        for (span, (since, cluster)) in waits {
            let wait = Self { usual_grace: is_bare_metal.then_some(BARE_METAL_GRACE), ..Self::new(span, since) };
            all.push(wait.loaded(loader, vm, cluster, grace).await);
        }
        all
    }

    /// Those in which it has lost its Node, and nothing is deleting it.
    pub async fn for_lost_node(loader: &Loader, vm: &LinkedVm, grace: &Grace) -> Vec<Self> {
        let Some(joined_at) = vm.joined_at() else { return Vec::new() };
        let waits = segments(vm.life.alive().starting(joined_at), |now| {
            let is_node_or_leaving =
                |binding: &Binding| binding.claim.is_node() || binding.claim.at(now).leaving_since().is_some();
            if vm.bindings_at(now).any(is_node_or_leaving) || !vm.is_meant_to_join(now) {
                return None;
            }
            let node =
                vm.bindings_by(now).filter(|binding| binding.claim.is_node()).max_by_key(|binding| binding.span.until);
            let lost_at = node.map_or(joined_at, |node| node.span.until);
            let since = vm.life.at(now).restarted_at.into_iter().fold(lost_at, Time::max);
            Some((since, vm.cluster(now), node.map(|node| node.claim.summary())))
        });
        let mut all = Vec::new();
        for (span, (since, cluster, former_node)) in waits {
            all.push(Self { former_node, ..Self::new(span, since) }.loaded(loader, vm, cluster, grace).await);
        }
        all
    }

    fn new(span: Span, since: Time) -> Self {
        Self {
            span,
            since,
            former_node: None,
            usual_grace: None,
            listings: Vec::new(),
            holdings: None,
            unplaced: Vec::new(),
        }
    }

    async fn loaded(mut self, loader: &Loader, vm: &LinkedVm, cluster: Option<&ClusterId>, grace: &Grace) -> Self {
        self.load_listings(loader, vm, cluster, grace).await;
        self.load_unplaced(loader, vm, grace).await;
        self
    }

    async fn load_listings(&mut self, loader: &Loader, vm: &LinkedVm, cluster: Option<&ClusterId>, grace: &Grace) {
        let owner = vm.node_owner(self.span.from).filter(|claim| !claim.meaning().is_managed_remotely);
        let own = |scope: &Scope| AuthoritativeScope { scope: scope.clone(), span: Span::ALWAYS, risk: None };
        let mut scopes: Vec<AuthoritativeScope> = owner.iter().flat_map(|claim| claim.scopes()).map(own).collect();
        let cluster = if scopes.is_empty() { cluster } else { None };
        if let Some(id) = cluster {
            scopes = authoritative_scopes(loader, &Cluster::load(loader, id).await, ClaimKind::NODE, &vm.life).await;
        }
        for mut authority in scopes {
            if vm.is_tied_by_name_alone(&authority.scope, self.span.from) {
                authority.risk.get_or_insert(NamesakeRisk::Untagged);
            }
            let listings = loader.listings(Series::complete(&authority.scope, ClaimKind::NODE.listed_as)).await;
            self.listings.push((authority, listings));
        }
        if let Some(id) = cluster
            && !self.absences(vm, grace).is_empty()
        {
            self.holdings = Some(Holdings::load(loader, id, &vm.life.place).await);
        }
    }

    async fn load_unplaced(&mut self, loader: &Loader, vm: &LinkedVm, grace: &Grace) {
        for absence in self.absences(vm, grace) {
            let nodes =
                loader.entries_within(&UNPLACED_NODES, &absence.scope, Span::instant(absence.observation.at)).await;
            self.unplaced.extend(Claim::load_all(loader, nodes.into_iter().map(|node| node.claim).collect()).await);
        }
    }

    /// The first listing of each scope after the grace period, and the first that is shown to be of this cluster; in order.
    pub fn absences(&self, vm: &LinkedVm, grace: &Grace) -> Vec<NodeAbsence> {
        let usual = self.usual_grace.unwrap_or(grace.default);
        let due =
            self.span.starting(self.since + grace.configured_for(&vm.life.at(self.span.from).tags).unwrap_or(usual));

        let mut absences = Vec::new();
        for (authority, listings) in &self.listings {
            let due = due.intersect(authority.span);
            let Some(first) = listings.first(due) else { continue };
            let own = match &self.holdings {
                Some(holdings) => holdings.first_of_own_nodes(listings, due),
                None => Some(first.clone()),
            };
            let absence = |observation, is_own| NodeAbsence {
                observation,
                is_own,
                risk: authority.risk,
                scope: authority.scope.clone(),
            };
            if own.as_ref() != Some(&first) {
                absences.push(absence(first, false));
            }
            absences.extend(own.map(|own| absence(own, true)));
        }
        absences.sort_by(|one, other| one.observation.cmp(&other.observation));
        absences
    }

    /// A Node of that listing whose VM is unknown, and that could be on this one.
    pub fn unplaced_node(&self, vm: &LinkedVm, absence: &NodeAbsence) -> Option<&Claim> {
        let at = absence.observation.at;
        let own = &vm.life.at(at).addresses;
        self.unplaced.iter().find(|node| {
            let addresses = &node.record().addresses;
            let may_share_address =
                own.is_empty() || addresses.is_empty() || addresses.iter().any(|address| own.contains(address));
            let is_listed = node.scopes().contains(&absence.scope) && node.span().contains(at);
            is_listed && node.born >= vm.life.born && may_share_address
        })
    }
}
