//! A VM has outlived what its owner rule allows.

use std::time::Duration;

use super::advice::next_step;
use crate::fold::{Case, Sight};
use crate::rules::found::{Statement, listed};
use crate::spans::stretches;
use crate::terms::{CheckName, Reason};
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
        let dated_at = vm.dated_alive(inquiry, span.starting(since))?.map_or(Time::NEVER, |sight| sight.at);
        let unreadable = keep.filter(|_| kept_until.is_none()).map(|value| {
            CheckName::OwnTags.fails(format!("Its keep tag says {value:?}. Make that a date, such as 2030-01-31."))
        });
        let launched = vm.launch.map(|launch| Sight::of_event(launch).shows("Launched"));
        phases.extend(stretches(span.starting(sight.at), [dated_at], |at| {
            let checks: Vec<_> = [listed(dated_at <= at)].into_iter().chain(unreadable.clone()).collect();
            Some(Statement {
                since,
                reason: Some(Reason::Expired),
                vms: vec![vm.id.clone()],
                claims: Vec::new(),
                summary: format!(
                    "{} has outlived the {} that the owner rule {} allows.",
                    vm.label(sight.at),
                    lapse(max_age),
                    rule.name
                ),
                next_step: next_step(case, &checks, sight.at),
                grounds: launched.iter().cloned().chain([sight.shows("Still alive")]).collect(),
                checks,
            })
        }));
    }
    Ok(phases)
}

/// A date alone keeps the VM through that whole day.
fn end_of_keeping(value: &str) -> Option<Time> {
    let rest_of_day = if value.contains(':') { Duration::ZERO } else { Duration::from_hours(24) };
    Some(Time::parse(value)? + rest_of_day)
}
