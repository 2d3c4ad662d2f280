//! A claim's clusters, and its end, which may be theirs.

use std::collections::BTreeSet;

use futures::future::join_all;
use model::{Span, Subject, Time};

use super::cluster::Cluster;
use super::cluster_list::{ClusterLists, cluster_name};
use super::lives::stated_lives;
use super::retirement::Retirement;
use super::scopes::{clusters_of_scope, names_of_scope};
use crate::fold::{ClaimHistory, End};
use crate::index::Link;
use crate::load::Loader;

/// The cluster that it names, under each name that tags have for it; else those that its scopes have turned out to be.
pub async fn claim_clusters(loader: &Loader, claim: &ClaimHistory) -> Vec<Cluster> {
    let mut ids = BTreeSet::new();
    if let Some(named) = &claim.meaning().cluster {
        ids.insert(named.clone());
        ids.extend(Cluster::load(loader, named).await.tagged_as(claim.scopes()));
    } else {
        for scope in claim.scopes() {
            ids.extend(clusters_of_scope(loader, scope).await);
        }
    }
    join_all(ids.iter().map(|id| Cluster::load(loader, id))).await
}

/// The name to show for its cluster when its VM gives none.
pub async fn claim_cluster_name(loader: &Loader, claim: &ClaimHistory) -> Option<String> {
    let meaning = claim.meaning();
    if let Some(cluster) = &meaning.cluster {
        return Some(cluster_name(loader, cluster, meaning.cluster_name.as_deref()).await);
    }
    if claim.is_declarative() {
        return None;
    }
    let mut names = BTreeSet::new();
    if meaning.cluster_name.is_none() {
        for scope in claim.scopes() {
            names.extend(names_of_scope(loader, scope).await);
        }
    }
    if names.len() == 1 { names.pop_first() } else { claim.cluster_label().map(String::from) }
}

pub async fn claim_end(loader: &Loader, claim: &ClaimHistory, own: Option<End>, clusters: &[Cluster]) -> Option<End> {
    let ends = [own, by_retirement(loader, claim, clusters).await, by_unlisting(loader, claim, clusters).await];
    End::earliest(ends.into_iter().flatten())
}

async fn by_retirement(loader: &Loader, claim: &ClaimHistory, clusters: &[Cluster]) -> Option<End> {
    let mut retirements: Vec<Retirement> =
        clusters.iter().flat_map(|cluster| cluster.ends_in(claim.scopes())).collect();
    for scope in claim.scopes() {
        for retirement in Retirement::load_all(loader, Subject::Scope(scope.clone())).await {
            retirements.extend(retirement.postponed_until(retirement.postponed_by(claim)));
        }
    }
    retirements.retain(|retirement| claim.predates(retirement.stated_at()));
    End::earliest(retirements.iter().map(Retirement::end))
}

/// It ends when its cluster's controller no longer lists that, since nobody can read it again.
async fn by_unlisting(loader: &Loader, claim: &ClaimHistory, clusters: &[Cluster]) -> Option<End> {
    if !claim.is_owner() || claim.meaning().cluster_name.is_none() {
        return None;
    }
    let lists = join_all(clusters.iter().map(|cluster| ClusterLists::load(loader, cluster))).await;
    let of_all = End::of_all(lists.iter().map(|lists| lists.dropped(claim.born, || claim.last_seen(Time::MAX))));
    if lists.len() == 1 {
        return of_all;
    }
    // Of several clusters that have had one name, it was of the one that it did not outlast.
    let of_each = lists.iter().filter_map(|lists| lists.dropped(Time::MIN, || None));
    let not_outlasted = of_each.filter(|end| claim.predates(end.at) && claim.seen(Span::onward(end.at)).is_none());
    End::earliest(of_all.into_iter().chain(not_outlasted))
}

/// A record with no id of its own comes back under its old key when its cluster is made again. Then it has no end, but
/// its hold on the old cluster's VM has.
pub async fn end_links_with_their_clusters(loader: &Loader, claim: &ClaimHistory, links: &mut [Link]) {
    if !claim.is_owner() || claim.meaning().cluster_name.is_none() {
        return;
    }
    for link in links.iter_mut().filter(|link| link.span.until < Time::MAX) {
        let life = stated_lives(loader, &link.vm).await.into_iter().nth(link.life);
        let Some(cluster) = life.as_ref().and_then(|life| life.tagged_origin()?.cluster.as_ref()) else { continue };
        let lists = ClusterLists::load(loader, &Cluster::load(loader, cluster).await).await;
        if let Some(end) = lists.dropped(claim.born, || claim.last_seen(link.span.until)) {
            link.span = link.span.before(end.at);
        }
    }
}
