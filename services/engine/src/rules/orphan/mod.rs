//! An alive VM has an owner, and a listing of that owner after the grace period shows no claim on it.

mod cause;
mod expired;

use std::time::Duration;

use model::{Grace, Segments, segments};

use super::rule::{Condition, Remedy, Rule};
use crate::index::WasteKind;
use crate::link::VmFacts;
use crate::proof::OrphanProof;
pub use cause::{Orphan, OrphanReason, Tie};

pub const RULE: Rule = Rule {
    name: "orphan",
    grace: Some(Duration::from_mins(15)),
    rank: Some(3),
    remedy: Remedy::Remove,
    waste: Some(WasteKind::Unclaimed),
};

pub fn check(facts: &VmFacts, grace: &Grace) -> Segments<Condition<Orphan>> {
    let vm = &facts.vm;
    let mut found = expired::check(facts);
    for interval in &facts.unclaimed_intervals {
        let Some(proof) = OrphanProof::new(vm, interval, interval.grace(vm, grace)) else { continue };
        found.extend(segments(interval.span, |now| {
            let absence = proof.best_absence(now)?;
            Some(Condition {
                since: proof.since(),
                cause: Orphan::new(vm, OrphanReason::of(vm, interval, &proof, now), now),
                vms: vec![vm.life.id.clone()],
                claims: Vec::new(),
                checks: proof.checks(absence, now),
                evidence: proof.evidence(absence, now),
            })
        }));
    }
    found
}

#[cfg(test)]
mod tests;
