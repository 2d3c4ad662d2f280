//! The three stages that link a claim, and the entries by which it tells its VMs and its cluster of itself.

use model::classify::{Role, VmPointer};
use model::{ClaimId, ClusterId, Scope, Span, Time, known};

use crate::entity::ClusterDay;
use crate::fold::{ClaimHistory, Listings};
use crate::index::{
    self, Alias, Basis, ClaimLink, ClaimLinks, ClusterFact, Holding, IndexEntry, ScopeBinding, ScopeIdentity, Tenancy,
    TimedClaim,
};
use crate::link::{self, Attribution, Claim, HeldVm, attributions, held_vms};
use crate::load::Loader;

pub async fn identify_clusters(loader: &Loader, id: &ClaimId) -> Vec<IndexEntry> {
    let Some(claim) = link::claim_history(loader, id).await else { return Vec::new() };
    let own_end = claim.own_end(&link::complete_listings(loader, &claim).await);
    let held = held_vms(loader, &link::links(loader, &claim, own_end.last_sign, None).await).await;

    let mut entries = Vec::new();
    for attribution in attributions(&claim, &held) {
        if let Role::Cluster { read_as } = &claim.meaning().role {
            entries.extend(read_as.iter().flat_map(|scope| identity(&claim, &attribution, scope, false)));
            continue;
        }
        let named = claim.meaning().cluster.as_ref();
        for scope in claim.scopes() {
            entries.extend(identity(&claim, &attribution, scope, named.is_some()));
            if let Some(own_name) = named.filter(|&own_name| own_name != attribution.cluster) {
                let tagged_as = ClusterFact::TaggedAs { scope: scope.clone(), cluster: attribution.cluster.clone() };
                entries.push(index::CLUSTER_FACTS.entry(own_name, &tagged_as));
            }
        }
    }
    entries
}

/// Says that the scope tells of the cluster; and that it is that cluster, unless it only manages it.
fn identity(claim: &ClaimHistory, attribution: &Attribution, scope: &Scope, is_stated: bool) -> Vec<IndexEntry> {
    let (meaning, Attribution { cluster, name, vm }) = (claim.meaning(), attribution);
    let binding = ScopeBinding {
        scope: scope.clone(),
        only_kind: meaning.is_managed_remotely.then(|| meaning.listed_as.clone()),
        is_stated,
        namespace: known(&claim.record().namespace).map(String::from),
        place: vm.map(|vm| vm.life.place.clone()),
        service: vm.and_then(|vm| vm.life.service()).map(String::from),
        is_guess: vm.is_some_and(|vm| vm.link.basis == Basis::Likeness),
    };
    let mut entries = vec![index::CLUSTER_FACTS.entry(cluster, &ClusterFact::ReadIn(binding))];
    if !meaning.is_managed_remotely {
        let identity = ScopeIdentity { cluster: (*cluster).clone(), name: name.map(String::from) };
        entries.push(index::SCOPE_IDENTITIES.entry(scope, &identity));
    }
    entries
}

pub async fn postpone_retirements(loader: &Loader, id: &ClaimId) -> Vec<IndexEntry> {
    let Some(claim) = link::claim_history(loader, id).await else { return Vec::new() };
    let mut entries = Vec::new();
    for cluster in link::claim_clusters(loader, &claim).await {
        for retirement in &cluster.retirements {
            if claim.scopes().iter().any(|scope| cluster.is_ended_by(retirement, scope))
                && let Some(until) = retirement.postponed_by(&claim)
            {
                let postponed = ClusterFact::EndPostponed { retirement: retirement.event.id.clone(), until };
                entries.push(index::CLUSTER_FACTS.entry(&cluster.id, &postponed));
            }
        }
    }
    entries
}

pub async fn link(loader: &Loader, id: &ClaimId) -> Vec<IndexEntry> {
    let Some(history) = link::claim_history(loader, id).await else { return Vec::new() };
    let listings = link::complete_listings(loader, &history).await;
    let own_end = history.own_end(&listings);
    let clusters = link::claim_clusters(loader, &history).await;
    let cluster_ids: Vec<ClusterId> = clusters.iter().map(|cluster| cluster.id.clone()).collect();
    let mut links = link::links(loader, &history, own_end.last_sign, Some(&cluster_ids)).await;
    link::end_links_with_their_clusters(loader, &history, &mut links).await;
    let linked = ClaimLinks {
        links,
        end: link::claim_end(loader, &history, own_end.end, &clusters).await,
        clusters: cluster_ids,
        cluster_name: link::claim_cluster_name(loader, &history).await,
    };
    let claim = Claim::new(history, linked);
    let held = held_vms(loader, &claim.linked.links).await;

    let mut entries = lookups(&claim, &held);
    entries.push(index::CLAIM_LINKS.entry(id, &claim.linked));
    for HeldVm { link, .. } in &held {
        entries.push(index::CLAIMS_BY_VM.entry(&link.vm, &ClaimLink { claim: id.clone(), link: link.clone() }));
    }
    for Attribution { cluster, vm, .. } in attributions(&claim, &held) {
        let Some(vm) = vm else { continue };
        entries.extend(listings.iter().flat_map(|listings| holdings(&claim, vm, cluster, listings)));
    }
    entries
}

/// The entries by which it is found.
fn lookups(claim: &Claim, held: &[HeldVm]) -> Vec<IndexEntry> {
    let (id, name, meaning) = (&claim.id, &claim.record().name, claim.meaning());
    let timed = TimedClaim { claim: id.clone(), span: claim.span() };
    let scopes = claim.scopes().iter();
    let mut entries = match meaning.role {
        Role::Owner(_) => vec![index::OWNERS_BY_NAME.entry(claim.tagged_name(), id)],
        Role::Group => vec![index::GROUPS_BY_NAME.entry(name, id)],
        Role::Workload { .. } => scopes.map(|scope| index::WAITING_WORKLOADS.entry(scope, &timed)).collect(),
        Role::Node if held.is_empty() && meaning.vm != VmPointer::Foreign => {
            scopes.map(|scope| index::UNPLACED_NODES.entry(scope, &timed)).collect()
        }
        Role::ResourceHolder { .. } => {
            let handles = claim.versions.values().flat_map(|version| version.resource_handles());
            handles.map(|handle| index::RESOURCE_HOLDERS.entry(&Alias::of(handle), id)).collect()
        }
        Role::Node | Role::Layer | Role::Cluster { .. } => Vec::new(),
    };
    if claim.is_holder() {
        entries.extend([name, claim.tagged_name()].map(|alias| index::CLAIMS_BY_ALIAS.entry(&Alias::of(alias), id)));
    }
    if claim.is_holder() && !held.iter().any(|vm| vm.life.is_shown()) {
        entries.extend(vm_hints(claim).into_iter().map(|hint| index::UNLINKED_CLAIMS.entry(&Alias::of(hint), id)));
    }
    if claim.is_owner() && claim.end().is_none() && meaning.vm == VmPointer::Unset && held.is_empty() {
        entries.extend(meaning.group.iter().map(|group| index::LAUNCHING_CLAIMS.entry(&group.name, id)));
    }
    entries
}

/// What a claim says of a VM that it cannot be tied to. Where its id is understood, no VM of another id can be that one.
fn vm_hints(claim: &Claim) -> Vec<&str> {
    if let VmPointer::Id(vm) = &claim.meaning().vm {
        return known(vm.last_part()).into_iter().collect();
    }
    let names = claim.meaning().known_as.iter().chain([&claim.record().name]);
    names.filter_map(|name| known(name)).chain(claim.bare_vm_id()).collect()
}

/// When one scope's listings showed the claim on a VM of the cluster, and what that VM is like.
fn holdings(
    claim: &Claim,
    HeldVm { link, life }: &HeldVm,
    cluster: &ClusterId,
    listings: &Listings,
) -> Vec<IndexEntry> {
    let (scope, meaning) = (&listings.series().scope, claim.meaning());
    let mut entries = Vec::new();
    if meaning.tagged_as.is_some() {
        entries.push(
            index::TENANCIES
                .entry(scope, &Tenancy { cluster: cluster.clone(), span: link.span.intersect(claim.span()) }),
        );
    }
    if link.basis != Basis::Id || !life.is_shown() {
        return entries;
    }
    let known_there =
        Span::new(claim.versions.start(), claim.end().map_or(Time::MAX, |end| end.last_sign.next().min(end.at)));
    // A listing that lacks it, although it was seen again, was of something else.
    let absences = claim.presence.absences(listings, known_there);
    for span in absences.gaps_in(known_there.intersect(link.span).before(life.alive().until)) {
        let holding =
            Holding { scope: scope.clone(), kind: meaning.listed_as.clone(), place: life.place.clone(), span };
        entries.push(index::CLAIM_HOLDINGS.entry(&ClusterDay::of(cluster, span.from), &holding));
    }
    if let Some(owner) = claim.owner()
        && !meaning.is_adoptive
    {
        entries.push(index::PROFILES.entry(cluster, &link::profile(life, owner)));
    }
    entries
}
