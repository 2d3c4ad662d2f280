//! Two owner claims of separate chains hold one VM.

use super::found::{Found, Statement, listed};
use crate::fold::{Basis, Case, Claim, Hold, Sight};
use crate::terms::Kind;
use crate::vocabulary::Reading;
use crate::wording::list;
use crate::{Inquiry, Known, Span, Time};

struct Rivalry<'a, 'w> {
    since: Time,
    rivals: [(&'a Claim<'w>, Sight); 2],
    /// When dated reads had shown both.
    dated_at: Time,
}

pub fn find<'w>(inquiry: &Inquiry<'w>, case: &Case<'w>) -> Known<Found> {
    let owners: Vec<&Hold> =
        case.holds.iter().filter(|hold| hold.claim.is_owner() && hold.basis != Basis::Likeness).collect();
    let mut rivalries = Vec::new();
    for (index, &one) in owners.iter().enumerate() {
        for &other in owners[..index].iter().filter(|other| !are_of_one_chain(&one.claim, &other.claim)) {
            rivalries.extend(rivalry(inquiry, case, other, one)?);
        }
    }

    let cuts = rivalries.iter().map(|(_, rivalry)| rivalry.dated_at);

    Ok(Found::from_causes(Kind::DoubleClaim, &case.vm.id, &rivalries, cuts, |at, first, all| {
        let mut rivals: Vec<_> = all.iter().flat_map(|rivalry| &rivalry.rivals).collect();
        rivals.sort_by_key(|(claim, _)| (claim.born, &claim.id));
        rivals.dedup_by_key(|(claim, _)| &claim.id);
        let claims: Vec<&Claim> = rivals.iter().map(|(claim, _)| *claim).collect();
        let spare = spare_claims(case, &claims, at).1.pop().unwrap_or(first.rivals[1].0);
        Statement {
            since: first.since,
            checks: vec![listed(all.iter().any(|rivalry| rivalry.dated_at <= at))],
            reason: None,
            vms: vec![case.vm.id.clone()],
            claims: rivals.iter().map(|(claim, _)| claim.reference()).collect(),
            summary: format!(
                "{} each hold {}.",
                list(rivals.iter().map(|(claim, _)| claim.label())),
                case.vm.label(at)
            ),
            next_step: format!(
                "Removing either in the usual way ends the VM under the other. Find which one uses it, and remove the other while keeping the VM. {}",
                match spare.reading() {
                    Reading { detach: Some(flag), .. } => format!("`vmledger plan` prints the command, with {flag}."),
                    Reading { inspect, .. } => format!("See: {inspect}"),
                }
            ),
            grounds: rivals.iter().map(|(claim, sight)| sight.shows(&format!("{} holds it", claim.label()))).collect(),
        }
    }))
}

fn are_of_one_chain(one: &Claim, other: &Claim) -> bool {
    let builds_on = |upper: &Claim, lower: &Claim| {
        let (Some(own), Some(its)) = (upper.owner(), lower.owner()) else { return false };
        own.builds_on == Some(its.controller) || (upper.reading().is_adoptive && own != its)
    };
    // A record that is mirrored into another API, or moved to another cluster, keeps its name.
    one.tagged_name() == other.tagged_name() || builds_on(one, other) || builds_on(other, one)
}

/// The rival to keep, and the others. It is the one at work; else one with a purpose, the one that the tags name, the oldest.
pub fn spare_claims<'a, 'w>(
    case: &Case,
    rivals: &[&'a Claim<'w>],
    at: Time,
) -> (Option<&'a Claim<'w>>, Vec<&'a Claim<'w>>) {
    let named = case.vm.at(at).origin.claim_name.as_deref();
    let kept = rivals.iter().copied().min_by_key(|claim| {
        let Reading { is_at_work, roles, .. } = &claim.at(at).reading;
        (!is_at_work, roles.is_empty(), named != Some(claim.tagged_name()), claim.born, &claim.id)
    });
    (kept, rivals.iter().copied().filter(|claim| kept.is_some_and(|kept| kept.id != claim.id)).collect())
}

/// One read that shows both claims is enough. Separate reads may have caught a hand-over, so they must wait.
fn rivalry<'a, 'w>(
    inquiry: &Inquiry<'w>,
    case: &Case<'w>,
    one: &'a Hold<'w>,
    other: &'a Hold<'w>,
) -> Known<Option<(Span, Rivalry<'a, 'w>)>> {
    let overlap = one.span.within(other.span);
    let both_seen = |span| -> Known<Option<(Time, Sight, Sight)>> {
        let sights = one.claim.seen(inquiry, span)?.zip(other.claim.seen(inquiry, span)?);
        Ok(sights.map(|(one, other)| (one.at.max(other.at), one, other)))
    };
    let Some((first, ..)) = both_seen(overlap)? else { return Ok(None) };

    let since = overlap.from.max(case.vm.born.min(first));
    let due = since + inquiry.policy.grace(Kind::DoubleClaim, &case.vm.at(since).tags);
    let opening = match both_seen(Span::instant(first))? {
        None => both_seen(overlap.starting(due))?,
        together => together,
    };
    let Some((at, first, second)) = opening else { return Ok(None) };
    let dated_at = one
        .claim
        .dated(inquiry, overlap.starting(first.at))?
        .max(other.claim.dated(inquiry, overlap.starting(second.at))?);
    Ok(Some((overlap.starting(at), Rivalry { since, rivals: [(&one.claim, first), (&other.claim, second)], dated_at })))
}
