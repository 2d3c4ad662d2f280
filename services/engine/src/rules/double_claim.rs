//! Two owner claims of separate chains hold one life of a VM.

use std::time::Duration;

use model::check::Listed;
use model::{At, ClaimSummary, Fact, Grace, Segments, Span, VmSummary, segments, values_at};
use serde::{Deserialize, Serialize};

use super::rule::{Condition, Remedy, Rule};
use crate::link::{Claim, VmFacts};
use crate::proof::seen_together;

pub const RULE: Rule = Rule {
    name: "double-claim",
    grace: Some(Duration::from_mins(5)),
    rank: None,
    remedy: Remedy::RemoveSpareClaims,
    waste: None,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DoubleClaim {
    pub vm: VmSummary,
    /// A claim that is not the one to keep.
    pub spare: ClaimSummary,
}

pub fn check(VmFacts { vm, .. }: &VmFacts, grace: &Grace) -> Segments<Condition<DoubleClaim>> {
    let all_seen: Vec<_> =
        vm.rivalries().iter().filter_map(|rivalry| seen_together(&vm.life, rivalry, grace)).collect();
    segments(Span::ALWAYS, |now| {
        let pairs = values_at(&all_seen, now);
        let mut rivals: Vec<_> = pairs.iter().flat_map(|pair| &pair.rivals).collect();
        rivals.sort_by_key(|(claim, _)| (claim.born, &claim.id));
        rivals.dedup_by_key(|(claim, _)| &claim.id);
        let claims: Vec<&Claim> = rivals.iter().map(|(claim, _)| *claim).collect();
        let kept = vm.rival_to_keep(&claims, now)?;
        let spare = claims.iter().rfind(|claim| claim.id != kept.id)?;
        Some(Condition {
            since: pairs.first()?.since,
            cause: DoubleClaim { vm: vm.life.summary(now), spare: spare.summary() },
            vms: vec![vm.life.id.clone()],
            claims: claims.iter().map(|claim| claim.summary()).collect(),
            checks: vec![Listed::if_dated(pairs.iter().any(|pair| now.has_reached(pair.dated_at)))],
            evidence: rivals.iter().map(|(claim, seen)| seen.shows(Fact::ClaimHoldsVm(claim.summary()))).collect(),
        })
    })
}

#[cfg(test)]
mod tests {
    use crate::rules::Kind;
    use crate::testing::{History, assert_cases, machine, node};

    #[test]
    fn cases() {
        let (one, other) = (machine("one", "a"), machine("other", "a"));
        let held = || History::of("a").list_cluster("08:05", &[one.clone(), node("a")]);
        let twice = || held().list_cluster("09:00", &[one.clone(), other.clone()]);
        assert_cases(
            Kind::DoubleClaim,
            [
                ("a Node is no rival", held(), ""),
                ("a hand-over is none", held().list_cluster("09:00", &[machine("other", "a")]), ""),
                ("one listing shows both", twice(), "confirmed 09:00"),
                (
                    "it closes when one goes",
                    twice().list_cluster("09:30", &[machine("one", "a")]),
                    "confirmed 09:00, closed 09:30",
                ),
            ],
        );
    }
}
