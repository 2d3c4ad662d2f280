//! What an orchestrator's record tells other subjects: its VMs, its cluster, and the indexes that lead back to it.

use crate::fold::{Basis, Claim, Holding, Link, Profile, Site, Vm, Voucher, read_spans};
use crate::vocabulary::{Origin, Pointer, Reuse, Role};
use crate::{Inquiry, Known, Note, Span, Time, Topic};

type Notes = Vec<(Topic, Note)>;
type Held<'a, 'w> = (&'a Link, Vm<'w>);

pub fn notes<'w>(inquiry: &Inquiry<'w>, claim: &Claim<'w>, held: &[Held]) -> Known<Notes> {
    let mut notes: Notes =
        topics(claim, held).into_iter().map(|topic| (topic, Note::Member(claim.id.clone()))).collect();
    for &(link, _) in held {
        notes.push((Topic::Inbox(link.vm.clone()), Note::Held { claim: claim.id.clone(), link: link.clone() }));
    }

    let mut sure = Vec::new();
    for pair @ (link, vm) in held {
        if shows_its_cluster(inquiry, claim, link, vm)? {
            sure.push(Some(pair));
        }
    }
    if sure.is_empty() {
        sure.push(None);
    }
    for held in sure {
        notes.extend(cluster_notes(inquiry, claim, held)?);
    }
    notes.extend(outlived(inquiry, claim)?);
    Ok(notes)
}

/// The indexes in which it is found.
fn topics(claim: &Claim, held: &[Held]) -> Vec<Topic> {
    let (name, reading) = (&claim.record().name, claim.reading());
    let in_scopes = |topic: fn(String) -> Topic| claim.scopes().into_iter().map(|scope| topic(scope.into())).collect();
    let mut topics: Vec<Topic> = match reading.role {
        Role::Owner(_) => vec![Topic::ClaimName(claim.tagged_name().into())],
        Role::Group => vec![Topic::Group(name.clone())],
        Role::Workload { .. } => in_scopes(Topic::Waiting),
        Role::Node if held.is_empty() && reading.vm != Pointer::Foreign => in_scopes(Topic::Unplaced),
        Role::Node | Role::Layer | Role::Cluster { .. } => Vec::new(),
    };
    if claim.is_holder() {
        topics.extend([name, claim.tagged_name()].map(Topic::alias));
    }
    if claim.is_holder() && !held.iter().any(|(_, vm)| vm.is_shown()) {
        topics.extend(hints(claim).into_iter().filter(|hint| !hint.is_empty()).map(Topic::unlinked));
    }
    if claim.is_owner() && claim.end.is_none() && reading.vm == Pointer::Unset && held.is_empty() {
        topics.extend(reading.group.iter().map(|group| Topic::Launching(group.name.clone())));
    }
    topics
}

/// What a claim says of a VM that it cannot be tied to. Where its id is understood, no VM of another id can be that one.
fn hints<'a>(claim: &'a Claim) -> Vec<&'a str> {
    let (record, reading) = (claim.record(), claim.reading());
    if let Pointer::Vm(vm) = &reading.vm {
        return vec![vm.last_part()];
    }
    reading.known_as.iter().chain([&record.name]).map(String::as_str).chain(claim.bare_id()).collect()
}

/// A link by the claim's name could be to a namesake's VM. So could one to a name that was taken since the claim was read.
fn shows_its_cluster(inquiry: &Inquiry, claim: &Claim, link: &Link, vm: &Vm) -> Known<bool> {
    let known_alive = Span::new(vm.born, vm.end.as_ref().map_or(Time::NEVER, |end| end.last_sign.next()));
    let may_have_moved =
        vm.provider.reuse == Reuse::Name && vm.is_shown() && claim.seen(inquiry, known_alive)?.is_none();
    Ok(link.basis != Basis::ClaimName && !may_have_moved)
}

/// Which cluster the claim's scopes are, by its own word or by the tags of a VM that it holds.
fn cluster_notes(inquiry: &Inquiry, claim: &Claim, held: Option<&Held>) -> Known<Notes> {
    let reading = claim.reading();
    let plain = |scope: &str| Voucher {
        scope: scope.into(),
        only: reading.managed_from_afar.then(|| reading.listed_as.clone()),
        stated: false,
        namespace: claim.record().namespace.clone(),
        site: held.map(|(_, vm)| Site::of(&vm.place)),
        service: held.and_then(|(_, vm)| vm.service()).map(String::from),
        is_guess: held.is_some_and(|(link, _)| link.basis == Basis::Likeness),
    };
    let Some((cluster, name)) = cluster_of(claim, held) else { return Ok(Vec::new()) };
    if let Role::Cluster { read_as } = &reading.role {
        return Ok(read_as.iter().flat_map(|scope| vouching(plain(scope), cluster, name)).collect());
    }

    let mut notes = Vec::new();
    for scope in claim.scopes() {
        notes.extend(vouching(Voucher { stated: reading.cluster.is_some(), ..plain(scope) }, cluster, name));
        if let Some(own_name) = reading.cluster.clone().filter(|own_name| own_name != cluster) {
            notes.push((Topic::Cluster(own_name), Note::TaggedAs { scope: scope.into(), cluster: cluster.clone() }));
        }
        if let Some(held) = held {
            notes.extend(holding_notes(inquiry, claim, held, cluster, scope)?);
        }
    }
    Ok(notes)
}

/// The tagged cluster, and its name if the tag is an id.
fn cluster_of<'a>(claim: &'a Claim, held: Option<&'a Held>) -> Option<(&'a String, &'a Option<String>)> {
    let reading = claim.reading();
    // A stale claim can point at an id that has gone to another.
    let agrees = |origin: &&Origin| match (&reading.tagged_as, &origin.claim_name) {
        (Some(own), Some(named)) => own == named,
        (Some(_), None) => origin.cluster_name == reading.cluster_name,
        (None, _) => true,
    };
    let origin = held.and_then(|(_, vm)| vm.tagged_origin()).filter(agrees);
    let tagged = origin.and_then(|origin| Some((origin.cluster.as_ref()?, &origin.cluster_name)));
    let stated = reading.cluster.as_ref().map(|cluster| (cluster, &reading.cluster_name));

    // A cluster that is managed from afar can have one name there, and another in its VMs' tags.
    let is_by_id = held.is_some_and(|(link, _)| link.basis == Basis::Id);
    let may_differ = is_by_id && (reading.managed_from_afar || claim.is_node());
    if may_differ { tagged.or(stated) } else { stated.or(tagged) }
}

/// A scope that only manages a cluster is not that cluster.
fn vouching(voucher: Voucher, cluster: &str, name: &Option<String>) -> impl Iterator<Item = (Topic, Note)> + use<> {
    let identity = Note::Identity { cluster: cluster.into(), name: name.clone() };
    let identity = voucher.only.is_none().then(|| (Topic::Scope(voucher.scope.clone()), identity));
    identity.into_iter().chain([(Topic::Cluster(cluster.into()), Note::Voucher(voucher))])
}

/// When the claim was on a VM of the cluster, and what that VM is like.
fn holding_notes(inquiry: &Inquiry, claim: &Claim, (link, vm): &Held, cluster: &str, scope: &str) -> Known<Notes> {
    let mut notes = Vec::new();
    if claim.reading().tagged_as.is_some() {
        let span = link.span.within(claim.span());
        notes.push((Topic::Tenancy(scope.into()), Note::Tenancy { cluster: cluster.into(), span }));
    }
    if link.basis != Basis::Id || !vm.is_shown() {
        return Ok(notes);
    }
    let alive = link.span.within(Span::new(Time::DAWN, vm.alive().until));
    for span in
        read_spans(inquiry, claim, scope)?.into_iter().map(|span| span.within(alive)).filter(|span| !span.is_empty())
    {
        let (kind, site) = (claim.reading().listed_as.clone(), Site::of(&vm.place));
        notes.push(Holding { cluster: cluster.into(), scope: scope.into(), kind, site, span }.note());
    }
    if let Some(owner) = claim.owner().filter(|_| !claim.reading().is_adoptive) {
        notes.push((Topic::Holdings(cluster.into()), Note::Profile(Profile::of(inquiry, vm, owner))));
    }
    Ok(notes)
}

/// Puts off each stated end of the claim's cluster that the claim has been seen to outlive.
fn outlived<'w>(inquiry: &Inquiry<'w>, claim: &Claim<'w>) -> Known<Notes> {
    let mut notes = Vec::new();
    for cluster in claim.clusters(inquiry)? {
        for retirement in &cluster.retirements {
            if claim.scopes().iter().any(|scope| cluster.concerns(retirement, scope))
                && let Some(until) = retirement.outlived_by(inquiry, claim)?
            {
                let note = Note::Outlived { retirement: retirement.event.id.clone(), until };
                notes.push((Topic::Cluster(cluster.name.clone()), note));
            }
        }
    }
    Ok(notes)
}
