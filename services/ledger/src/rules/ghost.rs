//! Claims still point at a VM that has ended.

use super::finding::{Found, Statement};
use crate::fold::{Basis, Case};
use crate::view::{Confidence, Kind};
use crate::wording::{agreeing, list};
use crate::{Inquiry, Known};

pub fn find<'w>(inquiry: &Inquiry<'w>, case: &Case<'w>) -> Known<Found> {
    let vm = &case.vm;
    let Some(end) = &vm.end else { return Ok(Found::new(Kind::Ghost, &vm.id, Vec::new())) };

    let mut haunting = Vec::new();
    for hold in case.holds.iter().filter(|hold| hold.basis == Basis::Id) {
        let due = end.evidence.at.max(end.last_sign + inquiry.policy.grace(Kind::Ghost, &vm.at(end.at).tags));
        if let Some(sight) = hold.claim.seen(inquiry, hold.span.starting(due))? {
            haunting.push((hold.span.starting(sight.at), (&hold.claim, sight)));
        }
    }

    Ok(Found::from_causes(Kind::Ghost, &vm.id, &haunting, [], |at, (first, _), all| {
        let claims = list(all.iter().map(|(claim, _)| claim.label()));
        let fate = match &end.by {
            Some(principal) => format!("was terminated at {} by {principal}", end.at),
            None if end.stated => format!("ended at {}", end.at),
            None => format!("was missing from its provider's listing at {}", end.at),
        };
        let next_step = if vm.is_shown() {
            let why = match all.iter().any(|(claim, _)| claim.is_owner()) {
                true => "so that the orchestrator can replace the VM",
                false => "so that nothing waits for the VM to come back",
            };
            format!("Remove {claims}, {why}. See: {}", first.reading().inspect)
        } else {
            format!(
                "No provider has shown {}. Check that it is not in another account or region, then remove {claims}.",
                vm.id
            )
        };
        let seen = all.iter().map(|(claim, sight)| sight.shows(&format!("{} is still there", claim.label())));
        Statement {
            since: end.last_sign,
            confidence: Confidence::when(vm.is_shown()),
            reason: None,
            vms: vec![vm.id.clone()],
            claims: all.iter().map(|(claim, _)| claim.reference()).collect(),
            summary: format!(
                "{claims} still {} at {}, which {fate}.",
                agreeing(all.len(), "points", "point"),
                vm.label(at)
            ),
            next_step,
            grounds: [end.evidence.shows("The VM is gone")].into_iter().chain(seen).collect(),
        }
    }))
}
