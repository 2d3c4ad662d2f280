//! How long a VM was kept for nothing.

use std::time::Duration;

use super::lanes::states;
use super::{Confidence, Finding, State};
use crate::fold::Case;
use crate::spans::union;
use crate::{Inquiry, Known, Span, Subject, Time};

/// A VM's time as an orphan, for as long as nothing that decides its price changed.
pub struct Wasted {
    pub time: Duration,
    pub is_stopped: bool,
    pub is_suspected: bool,
    pub instance_type: String,
}

/// It counts from when each of the VM's orphan findings began, and not from the read that showed it.
pub fn wasted(inquiry: &Inquiry, vm: &Subject, episodes: &[Finding], window: Span) -> Known<Vec<Wasted>> {
    let span = |it: &Finding| Span::new(it.since, it.closed_at.unwrap_or(Time::NEVER)).within(window);
    let mut wasted = Vec::new();
    for case in Case::lives(inquiry, vm)? {
        for orphaned in union(&episodes.iter().map(span).collect::<Vec<_>>()) {
            let confirms = |it: &Finding| it.confidence == Confidence::Confirmed && span(it).overlaps(orphaned);
            for (span, state) in states(&case).into_iter().map(|(span, state)| (span.within(orphaned), state)) {
                wasted.extend((state.is_alive() && !span.is_empty()).then(|| Wasted {
                    time: span.until.since(span.from),
                    is_stopped: state == State::Stopped,
                    is_suspected: !episodes.iter().any(confirms),
                    instance_type: case.vm.at(span.from).instance_type.into(),
                }));
            }
        }
    }
    Ok(wasted)
}
