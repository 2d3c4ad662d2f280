//! Some controllers list their clusters. Such a list names a cluster that tags know only by an id, and tells when it is gone.

use std::collections::BTreeSet;

use model::listing::{CLUSTERS, Series};
use model::{ClaimId, ClusterId, Scope, Time, event};
use proto::Resource;

use super::cluster::Cluster;
use crate::fold::{End, Life, Listings, Presence};
use crate::load::Loader;

/// The complete lists that should have one cluster.
pub struct ClusterLists {
    entry: ListEntry,
    listings: Vec<Listings>,
}

/// A series of a controller's lists, and the listing from which it lacks a cluster.
pub struct Unlisting {
    pub listings: Listings,
    pub end: End,
}

/// What the lists have said of one cluster.
struct ListEntry(Presence);

impl ListEntry {
    async fn load(loader: &Loader, cluster: &ClusterId) -> Self {
        Self(loader.presence(ClaimId::of_cluster(cluster).into()).await)
    }

    fn last_record(&self) -> Option<&Resource> {
        self.0.last_sighting().and_then(|(sighting, _)| event::resource(sighting))
    }

    /// The scopes that must all have dropped the cluster before it is gone: those that its VMs' tags name, else all that
    /// have listed it. So must the last to have begun listing it, since it may have moved there.
    fn controllers(&self, named: BTreeSet<Scope>) -> BTreeSet<Scope> {
        let mut scopes = if named.is_empty() { self.0.scopes.clone() } else { named };
        scopes.extend(self.0.last_sighting().map(|(_, scope)| scope.clone()));
        scopes
    }
}

impl ClusterLists {
    pub async fn load(loader: &Loader, cluster: &Cluster) -> Self {
        let entry = ListEntry::load(loader, &cluster.id).await;
        let scopes = entry.controllers(cluster.controller_scopes.clone());
        let series = scopes.iter().map(|scope| Series::complete(scope, CLUSTERS)).collect();
        Self { entry, listings: loader.all_listings(series).await }
    }

    /// When every one of them lacked it, although it existed at `born`, and after its last sign.
    pub fn dropped(&self, born: Time, other_sign: impl Fn() -> Option<Time>) -> Option<End> {
        End::of_all(self.listings.iter().map(|listings| self.entry.0.missed_in(listings, born, &other_sign)))
    }
}

/// Those of the last controller to have had a VM's cluster, in order of time.
pub async fn unlistings(loader: &Loader, cluster: &ClusterId, vm: &Life) -> Vec<Unlisting> {
    let entry = ListEntry::load(loader, cluster).await;
    // A cluster that has moved to another controller is missing from the old one's list, and its tags say so.
    let named = vm.versions.last().origin.controller_scope.iter().cloned().collect();
    let mut by_controller = Vec::new();
    for scope in entry.controllers(named) {
        let mut own = Vec::new();
        for listings in loader.all_listings(Series::not_cut_short(&scope, CLUSTERS).into()).await {
            if let Some(end) = entry.0.missed_in(&listings, vm.born, || None) {
                own.push(Unlisting { listings, end });
            }
        }
        own.sort_by_key(|unlisting| unlisting.end.at);
        by_controller.push(own);
    }
    let dropped_at = |own: &Vec<Unlisting>| own.first().map_or(Time::MAX, |unlisting| unlisting.end.at);
    by_controller.into_iter().max_by_key(dropped_at).unwrap_or_default()
}

/// Whether it was being moved to another controller when it was last listed.
pub async fn is_migrating(loader: &Loader, cluster: &ClusterId) -> bool {
    ListEntry::load(loader, cluster).await.last_record().is_some_and(|record| record.paused)
}

/// What to call a cluster. A `name` comes only with a cluster that goes by an id, and a list's name is better.
pub async fn cluster_name(loader: &Loader, cluster: &ClusterId, name: Option<&str>) -> String {
    let Some(name) = name else { return cluster.to_string() };
    ListEntry::load(loader, cluster).await.last_record().map_or(name, |record| &record.name).into()
}
