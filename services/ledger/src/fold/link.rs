//! Which VM a claim holds, and when.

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
    /// A Node has the VM's firmware UUID, name or address. That places it, and raises no ghost.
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
            Pointer::Unset | Pointer::Withheld | Pointer::Named(_) => {
                by_likeness(inquiry, claim)?.into_iter().collect()
            }
            Pointer::Foreign => Vec::new(),
        });
    }
    let mut links = Vec::new();
    for (span, pointer) in stretches(Span::ALWAYS, claim.history.changes(), |at| Some(&claim.at(at).reading.vm)) {
        match pointer {
            Pointer::Vm(vm) => links.extend(by_id(inquiry, claim, vm, span)?),
            Pointer::Named(name) => links.extend(by_name(inquiry, claim, name, span)?),
            Pointer::Unset | Pointer::Withheld if claim.is_owner() => {
                links.extend(by_claim_name(inquiry, claim, span)?)
            }
            Pointer::Unset | Pointer::Withheld | Pointer::Foreign => {}
        }
    }
    Ok(links)
}

fn by_id<'w>(inquiry: &Inquiry<'w>, claim: &Claim<'w>, id: &Subject, span: Span) -> Known<Vec<Link>> {
    match (inquiry.vocabulary.provider)(id).reuse {
        Reuse::Never => Ok(vec![Link { vm: id.clone(), life: 0, span, basis: Basis::Id }]),
        Reuse::Slot(_) => to_slot(inquiry, claim, id, span),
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
        let clusters = claim.clusters(inquiry)?;
        let is_own = |name: &String| clusters.iter().any(|cluster| cluster.name == *name);
        vms.retain(|vm| vm.history.steps().any(|(_, it)| it.origin.cluster.as_ref().is_some_and(is_own)));
    }

    let newest = |at| {
        let alive = vms.iter().enumerate().filter(|(_, vm)| vm.alive().contains(at));
        alive.max_by_key(|(_, vm)| (vm.born, &vm.id)).map(|(index, _)| index)
    };
    let held = stretches(span, vms.iter().flat_map(|vm| vm.alive().bounds()), newest);
    Ok(held.into_iter().map(|(span, index)| Link::to(&vms[index], span, Basis::ClaimName)).collect())
}

/// The one VM that had the Node's firmware UUID, else its name, else its address, when the Node was first read.
fn by_likeness<'w>(inquiry: &Inquiry<'w>, node: &Claim<'w>) -> Known<Option<Link>> {
    let first_read = node.history.changes().next().unwrap_or(node.born);
    let record = node.record();
    for alias in [&record.system_uuid, &record.name].into_iter().chain(&record.addresses).filter(|it| !it.is_empty()) {
        let mut vms = vms_under(inquiry, Topic::alias(alias))?;
        vms.retain(|vm| {
            // A VM launched after the Node was made has only inherited the address.
            let could_have_made_it = vm.launched_at.is_none_or(|launch| launch <= first_read.min(node.born + SKEW));
            could_have_made_it && vm.alive().until > node.born && has_alias(vm, alias, first_read)
        });
        if let [vm] = vms.as_slice() {
            return Ok(Some(Link::to(vm, Span::ALWAYS, Basis::Likeness)));
        }
    }
    Ok(None)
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
