//! A VM has outlived what its owner rule allows.

use std::time::Duration;

use super::advice::clean_up;
use crate::fold::{Case, Sight};
use crate::rules::found::Statement;
use crate::spans::stretches;
use crate::terms::{Confidence, Reason};
use crate::wording::lapse;
use crate::{Inquiry, Known, OwnerRule, Span, Time};

/// A rule's claim ends at `max_age`, or at the date in its keep tag if that is later.
pub fn expired<'w>(
    inquiry: &Inquiry<'w>,
    case: &Case<'w>,
    span: Span,
    rule: &OwnerRule,
) -> Known<Vec<(Span, Statement)>> {
    let (vm, Some(max_age)) = (&case.vm, rule.max_age) else { return Ok(Vec::new()) };
    let keep_tag = |at| Some(vm.at(at).tags.get(rule.keep_tag.as_deref().unwrap_or_default()).copied());

    let mut phases = Vec::new();
    for (span, keep) in stretches(span, vm.history.changes(), keep_tag) {
        let kept_until = keep.and_then(end_of_keeping);
        let since = (vm.born + max_age).max(kept_until.unwrap_or(Time::DAWN));
        let Some(sight) = vm.seen_alive(inquiry, span.starting(since))? else { continue };
        let unreadable = keep.filter(|_| kept_until.is_none());
        let launched = vm.launch.map(|launch| Sight::of_event(launch).shows("Launched"));
        let statement = Statement {
            since,
            confidence: Confidence::when(unreadable.is_none()),
            reason: Some(Reason::Expired),
            vms: vec![vm.id.clone()],
            claims: Vec::new(),
            summary: format!(
                "{} has outlived the {} that the owner rule {} allows.",
                vm.label(sight.at),
                lapse(max_age),
                rule.name
            ),
            next_step: match unreadable {
                Some(value) => {
                    format!("Do not delete it yet: its keep tag says {value:?}, which is no date such as 2030-01-31.")
                }
                None => clean_up(case, sight.at),
            },
            grounds: launched.into_iter().chain([sight.shows("Still alive")]).collect(),
        };
        phases.push((span.starting(sight.at), statement));
    }
    Ok(phases)
}

/// A date alone keeps the VM through that whole day.
fn end_of_keeping(value: &str) -> Option<Time> {
    let rest_of_day = if value.contains(':') { Duration::ZERO } else { Duration::from_hours(24) };
    Some(Time::parse(value)? + rest_of_day)
}
