//! Whose listings can speak for a tagged cluster, given that two clusters can share a name.

use std::collections::BTreeSet;

use model::check::NamesakeRisk;
use model::classify::ClaimKind;
use model::{ClusterId, Intervals, Place, Scope, Span, Subject, Time};

use super::cluster::{Cluster, network_risk};
use super::cluster_list::{ClusterLists, cluster_name};
use super::retirement::Retirement;
use crate::fold::Life;
use crate::index::{SCOPE_IDENTITIES, ScopeBinding, TENANCIES};
use crate::load::Loader;

/// A scope whose listings within the span speak for a VM's cluster.
#[derive(Clone)]
pub struct AuthoritativeScope {
    pub scope: Scope,
    pub span: Span,
    pub risk: Option<NamesakeRisk>,
}

/// The tagged clusters that a scope has turned out to be. It should be one.
pub async fn clusters_of_scope(loader: &Loader, scope: &Scope) -> BTreeSet<ClusterId> {
    loader.entries(&SCOPE_IDENTITIES, scope).await.into_iter().map(|identity| identity.cluster).collect()
}

/// What to call those clusters.
pub async fn names_of_scope(loader: &Loader, scope: &Scope) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for identity in loader.entries(&SCOPE_IDENTITIES, scope).await {
        names.insert(cluster_name(loader, &identity.cluster, identity.name.as_deref()).await);
    }
    names
}

/// The scopes whose listings of `kind` would show the claims on this VM.
pub async fn authoritative_scopes(
    loader: &Loader,
    cluster: &Cluster,
    kind: ClaimKind,
    vm: &Life,
) -> Vec<AuthoritativeScope> {
    let namespace = vm.tagged_origin().and_then(|origin| origin.namespace.as_ref());
    scopes_speaking_for(loader, cluster, kind, &vm.place, namespace).await
}

/// The same, for anything in this place whose tags may name a namespace.
pub async fn scopes_speaking_for(
    loader: &Loader,
    cluster: &Cluster,
    kind: ClaimKind,
    place: &Place,
    namespace: Option<&String>,
) -> Vec<AuthoritativeScope> {
    let only_kind = kind.is_managed_remotely.then_some(kind.listed_as);
    let mut found = Vec::new();
    for scope in cluster.scopes() {
        let (bindings, places) = (cluster.bindings_in(&scope), cluster.places(&scope));
        if !bindings.iter().any(|binding| binding.only_kind.as_deref() == only_kind) || place.is_outside(&places) {
            continue;
        }
        let mut risk = namesake_risk(&bindings, &places, kind, place, namespace);
        let is_stated = bindings.iter().any(|binding| binding.is_stated);
        if !is_stated && clusters_of_scope(loader, &scope).await.len() > 1 {
            let tenancy = sole_tenancy(loader, &cluster.id, &scope).await;
            found.extend(tenancy.spans().map(|span| AuthoritativeScope { scope: scope.clone(), span, risk }));
            risk = risk.or(Some(NamesakeRisk::MixedScope));
        }
        found.push(AuthoritativeScope { scope, span: Span::ALWAYS, risk });
    }
    // Where the VM's own cluster is read, a namesake has nothing to add.
    let trusted: BTreeSet<Scope> = found.iter().filter(|own| own.risk.is_none()).map(|own| own.scope.clone()).collect();
    found.retain(|candidate| trusted.is_empty() || trusted.contains(&candidate.scope));
    found
}

fn namesake_risk(
    bindings: &[&ScopeBinding],
    places: &[Place],
    kind: ClaimKind,
    place: &Place,
    namespace: Option<&String>,
) -> Option<NamesakeRisk> {
    let is_in_another_namespace = kind.is_managed_remotely
        && namespace.is_some()
        && bindings.iter().all(|binding| binding.namespace.as_ref() != namespace);
    let is_place_unknown = match places {
        [] => kind.is_managed_remotely,
        places => places.iter().all(Place::is_unknown) && !place.is_unknown(),
    };
    let is_place_guessed = bindings.iter().all(|binding| binding.is_guess);
    network_risk(place, places)
        .or(is_in_another_namespace.then_some(NamesakeRisk::OtherNamespace))
        .or((is_place_unknown || is_place_guessed).then_some(NamesakeRisk::UnknownPlace))
}

/// When the scope's claims were on this cluster's VMs and no other's, as after it was made again under an old name.
async fn sole_tenancy(loader: &Loader, cluster: &ClusterId, scope: &Scope) -> Intervals {
    let (mut own, mut others) = (Intervals::default(), Intervals::default());
    for tenancy in loader.entries(&TENANCIES, scope).await {
        let side = if tenancy.cluster == *cluster { &mut own } else { &mut others };
        side.extend([tenancy.span]);
    }
    own.spans().flat_map(|span| others.gaps_in(span)).collect()
}

/// Whether the scope's cluster had ended by `at`, and has not been read since.
pub async fn is_retired(loader: &Loader, scope: &Scope, last_read: Time, at: Time) -> bool {
    let mut ends = Retirement::load_all(loader, Subject::Scope(scope.clone())).await;
    let mut are_unlisted = Vec::new();
    for id in clusters_of_scope(loader, scope).await {
        let cluster = Cluster::load(loader, &id).await;
        ends.extend(cluster.ends_in(&[scope.clone()].into()));
        let dropped = ClusterLists::load(loader, &cluster).await.dropped(last_read, || None);
        are_unlisted.push(dropped.is_some_and(|end| end.at <= at));
    }
    let is_unlisted = !are_unlisted.is_empty() && !are_unlisted.contains(&false);
    is_unlisted || ends.iter().any(|end| end.at <= at && last_read <= end.readable_until())
}
