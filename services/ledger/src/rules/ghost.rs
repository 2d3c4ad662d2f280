//! Claims still point at a VM that has ended.

use super::found::{Found, Statement};
use crate::fold::{Basis, Case, SKEW};
use crate::spans::stretches;
use crate::terms::{Confidence, Kind, State};
use crate::vocabulary::Reuse;
use crate::wording::{agreeing, list};
use crate::{Inquiry, Known, Time};

pub fn find<'w>(inquiry: &Inquiry<'w>, case: &Case<'w>) -> Known<Found> {
    let vm = &case.vm;
    let Some(end) = &vm.end else { return Ok(Found::new(Kind::Ghost, &vm.id, Vec::new())) };

    let grace = inquiry.policy.grace(Kind::Ghost, &vm.at(end.at).tags);
    let due = end.last_sign + grace;
    let is_reused = vm.provider.reuse != Reuse::Never;
    let mut haunting = Vec::new();
    for hold in case.holds.iter().filter(|hold| hold.basis == Basis::Id) {
        // An id that is used again may have been handed to the claim since it was last seen ended.
        let may_be_relet = |at| Some(hold.claim.held_since(at) + SKEW).filter(|&it| is_reused && it >= end.evidence.at);
        for (span, relet_by) in stretches(hold.span, hold.claim.history.changes(), |at| Some(may_be_relet(at))) {
            let evidence = match relet_by {
                Some(time) => vm.seen_ended(inquiry, time)?,
                None => Some(end.evidence.clone()),
            };
            if let Some(evidence) = evidence
                && let Some(sight) = hold.claim.seen(inquiry, span.starting(evidence.at.max(due)))?
            {
                haunting.push((span.starting(sight.at), (&hold.claim, sight)));
            }
        }
    }

    // A group makes a VM again under its name, and the claims go on. Only its provider can show that it has not.
    let confirmed_at = match vm.provider.reuse {
        Reuse::Name if !haunting.is_empty() => {
            vm.seen_ended(inquiry, end.at + grace)?.map_or(Time::NEVER, |sight| sight.at)
        }
        _ => Time::DAWN,
    };

    Ok(Found::from_causes(Kind::Ghost, &vm.id, &haunting, [confirmed_at], |at, (first, _), all| {
        let claims = list(all.iter().map(|(claim, _)| claim.label()));
        let fate = match &end.by {
            Some(principal) => format!("was terminated at {} by {principal}", end.at),
            None if vm.state_at(end.at) == State::Free => format!("was free by {}", end.at),
            None if end.stated => format!("ended at {}", end.at),
            None if end.at == vm.window.until => format!("was in other hands by {}", end.at),
            None => format!("was missing from its provider's listing at {}", end.at),
        };
        let next_step = if vm.is_shown() && at < confirmed_at {
            "A new VM may have taken its name: import a complete listing of its provider's VMs.".into()
        } else if vm.is_shown() {
            let why = match all.iter().any(|(claim, _)| claim.is_owner()) {
                true => "so that the orchestrator can replace the VM",
                false => "so that nothing waits for the VM to come back",
            };
            match &first.reading().detach {
                Some(command) => format!("Remove {claims}, {why}: {command}"),
                None => format!("Remove {claims}, {why}. See: {}", first.reading().inspect),
            }
        } else {
            format!(
                "No provider has shown {}. Check that it is not in another account or region, then remove {claims}.",
                vm.id
            )
        };
        let seen = all.iter().map(|(claim, sight)| sight.shows(&format!("{} is still there", claim.label())));
        Statement {
            since: end.last_sign,
            confidence: Confidence::when(vm.is_shown() && confirmed_at <= at),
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
