//! What the listings of a cluster have held: when, where, and what those VMs were like.

use std::collections::BTreeMap;

use futures::future::join;
use model::classify::{ClaimKind, Owner};
use model::{ClusterId, Intervals, Observation, Place, Scope, Span};

use crate::entity::ClusterKey;
use crate::fold::{Life, Listings};
use crate::index::{HOLDINGS, Holding, PROFILES, Profile, Traits};
use crate::load::Loader;

/// What a cluster has held in the account, region and network of one VM.
#[derive(Default)]
pub struct Holdings {
    holdings: Vec<Holding>,
    profiles: Vec<Profile>,
}

impl Holdings {
    pub async fn load(loader: &Loader, cluster: &ClusterId, place: &Place) -> Self {
        let key = ClusterKey::of(cluster);
        let (mut holdings, mut profiles) =
            join(loader.entries(&HOLDINGS, &key), loader.entries(&PROFILES, cluster)).await;
        // A VM that only a log has shown has no network, and may be a namesake's.
        let is_placed_as_well = |holding: &Holding| place.network.is_none() || holding.place.network.is_some();
        holdings.retain(|holding| place.may_share_network_with(&holding.place) && is_placed_as_well(holding));
        profiles.retain(|profile| place.may_share_network_with(&profile.place));
        Self { holdings, profiles }
    }

    /// When the listings of the scopes that fit show that they are of this cluster's claims of a kind.
    ///
    /// Nodes show that too, unless those claims may live in another cluster than the Nodes.
    pub fn intervals(&self, kind: ClaimKind, fits: impl Fn(&Scope) -> bool) -> Intervals {
        let counts = |holding: &Holding| !kind.is_managed_remotely || holding.kind == kind.listed_as;
        let holdings = self.holdings.iter().filter(|holding| fits(&holding.scope) && counts(holding));
        holdings.map(|holding| holding.span).collect()
    }

    /// For each network, when the scope's listings have held a VM there. Clusters of one name differ in that.
    pub fn by_network(&self, scope: &Scope) -> Vec<Intervals> {
        let mut networks: BTreeMap<&Option<String>, Intervals> = BTreeMap::new();
        for holding in self.holdings.iter().filter(|holding| holding.scope == *scope) {
            networks.entry(&holding.place.network).or_default().extend([holding.span]);
        }
        if networks.len() > 1 {
            networks.remove(&None);
        }
        networks.into_values().collect()
    }

    /// The first listing of Nodes within the span that is shown to be of this cluster.
    pub fn first_of_own_nodes(&self, listings: &Listings, span: Span) -> Option<Observation> {
        let own = self.intervals(ClaimKind::NODE, |scope| *scope == listings.series().scope);
        listings.first_among(&own.intersect(span))
    }

    pub fn profiles(&self, owner: Owner) -> Vec<&Profile> {
        self.profiles.iter().filter(|profile| profile.controller == owner.controller).collect()
    }
}

/// Makes one of the holdings that touch, and are alike but for their spans.
pub fn join_holdings(holdings: Vec<Holding>) -> Vec<Holding> {
    let mut alike: BTreeMap<Holding, Intervals> = BTreeMap::new();
    for holding in holdings {
        let span = holding.span;
        alike.entry(Holding { span: Span::ALWAYS, ..holding }).or_default().extend([span]);
    }
    let mut joined = Vec::new();
    for (holding, intervals) in alike {
        joined.extend(intervals.spans().map(|span| Holding { span, ..holding.clone() }));
    }
    joined
}

pub fn profile(vm: &Life, owner: Owner) -> Profile {
    let last = vm.last_alive_version();
    let traits = || Traits {
        key_name: last.key_name.as_deref().map(String::from),
        reserved_tags: last.tags.keys().filter(|key| (vm.traits.is_uncopied_tag)(key)).map(String::from).collect(),
    };
    Profile {
        controller: owner.controller.into(),
        place: vm.place.clone(),
        launcher: vm.launcher_name(),
        has_own_agent: vm.was_launched_by(owner),
        listed: vm.was_listed().then(traits),
    }
}
