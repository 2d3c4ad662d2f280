//! Claims still point at a VM that has ended.

use std::time::Duration;

use super::found::{Found, Statement, first_doubt, listed};
use crate::fold::{Basis, Case, Claim, End, Hold, SKEW, Sight, Vm};
use crate::spans::stretches;
use crate::terms::{Check, CheckName, Kind, State};
use crate::vocabulary::{Reuse, Role};
use crate::wording::{agreeing, list};
use crate::{Inquiry, Known, Span, Time};

/// A claim that was read after its VM's end.
struct StaleClaim<'a, 'w> {
    hold: &'a Hold<'w>,
    sight: Sight,
    /// When a dated read first showed it.
    dated_at: Time,
    /// When the provider showed that no other VM has taken the id.
    vacant_at: Time,
}

pub fn find<'w>(inquiry: &Inquiry<'w>, case: &Case<'w>) -> Known<Found> {
    let vm = &case.vm;
    let Some(end) = vm.final_end(inquiry)? else { return Ok(Found::new(Kind::Ghost, &vm.id, Vec::new())) };

    let grace = inquiry.policy.grace(Kind::Ghost, &vm.at(end.at).tags);
    let mut stale = Vec::new();
    for hold in &case.holds {
        stale.extend(stale_spans(inquiry, vm, hold, &end, grace)?);
    }
    let is_undoable = vm.provider.can_call_off_deletion && !stale.is_empty();
    let certain_at = if is_undoable { vm.gone_at(inquiry)? } else { end.at };
    let of_claims = stale.iter().flat_map(|(_, it)| it.hold.claim.history.changes().chain([it.dated_at, it.vacant_at]));
    Ok(Found::from_causes(Kind::Ghost, &vm.id, &stale, of_claims.chain([certain_at]), |at, _, all| {
        let claims: Vec<&Claim> = all.iter().map(|it| &it.hold.claim).collect();
        let checks =
            vec![listed(all.iter().any(|it| it.dated_at <= at)), linked(&all), ended(vm, &end, certain_at, &all, at)];
        let fate = match &end.by {
            Some(principal) => format!("was terminated at {} by {principal}", end.at),
            None if vm.state_at(end.at) == State::Free => format!("was free by {}", end.at),
            None if end.stated => format!("ended at {}", end.at),
            None if end.at == vm.window.until => format!("was in other hands by {}", end.at),
            None => format!("was missing from its provider's listing at {}", end.at),
        };
        let seen = all.iter().map(|it| it.sight.shows(&format!("{} is still there", it.hold.claim.label())));
        Statement {
            since: end.last_sign,
            reason: None,
            vms: vec![vm.id.clone()],
            claims: claims.iter().map(|claim| claim.reference()).collect(),
            summary: format!(
                "{} still {} at {}, which {fate}.",
                list(claims.iter().map(|claim| claim.label())),
                agreeing(claims.len(), "points", "point"),
                vm.label(at)
            ),
            next_step: first_doubt(&checks)
                .map_or_else(|| advice(&claims), |doubt| format!("Remove nothing yet. {doubt}")),
            grounds: [end.evidence.shows("The VM is gone")].into_iter().chain(seen).collect(),
            checks,
        }
    }))
}

/// Whether the claim is one that is left behind when its VM ends. A Ready Node that is only like the VM is on another.
pub fn can_be_stale(hold: &Hold, at: Time) -> bool {
    match hold.basis {
        Basis::Id => true,
        Basis::ClaimName => false,
        Basis::Likeness => hold.claim.is_node() && !hold.claim.at(at).record.ready,
    }
}

fn stale_spans<'a, 'w>(
    inquiry: &Inquiry<'w>,
    vm: &Vm<'w>,
    hold: &'a Hold<'w>,
    end: &End,
    grace: Duration,
) -> Known<Vec<(Span, StaleClaim<'a, 'w>)>> {
    let (claim, reuse) = (&hold.claim, vm.provider.reuse);
    // An id that is used again may have been handed to the claim since it was last seen ended.
    let reassigned_by =
        |at| Some(claim.held_since(at) + SKEW).filter(|&by| reuse != Reuse::Never && by >= end.evidence.at);
    let was_there_before = reuse == Reuse::Name && claim.born < end.at;

    let mut spans = Vec::new();
    for (span, reassigned_by) in
        stretches(hold.span, claim.history.changes(), |at| can_be_stale(hold, at).then(|| reassigned_by(at)))
    {
        let evidence = match reassigned_by {
            Some(time) if !was_there_before => vm.seen_ended(inquiry, time)?,
            _ => Some(end.evidence.clone()),
        };
        let Some(evidence) = evidence else { continue };
        let due = span.starting(evidence.at.max(end.last_sign + grace));
        let Some(sight) = claim.seen(inquiry, due)? else { continue };

        // A group makes a VM again under its name, and the claims go on. Only its provider can show that it has not.
        let vacant_at = if reuse == Reuse::Name {
            let from = (end.at + grace).max(reassigned_by.unwrap_or(Time::DAWN));
            vm.seen_ended(inquiry, from)?.map_or(Time::NEVER, |sight| sight.at)
        } else {
            Time::DAWN
        };
        let dated_at = claim.dated(inquiry, due)?;
        spans.push((span.starting(sight.at), StaleClaim { hold, sight, dated_at, vacant_at }));
    }
    Ok(spans)
}

fn linked(stale: &[&StaleClaim]) -> Check {
    match stale.iter().find(|it| it.hold.basis == Basis::Id) {
        Some(it) => CheckName::Linked.passes(format!("{} has the VM's id.", it.hold.claim.label())),
        None => CheckName::Linked
            .fails("Only a name or an address ties the Node to this VM. Check that no other machine is that Node."),
    }
}

/// Until `certain_at`, its deletion could be called off.
fn ended(vm: &Vm, end: &End, certain_at: Time, stale: &[&StaleClaim], at: Time) -> Check {
    let is_only_absent = !end.stated && end.at != vm.window.until;
    let claims = || stale.iter().map(|it| &it.hold.claim);
    let may_be_unlisted = vm.at(end.at).origin.may_be_unlisted || claims().any(|claim| claim.reading().may_be_unlisted);
    let reporting = claims().find(|claim| claim.at(at).reading.is_reporting);

    let check = CheckName::Ended;
    if !vm.is_shown() {
        check
            .fails(format!("No provider has shown {}. Check that it is not in another account, region or site.", vm.id))
    } else if at < certain_at {
        check.fails(
            "Its deletion has only begun, and can be called off. Import a complete listing of its provider's VMs.",
        )
    } else if is_only_absent && let Some(claim) = reporting {
        check.fails(format!(
            "The VM is only missing from a listing, and the agent of {} still reports. Ask the provider for it by its id.",
            claim.label()
        ))
    } else if is_only_absent && may_be_unlisted {
        check.fails(
            "The VM is only missing from a listing, which can hide a managed VM like this. Import its provider's log.",
        )
    } else if stale.iter().all(|it| at < it.vacant_at) {
        check.fails("A new VM may have taken its name. Import a complete listing of its provider's VMs.")
    } else if is_only_absent {
        check.passes("A complete listing lacks the VM, and nothing on it still reports.")
    } else {
        check.passes("Its provider says that the VM has ended.")
    }
}

/// A layer is never removed: it goes with its owner, or is a pool of many VMs.
fn advice(claims: &[&Claim]) -> String {
    let removable: Vec<&&Claim> = claims.iter().filter(|claim| claim.reading().role != Role::Layer).collect();
    let Some(first) = removable.first() else {
        let see = claims.first().map(|claim| claim.reading().inspect.as_str()).unwrap_or_default();
        return format!("Find out why its controller still lists the VM, and do not delete the record. See: {see}");
    };
    let names = list(removable.iter().map(|claim| claim.label()));
    let why = if removable.iter().any(|claim| claim.is_owner()) {
        "so that the orchestrator can replace the VM"
    } else {
        "so that nothing waits for the VM to come back"
    };
    let how = first.reading().detach.map(|flag| format!(" with {flag}")).unwrap_or_default();
    format!("Remove {names}{how}, {why}. `vmledger plan` prints the commands, unless they would harm another VM.")
}
