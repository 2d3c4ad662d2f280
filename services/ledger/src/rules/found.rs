//! A finding over time.

use crate::spans::{bounds, covers, spans_where, stretches, union};
use crate::terms::{Check, CheckName, ClaimRef, Confidence, Ground, Kind, Reason};
use crate::{Span, Subject, Time, event};

/// Every episode of one kind of finding on one subject.
pub struct Found {
    pub kind: Kind,
    subject: Subject,
    /// In order of time. Those that touch are one episode.
    pub phases: Vec<(Span, Statement)>,
}

/// What a finding says for a while.
#[derive(Clone, PartialEq)]
pub struct Statement {
    pub since: Time,
    pub checks: Vec<Check>,
    pub reason: Option<Reason>,
    pub vms: Vec<Subject>,
    pub claims: Vec<ClaimRef>,
    pub summary: String,
    pub next_step: String,
    pub grounds: Vec<Ground>,
}

impl Found {
    pub fn new(kind: Kind, subject: &Subject, phases: Vec<(Span, Statement)>) -> Self {
        Self { kind, subject: subject.clone(), phases }
    }

    /// Makes one finding of causes that come and go: at any time, `state` speaks for those that hold then.
    pub fn from_causes<C>(
        kind: Kind,
        subject: &Subject,
        causes: &[(Span, C)],
        more_cuts: impl IntoIterator<Item = Time>,
        state: impl Fn(Time, &C, Vec<&C>) -> Statement,
    ) -> Self {
        let cuts = causes.iter().flat_map(|(span, _)| span.bounds()).chain(more_cuts);
        let phases = stretches(Span::ALWAYS, cuts, |at| {
            let holding: Vec<&C> =
                causes.iter().filter(|(span, _)| span.contains(at)).map(|(_, cause)| cause).collect();
            Some(state(at, holding.first()?, holding))
        });
        Self::new(kind, subject, phases)
    }

    /// It has no time in it, so it survives late events and rebuilds.
    pub fn id(&self) -> String {
        let kind: &str = self.kind.into();
        format!("f-{}", &event::digest(&[kind.as_bytes(), self.subject.as_str().as_bytes()])[..12])
    }

    pub fn is_something(&self) -> bool {
        !self.phases.is_empty()
    }

    /// Its episodes.
    pub fn spans(&self) -> Vec<Span> {
        union(&self.phases.iter().map(|&(span, _)| span).collect::<Vec<_>>())
    }

    pub fn except(self, spans: &[Span]) -> Self {
        let phases = self.phases.into_iter().flat_map(|(span, statement)| {
            spans_where(span, bounds(spans), |at| !covers(spans, at)).into_iter().map(move |it| (it, statement.clone()))
        });
        Self { phases: phases.collect(), ..self }
    }
}

impl Statement {
    pub fn confidence(&self) -> Confidence {
        Confidence::of(&self.checks)
    }
}

/// The check that the read which shows a condition has a time of its own.
pub(super) fn listed(is_dated: bool) -> Check {
    if is_dated {
        CheckName::Listed.passes("A read from after the grace period shows it.")
    } else {
        CheckName::Listed
            .fails("Only its file's modification time dates the read that shows it. Import that with --observed-at.")
    }
}

/// What stands in the way of confirming a finding, and what would settle it.
pub(super) fn first_doubt(checks: &[Check]) -> Option<&str> {
    checks.iter().find(|check| !check.passed).map(|check| check.detail.as_str())
}
