//! The rows and notes of an orchestrator's record.

use super::{ClaimSpan, Facets, Outcome, Rows, finding_spans};
use crate::fold::{Basis, Claim, Cluster, Link, Vm, Voucher, links};
use crate::spans::stretches;
use crate::vocabulary::{Origin, Pointer, Reuse, Role};
use crate::wording::known;
use crate::{Inquiry, Known, Note, Span, Subject, Time, Topic, rules, view};

pub fn assess(inquiry: &Inquiry, id: &Subject) -> Known<Outcome> {
    let Some(claim) = Claim::load(inquiry, id)? else { return Ok(Outcome::default()) };
    let links = links(inquiry, &claim)?;
    let mut held: Vec<(&Link, Vm)> = Vec::new();
    for link in &links {
        held.extend(Vm::stated_lives(inquiry, &link.vm)?.into_iter().nth(link.life).map(|vm| (link, vm)));
    }

    let mut sure = Vec::new();
    for pair @ (link, vm) in &held {
        sure.extend(shows_its_cluster(inquiry, &claim, link, vm)?.then_some(pair));
    }

    let mut notes = [claim_notes(&claim, &held), cluster_notes(&claim, &sure)].concat();
    for cluster in claim.clusters(inquiry)? {
        notes.extend(outlived(inquiry, &claim, &cluster)?);
    }
    if !claim.is_holder() {
        return Ok((Rows::default(), notes));
    }

    let cluster = claim.cluster_name(inquiry)?;
    let names_its_cluster = claim.reading().cluster.is_some() || claim.reading().cluster_name.is_some();
    let facets = |at| {
        let vm = held.iter().find(|(link, _)| link.span.contains(at)).map(|(_, vm)| vm);
        let origin = vm.map(|vm| &vm.at(at).origin).filter(|_| !names_its_cluster);
        let tagged = origin.and_then(|it| it.cluster_name.clone().or_else(|| it.cluster.clone()));
        Facets {
            provider: vm.and_then(|vm| known(vm.id.prefix())),
            account: vm.and_then(|vm| known(&vm.place.account)),
            cluster: tagged.or_else(|| cluster.clone()),
            team: vm
                .and_then(|vm| inquiry.policy.team(&vm.at(at).tags))
                .or_else(|| inquiry.policy.team(&claim.labels())),
        }
    };
    let of_vms = held.iter().flat_map(|(link, vm)| vm.history.changes().chain(link.span.bounds()));
    let of_taints = claim.history.steps().flat_map(|(_, version)| &version.taints).map(|stain| stain.since);
    let claims = stretches(claim.span(), claim.history.changes().chain(of_taints).chain(of_vms), |at| {
        let (facets, vm) = (facets(at), links.iter().find(|link| link.span.contains(at)).map(|link| &link.vm));
        Some((view::Claim::of(&claim, at, vm, facets.cluster.clone()), facets))
    });
    let is_wanted = claim.is_owner();
    let rows = Rows {
        claims: claims
            .into_iter()
            .map(|(span, (claim, facets))| ClaimSpan { span, facets, claim, is_wanted })
            .collect(),
        findings: rules::on_claim(inquiry, &claim, &links)?
            .iter()
            .flat_map(|it| finding_spans(it, &[], facets))
            .collect(),
        vms: Vec::new(),
    };
    Ok((rows, notes))
}

fn claim_notes(claim: &Claim, held: &[(&Link, Vm)]) -> Vec<(Topic, Note)> {
    let (name, reading) = (&claim.record().name, claim.reading());
    let in_scopes = |topic: fn(String) -> Topic| claim.scopes().into_iter().map(|scope| topic(scope.into())).collect();
    let mut topics: Vec<Topic> = match reading.role {
        Role::Owner(_) => vec![Topic::ClaimName(claim.tagged_name().into())],
        Role::Group => vec![Topic::Group(name.clone())],
        Role::Workload { .. } => in_scopes(Topic::Waiting),
        Role::Node if held.is_empty() && reading.vm != Pointer::Foreign => in_scopes(Topic::Unplaced),
        Role::Node | Role::Layer | Role::Cluster { .. } => Vec::new(),
    };
    topics.extend([name, claim.tagged_name()].into_iter().filter(|_| claim.is_holder()).map(Topic::alias));
    let memberships = topics.into_iter().map(|topic| (topic, Note::Member(claim.id.clone())));
    let holds = held
        .iter()
        .map(|&(link, _)| (Topic::Inbox(link.vm.clone()), Note::Held { claim: claim.id.clone(), link: link.clone() }));
    memberships.chain(holds).collect()
}

/// A link by the claim's name could be to a namesake's VM. So could one to a name that was taken since the claim was read.
fn shows_its_cluster(inquiry: &Inquiry, claim: &Claim, link: &Link, vm: &Vm) -> Known<bool> {
    let known_alive = Span::new(vm.born, vm.end.as_ref().map_or(Time::NEVER, |end| end.last_sign.next()));
    let may_have_moved =
        vm.provider.reuse == Reuse::Name && vm.is_shown() && claim.seen(inquiry, known_alive)?.is_none();
    Ok(link.basis != Basis::ClaimName && !may_have_moved)
}

/// Which cluster the claim's scopes are, by its own word or by the tags of its VMs.
fn cluster_notes(claim: &Claim, sure: &[&(&Link, Vm)]) -> Vec<(Topic, Note)> {
    let reading = claim.reading();
    if let (Role::Cluster { read_as }, Some(cluster)) = (&reading.role, &reading.cluster) {
        let vouch = |scope: &String| {
            let voucher = Voucher { scope: scope.clone(), only: None, stated: false, site: None, is_guess: false };
            vouching(voucher, cluster, &reading.cluster_name)
        };
        return read_as.iter().flat_map(vouch).collect();
    }

    // A stale claim can point at an id that has gone to another.
    let agrees = |origin: &&Origin| match (&reading.tagged_as, &origin.claim_name) {
        (Some(own), Some(named)) => own == named,
        (Some(_), None) => origin.cluster_name == reading.cluster_name,
        (None, _) => true,
    };
    let mut notes = Vec::new();
    for held in if sure.is_empty() { vec![None] } else { sure.iter().copied().map(Some).collect() } {
        let tagged = held.and_then(|(_, vm)| vm.tagged_origin()).filter(agrees);
        let (cluster, name) = match (&reading.cluster, tagged) {
            (Some(cluster), _) => (cluster, &reading.cluster_name),
            (None, Some(Origin { cluster: Some(cluster), cluster_name, .. })) => (cluster, cluster_name),
            _ => continue,
        };
        for scope in claim.scopes() {
            let voucher = Voucher {
                scope: scope.into(),
                only: reading.managed_from_afar.then(|| reading.listed_as.clone()),
                stated: reading.cluster.is_some(),
                site: held.map(|(_, vm)| [&vm.place.account, &vm.place.region, &vm.place.network].map(String::clone)),
                is_guess: held.is_some_and(|(link, _)| link.basis == Basis::Likeness),
            };
            notes.extend(vouching(voucher, cluster, name));
            notes.extend(held.filter(|_| reading.tagged_as.is_some()).map(|(link, _)| {
                let span = link.span.within(claim.span());
                (Topic::Tenancy(scope.into()), Note::Tenancy { cluster: cluster.clone(), span })
            }));
        }
    }
    notes
}

/// A scope that only manages a cluster is not that cluster.
fn vouching(voucher: Voucher, cluster: &str, name: &Option<String>) -> impl Iterator<Item = (Topic, Note)> + use<> {
    let identity = Note::Identity { cluster: cluster.into(), name: name.clone() };
    let identity = voucher.only.is_none().then(|| (Topic::Scope(voucher.scope.clone()), identity));
    identity.into_iter().chain([(Topic::Cluster(cluster.into()), Note::Voucher(voucher))])
}

/// Withdraws each stated end of the claim's cluster that the claim has been seen to outlive.
fn outlived(inquiry: &Inquiry, claim: &Claim, cluster: &Cluster) -> Known<Vec<(Topic, Note)>> {
    let mut notes = Vec::new();
    for retirement in &cluster.retirements {
        if claim.scopes().iter().any(|scope| cluster.concerns(retirement, scope))
            && claim.outlives(inquiry, retirement)?
        {
            notes.push((Topic::Cluster(cluster.name.clone()), Note::Outlived { retirement: retirement.id.clone() }));
        }
    }
    Ok(notes)
}
