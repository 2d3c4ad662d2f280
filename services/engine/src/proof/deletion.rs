//! Which deletions were read as unfinished after the grace period.

use model::{Grace, Observation, Segments, Span, Time, segments};

use crate::link::{Claim, LinkedVm};

pub struct OverdueDeletion<'a> {
    pub since: Time,
    pub claim: Option<&'a Claim>,
    pub seen: Observation,
    pub dated_at: Option<Time>,
}

/// The oldest first.
pub fn overdue_deletions<'a>(
    LinkedVm { life, bindings, .. }: &'a LinkedVm,
    grace: &Grace,
) -> Segments<OverdueDeletion<'a>> {
    let due = |since: Time| since + grace.for_tags(&life.at(since).tags);
    let ended_at = life.final_end().map_or(Time::MAX, |end| end.at);
    let mut overdue = Vec::new();
    for binding in bindings {
        let claim = &binding.claim;
        for (span, since) in segments(binding.span.before(ended_at), |now| claim.at(now).leaving_since()) {
            let Some(seen) = claim.seen(span.starting(due(since))) else { continue };
            let dated_at = claim.dated(span.starting(seen.at));
            overdue.push((span.starting(seen.at), OverdueDeletion { since, claim: Some(claim), seen, dated_at }));
        }
    }
    if let Some(end) = &life.end
        && let Some(seen) = life.seen_terminating(Span::onward(due(end.at)))
    {
        let dated_at = life.dated_terminating(Span::onward(seen.at));
        overdue
            .push((Span::new(seen.at, life.gone_at()), OverdueDeletion { since: end.at, claim: None, seen, dated_at }));
    }
    overdue.sort_by_key(|(_, deletion)| deletion.since);
    overdue
}
