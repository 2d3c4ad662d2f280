//! An owner claim has no VM.

use super::found::{Found, Statement, listed};
use crate::fold::{Claim, Link};
use crate::spans::{spans_where, stretches};
use crate::terms::Kind;
use crate::vocabulary::Pointer;
use crate::{Inquiry, Known, Time};

pub fn find<'w>(inquiry: &Inquiry<'w>, claim: &Claim<'w>, links: &[Link]) -> Known<Found> {
    let is_waiting = |at| {
        let version = claim.at(at);
        let has_vm = version.reading.vm != Pointer::Unset || !version.record.node_name.is_empty();
        claim.is_owner() && !has_vm && !links.iter().any(|link| link.span.contains(at))
    };
    let cuts = claim.history.changes().chain(links.iter().flat_map(|link| link.span.bounds()));

    let mut phases = Vec::new();
    for span in spans_where(claim.span(), cuts, is_waiting) {
        // A key that had a VM, and has none again, is that of a new record.
        let is_reborn = claim.history.steps().any(|(at, it)| at < span.from && it.reading.vm != Pointer::Unset);
        let record = claim.at(span.from).record;
        let since = record.created_at.or(record.status_at).filter(|_| is_reborn).map_or(claim.born, Time::from);
        let due = since + inquiry.policy.grace(Kind::StuckProvisioning, &claim.labels());
        let Some(sight) = claim.seen(inquiry, span.starting(due))? else { continue };
        let dated_at = claim.dated(inquiry, span.starting(due))?;
        phases.extend(stretches(span.starting(sight.at), claim.history.changes().chain([dated_at]), |at| {
            let record = claim.at(at).record;
            let complaint = match (record.message.as_str(), record.phase.as_str()) {
                ("", "") => String::new(),
                ("", phase) => format!(" Its phase is {phase}."),
                (message, _) => format!(" It says: {message}"),
            };
            Some(Statement {
                since,
                checks: vec![listed(dated_at <= at)],
                reason: None,
                vms: Vec::new(),
                claims: vec![claim.reference()],
                summary: format!("{} has waited for a VM since {since}.{complaint}", claim.label()),
                next_step: format!("Mend what keeps the provider from giving it one (quota, capacity, constraints), or remove it. See: {}", claim.reading().inspect),
                grounds: vec![sight.shows(&format!("{} has no VM", claim.label()))],
            })
        }));
    }
    Ok(Found::new(Kind::StuckProvisioning, &claim.id, phases))
}
