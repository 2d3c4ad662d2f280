//! Which VM a claim holds, and when.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Claim, Vm};
use crate::spans::{spans_where, stretches};
use crate::vocabulary::{Pointer, Reuse};
use crate::{Inquiry, Known, Span, Subject, SubjectKind, Time, Topic};

/// How far a cluster's clock may be behind its provider's.
pub const SKEW: Duration = Duration::from_mins(2);

/// The span is not cut to the claim's own, because a claim's end can rest on what its links show.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Link {
    pub vm: Subject,
    pub life: usize,
    pub span: Span,
    pub basis: Basis,
}

/// What a link rests on, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Basis {
    /// The claim has the VM's id.
    Id,
    /// The VM's tags have the claim's name.
    ClaimName,
    /// The claim has the VM's firmware UUID, name or address, or a part of its id. That places it, and confirms nothing.
    Likeness,
}

impl Link {
    fn to(vm: &Vm, span: Span, basis: Basis) -> Self {
        Self { vm: vm.id.clone(), life: vm.life, span, basis }
    }
}

pub fn links<'w>(inquiry: &Inquiry<'w>, claim: &Claim<'w>) -> Known<Vec<Link>> {
    if claim.is_node() {
        // A Node is on one VM for all its life, however late it learns which.
        return Ok(match &claim.reading().vm {
            Pointer::Vm(vm) => by_id(inquiry, claim, vm, Span::ALWAYS)?,
            Pointer::Foreign => by_bare_id(inquiry, claim, Span::ALWAYS)?.into_iter().collect(),
            _ => by_likeness(inquiry, claim, Span::ALWAYS)?.into_iter().collect(),
        });
    }
    let mut links = Vec::new();
    for (span, pointer) in stretches(Span::ALWAYS, claim.history.changes(), |at| Some(&claim.at(at).reading.vm)) {
        match pointer {
            Pointer::Vm(vm) => links.extend(by_id(inquiry, claim, vm, span)?),
            Pointer::Named(name) => links.extend(by_name(inquiry, claim, name, span)?),
            Pointer::NamedInCluster(name) => links.extend(by_name_in_cluster(inquiry, claim, name, span)?),
            Pointer::Unset | Pointer::Withheld if claim.is_owner() => {
                links.extend(by_claim_name(inquiry, claim, span)?);
                links.extend(by_likeness(inquiry, claim, span)?);
            }
            Pointer::Foreign => links.extend(by_bare_id(inquiry, claim, span)?),
            Pointer::Unset | Pointer::Withheld => {}
        }
    }
    Ok(links)
}

fn by_id<'w>(inquiry: &Inquiry<'w>, claim: &Claim<'w>, id: &Subject, span: Span) -> Known<Vec<Link>> {
    match (inquiry.vocabulary.provider)(id).reuse {
        Reuse::Never => Ok(vec![Link { vm: id.clone(), life: 0, span, basis: Basis::Id }]),
        Reuse::Slot(_) => to_slot(inquiry, claim, &on_its_site(inquiry, claim, id)?, span),
        Reuse::Name => {
            Ok(Vm::stated_lives(inquiry, id)?.iter().filter_map(|vm| while_current(claim, vm, span)).collect())
        }
    }
}

/// A claim on a name holds each life for as long as that is the current one.
fn while_current(claim: &Claim, vm: &Vm, span: Span) -> Option<Link> {
    let span = span.within(vm.window);
    let has_outlasted_launch = vm.launched_at.is_none_or(|at| at - SKEW <= claim.last_there);
    (has_outlasted_launch && claim.born < span.until && span.from <= claim.last_there && !span.is_empty())
        .then(|| Link::to(vm, span, Basis::Id))
}

/// A launch that fails in one zone is tried in another under the same name. So all that are alive are held, else the last.
fn by_name<'w>(inquiry: &Inquiry<'w>, claim: &Claim<'w>, name: &str, span: Span) -> Known<Vec<Link>> {
    let mut vms = vms_under(inquiry, Topic::alias(name))?;
    vms.retain(|vm| vm.provider.reuse == Reuse::Name);
    let rank =
        |vm: &Vm, at| (vm.born <= at).then(|| if vm.alive().contains(at) { Time::NEVER } else { vm.alive().until });
    let mut links = Vec::new();
    for vm in &vms {
        let is_meant = |at| vm.born <= at && vms.iter().all(|other| rank(other, at) <= rank(vm, at));
        let spans = spans_where(span, vms.iter().flat_map(|vm| vm.alive().bounds()), is_meant);
        links.extend(spans.into_iter().filter_map(|span| while_current(claim, vm, span)));
    }
    Ok(links)
}

/// One controller can span several sites, and does not say which a slot is on. The slot's own tags do, by naming the claim.
fn on_its_site(inquiry: &Inquiry, claim: &Claim, id: &Subject) -> Known<Subject> {
    let is_alike = |other: &&Subject| other.prefix() == id.prefix() && other.last_part() == id.last_part();
    let named: Vec<&Subject> =
        inquiry.members(Topic::ClaimName(claim.tagged_name().into()))?.filter(is_alike).collect();
    Ok(if let [only] = named[..] { only.clone() } else { id.clone() })
}

/// The claim holds one life of the id, and goes on to each later one whose tags name it.
fn to_slot<'w>(inquiry: &Inquiry<'w>, claim: &Claim<'w>, id: &Subject, span: Span) -> Known<Vec<Link>> {
    let lives = Vm::stated_lives(inquiry, id)?;
    let first = first_life(claim, &lives, claim.history.changes().find(|&at| at >= span.from).unwrap_or(span.from));
    let held = |at| {
        let later = lives.iter().rfind(|vm| vm.life > first && vm.born <= at && names_claim(vm, claim));
        Some(later.map_or(first, |vm| vm.life))
    };
    let held = stretches(span, lives.iter().map(|vm| vm.born), held);
    Ok(held.into_iter().map(|(span, life)| Link { vm: id.clone(), life, span, basis: Basis::Id }).collect())
}

/// The provider may not have been read since it handed the id out again, so the life that seems current need not be it.
fn first_life(claim: &Claim, lives: &[Vm], first_read: Time) -> usize {
    let held_since = claim.held_since(first_read).min(first_read);
    let possible = || lives.iter().filter(|vm| vm.end.as_ref().is_none_or(|end| end.evidence.at > held_since + SKEW));
    let names_cluster = |vm: &&Vm| {
        let name = &claim.reading().cluster_name;
        name.is_some() && vm.history.steps().any(|(_, it)| it.origin.cluster_name == *name)
    };
    let distance = |vm: &&Vm| vm.born.since(first_read).max(first_read.since(vm.alive().until));
    let was_seen_since = |vm: &&Vm| vm.end.as_ref().is_none_or(|end| end.last_sign >= held_since);

    let own = possible().find(|vm| vm.alive().until > first_read && names_claim(vm, claim));
    own.or_else(|| possible().filter(names_cluster).min_by_key(distance))
        .or_else(|| possible().filter(was_seen_since).min_by_key(distance))
        .or(lives.last())
        .map_or(0, |vm| vm.life)
}

fn names_claim(vm: &Vm, claim: &Claim) -> bool {
    vm.history.steps().any(|(_, it)| it.origin.claim_name.as_deref() == Some(claim.tagged_name()))
}

/// Of the VMs that were launched for the claim, it holds the newest that is alive.
fn by_claim_name<'w>(inquiry: &Inquiry<'w>, claim: &Claim<'w>, span: Span) -> Known<Vec<Link>> {
    let mut vms = vms_under(inquiry, Topic::ClaimName(claim.tagged_name().into()))?;
    vms.retain(|vm| names_claim(vm, claim));
    if !vms.is_empty() && (claim.reading().cluster.is_some() || claim.reading().tagged_as.is_some()) {
        vms = of_own_cluster(inquiry, claim, vms)?;
    }
    Ok(to_newest(&vms, span))
}

fn by_name_in_cluster<'w>(inquiry: &Inquiry<'w>, claim: &Claim<'w>, name: &str, span: Span) -> Known<Vec<Link>> {
    Ok(to_newest(&of_own_cluster(inquiry, claim, vms_under(inquiry, Topic::alias(name))?)?, span))
}

fn of_own_cluster<'w>(inquiry: &Inquiry<'w>, claim: &Claim<'w>, mut vms: Vec<Vm<'w>>) -> Known<Vec<Vm<'w>>> {
    let clusters = claim.clusters(inquiry)?;
    let is_own = |name: &String| clusters.iter().any(|cluster| cluster.name == *name);
    vms.retain(|vm| vm.history.steps().any(|(_, it)| it.origin.cluster.as_ref().is_some_and(is_own)));
    Ok(vms)
}

fn to_newest(vms: &[Vm], span: Span) -> Vec<Link> {
    let newest = |at| {
        let alive = vms.iter().enumerate().filter(|(_, vm)| vm.alive().contains(at));
        alive.max_by_key(|(_, vm)| (vm.born, &vm.id)).map(|(index, _)| index)
    };
    let held = stretches(span, vms.iter().flat_map(|vm| vm.alive().bounds()), newest);
    held.into_iter().map(|(span, index)| Link::to(&vms[index], span, Basis::ClaimName)).collect()
}

/// The one VM that had the claim's firmware UUID, else its name, else its address, when the claim first gave those.
fn by_likeness<'w>(inquiry: &Inquiry<'w>, claim: &Claim<'w>, span: Span) -> Known<Option<Link>> {
    let telling = || claim.history.steps().filter(|(at, it)| span.contains(*at) && !it.reading.known_as.is_empty());
    let (Some((first_read, _)), Some((_, last))) = (telling().next(), telling().last()) else { return Ok(None) };
    // A Node is made by its VM, but an owner claim can be older or younger than the VM that it comes to hold.
    let there_at = if claim.is_node() { claim.born } else { first_read };
    for alias in &last.reading.known_as {
        let mut vms = vms_under(inquiry, Topic::alias(alias))?;
        vms.retain(|vm| {
            // A VM that was launched later has only inherited the address.
            let was_launched = vm.launched_at.is_none_or(|launch| launch <= first_read.min(there_at + SKEW));
            was_launched && vm.alive().until > there_at && has_alias(vm, alias, first_read)
        });
        if let [vm] = vms.as_slice() {
            return Ok(Some(Link::to(vm, span, Basis::Likeness)));
        }
    }
    Ok(None)
}

/// For an id in a spelling that is not known: the one VM whose own id ends in the same way.
fn by_bare_id<'w>(inquiry: &Inquiry<'w>, claim: &Claim<'w>, span: Span) -> Known<Option<Link>> {
    let Some(id) = claim.bare_id() else { return Ok(None) };
    let mut candidates = BTreeSet::from_iter((inquiry.vocabulary.vms_with_id)(id));
    let aliases = claim.reading().known_as.iter().map(String::as_str).chain([id]);
    for topic in aliases.map(Topic::alias).chain([Topic::ClaimName(claim.tagged_name().into())]) {
        candidates.extend(inquiry.members(topic)?.filter(|other| other.kind() == SubjectKind::Vm).cloned());
    }
    let first_read = claim.history.changes().find(|&at| at >= span.from).unwrap_or(span.from);
    let mut vms = Vec::new();
    for candidate in candidates.iter().filter(|candidate| candidate.last_part().eq_ignore_ascii_case(id)) {
        let was_there = |vm: &Vm| vm.is_shown() && vm.window.contains(first_read) && vm.alive().until > first_read;
        vms.extend(Vm::stated_lives(inquiry, candidate)?.into_iter().filter(was_there));
    }
    Ok(if let [vm] = vms.as_slice() { Some(Link::to(vm, span, Basis::Likeness)) } else { None })
}

/// Whether the VM had the alias at that time, or was next seen with it.
fn has_alias(vm: &Vm, alias: &str, at: Time) -> bool {
    let next = vm.history.steps().find(|&(time, _)| time > at).map(|(_, snapshot)| snapshot);
    std::iter::once(vm.at(at)).chain(next).flat_map(|it| it.aliases()).any(|it| it.eq_ignore_ascii_case(alias))
}

fn vms_under<'w>(inquiry: &Inquiry<'w>, topic: Topic) -> Known<Vec<Vm<'w>>> {
    let ids = inquiry.members(topic)?.filter(|id| id.kind() == SubjectKind::Vm);
    Ok(ids.map(|id| Vm::stated_lives(inquiry, id)).collect::<Known<Vec<_>>>()?.into_iter().flatten().collect())
}
