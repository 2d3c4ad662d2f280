//! When two claims were both read as holding one VM.

use model::{Grace, Observation, Span, Time};

use crate::fold::Life;
use crate::link::{Claim, Rivalry};

pub struct SeenRivals<'a> {
    pub since: Time,
    pub rivals: [(&'a Claim, Observation); 2],
    /// When records whose times are no guess had shown both.
    pub dated_at: Option<Time>,
}

/// One listing that shows both claims is enough. Separate ones may have caught a hand-over, so they must wait.
pub fn seen_together<'a>(life: &Life, rivalry: &Rivalry<'a>, grace: &Grace) -> Option<(Span, SeenRivals<'a>)> {
    let Rivalry { span, claims: [one, other] } = *rivalry;
    let both_seen = |span| one.seen(span).zip(other.seen(span));
    let first_seen_at = both_seen(span).map(|(one, other)| one.at.max(other.at))?;
    let since = span.from.max(life.born.min(first_seen_at));
    let due = span.starting(since + grace.for_tags(&life.at(since).tags));
    let (one_seen, other_seen) = both_seen(Span::instant(first_seen_at)).or_else(|| both_seen(due))?;

    let dated = one.dated(span.starting(one_seen.at)).zip(other.dated(span.starting(other_seen.at)));
    let open = span.starting(one_seen.at.max(other_seen.at));
    Some((
        open,
        SeenRivals {
            since,
            rivals: [(one, one_seen), (other, other_seen)],
            dated_at: dated.map(|(one, other)| one.max(other)),
        },
    ))
}
