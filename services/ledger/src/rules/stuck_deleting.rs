//! A deletion was asked for and has not happened: of a claim on an alive VM, or of the VM itself.

use super::found::{Found, Statement, listed};
use crate::fold::{Case, Claim, Sight};
use crate::spans::stretches;
use crate::terms::{CheckName, Kind};
use crate::vocabulary::TaintClass;
use crate::wording::{agreeing, list};
use crate::{Inquiry, Known, Span, Time};

struct Request<'a, 'w> {
    since: Time,
    /// `None` where it is the provider that does not finish.
    claim: Option<&'a Claim<'w>>,
    sight: Sight,
    /// When a dated read first showed it.
    dated_at: Time,
}

pub fn find<'w>(inquiry: &Inquiry<'w>, case: &Case<'w>) -> Known<Found> {
    let vm = &case.vm;
    let due = |since: Time| since + inquiry.policy.grace(Kind::StuckDeleting, &vm.at(since).tags);
    let unended = Span::new(Time::DAWN, vm.final_end(inquiry)?.map_or(Time::NEVER, |end| end.at));

    let mut requests = Vec::new();
    for hold in &case.holds {
        let claim = &hold.claim;
        for (span, since) in stretches(hold.span.within(unended), claim.history.changes(), |at| requested_at(claim, at))
        {
            if let Some(sight) = claim.seen(inquiry, span.starting(due(since)))? {
                let dated_at = claim.dated(inquiry, span.starting(due(since)))?;
                requests.push((span.starting(sight.at), Request { since, claim: Some(claim), sight, dated_at }));
            }
        }
    }
    if let Some(end) = &vm.end
        && let Some(sight) = vm.seen_terminating(inquiry, Span::onward(due(end.at)))?
    {
        let dated_at = vm.dated_terminating(inquiry, Span::onward(sight.at))?.map_or(Time::NEVER, |sight| sight.at);
        let span = Span::new(sight.at, vm.gone_at(inquiry)?);
        requests.push((span, Request { since: end.at, claim: None, sight, dated_at }));
    }
    requests.sort_by_key(|(_, request)| request.since);

    let cuts = requests.iter().map(|(_, request)| request.dated_at).chain(vm.history.changes());

    Ok(Found::from_causes(Kind::StuckDeleting, &vm.id, &requests, cuts, |at, first, all| {
        let claims: Vec<&Claim> = all.iter().filter_map(|request| request.claim).collect();
        let (since, label) = (first.since, vm.label(at));
        let fate = if vm.at(at).is_soft_deleted { "is only soft-deleted" } else { "has not ended" };
        let linked = if vm.is_shown() {
            CheckName::Linked.passes("Its provider has shown the VM, and no end of it that is final.")
        } else {
            CheckName::Linked
                .fails("No provider has shown the VM, which may have ended. Import a complete listing of its VMs.")
        };
        let (summary, next_step) = match first.claim {
            Some(claim) => (
                format!(
                    "{} {} been marked for deletion since {since}, and {label} {fate}.",
                    list(claims.iter().map(|claim| claim.label())),
                    agreeing(claims.len(), "has", "have")
                ),
                format!(
                    "Look for a drain that cannot finish, a hook or a finalizer. If the controller has given up, finish the deletion or call it off. See: {}",
                    claim.reading().inspect
                ),
            ),
            None => (
                format!("{label} was told to terminate at {since}, and its provider still shows it terminating."),
                format!("Try to {} it again. If it stays, only the provider's operators can end it.", vm.provider.verb),
            ),
        };
        Statement {
            since,
            checks: vec![listed(all.iter().any(|request| request.dated_at <= at)), linked],
            reason: None,
            vms: vec![vm.id.clone()],
            claims: claims.iter().map(|claim| claim.reference()).collect(),
            summary,
            next_step,
            grounds: all.iter().map(|request| request.sight.shows("Still being deleted")).collect(),
        }
    }))
}

fn requested_at(claim: &Claim, at: Time) -> Option<Time> {
    let version = claim.at(at);
    let leaving = version.taints.iter().filter(|it| it.meaning.class == TaintClass::Leaving).map(|it| it.since);
    leaving.chain(version.dying_since).min()
}
