//! Which VM a claim holds, and when.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Claim, Vm};
use crate::timeline::stretches;
use crate::vocabulary::Pointer;
use crate::{Inquiry, Known, Span, Subject, SubjectKind, Time, Topic};

/// How far a cluster's clock may be behind its provider's.
const SKEW: Duration = Duration::from_mins(2);

/// The span is not cut to the claim's own, because a claim's end can rest on what its links show.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Link {
    pub vm: Subject,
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

pub fn links<'w>(inquiry: &Inquiry<'w>, claim: &Claim<'w>) -> Known<Vec<Link>> {
    let by_id = |vm: &Subject, span| Link { vm: vm.clone(), span, basis: Basis::Id };
    if claim.is_node() {
        // A Node is on one VM for all its life, however late it learns which.
        return Ok(match &claim.reading().vm {
            Pointer::Vm(vm) => vec![by_id(vm, Span::ALWAYS)],
            Pointer::Unset => by_likeness(inquiry, claim)?.into_iter().collect(),
            Pointer::Foreign => Vec::new(),
        });
    }
    let mut links = Vec::new();
    for (span, pointer) in stretches(Span::ALWAYS, claim.history.changes(), |at| Some(&claim.at(at).reading.vm)) {
        match pointer {
            Pointer::Vm(vm) => links.push(by_id(vm, span)),
            Pointer::Unset if claim.is_owner() => links.extend(by_claim_name(inquiry, claim, span)?),
            Pointer::Unset | Pointer::Foreign => {}
        }
    }
    Ok(links)
}

/// Of the VMs that were launched for the claim, it holds the newest that is alive.
fn by_claim_name<'w>(inquiry: &Inquiry<'w>, claim: &Claim<'w>, span: Span) -> Known<Vec<Link>> {
    let mut vms = vms_under(inquiry, Topic::ClaimName(claim.record().name.clone()))?;
    let cluster = &claim.reading().cluster;
    vms.retain(|vm| cluster.is_none() || vm.history.steps().any(|(_, it)| it.origin.cluster == *cluster));

    let newest =
        |at| vms.iter().filter(|vm| vm.alive().contains(at)).max_by_key(|vm| (vm.born, &vm.id)).map(|vm| &vm.id);
    let held = stretches(span, vms.iter().flat_map(|vm| vm.alive().bounds()), newest);
    Ok(held.into_iter().map(|(span, vm)| Link { vm: vm.clone(), span, basis: Basis::ClaimName }).collect())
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
            return Ok(Some(Link { vm: vm.id.clone(), span: Span::ALWAYS, basis: Basis::Likeness }));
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
    ids.map(|id| Vm::load(inquiry, id, || Ok(None))).collect()
}
