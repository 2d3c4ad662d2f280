//! A VM has outlived what its owner rule allows: `max_age`, or the date in its keep tag if that is later.

use model::check::{Check, Listed, OwnTags};
use model::{At, Fact, OwnerRule, Segments, Span, Time, end_of_keeping, segments};

use super::cause::{Orphan, OrphanReason};
use crate::link::{Expectation, LinkedVm, VmFacts};
use crate::rules::rule::Condition;

pub fn check(facts: &VmFacts) -> Segments<Condition<Orphan>> {
    let mut found = Vec::new();
    for (span, expectation) in &facts.unmet_expectations {
        let Expectation::Rule(rule) = expectation else { continue };
        let key = rule.keep_tag.as_deref();
        for (span, keep_tag) in segments(*span, |now| Some(key.and_then(|key| facts.vm.life.at(now).tags.get(key)))) {
            found.extend(expiry(&facts.vm, rule, span, keep_tag).unwrap_or_default());
        }
    }
    found
}

fn expiry(vm: &LinkedVm, rule: &OwnerRule, span: Span, keep_tag: Option<&str>) -> Option<Segments<Condition<Orphan>>> {
    let (life, max_age) = (&vm.life, rule.max_age?);
    let kept_until = keep_tag.and_then(end_of_keeping);
    let since = kept_until.into_iter().fold(life.born + max_age, Time::max);
    let alive = life.seen_alive(span.starting(since))?;
    let dated_at = life.dated_alive(span.starting(since)).map(|dated| dated.at);

    let unreadable = match (keep_tag, kept_until) {
        (Some(value), None) => Some(Check::OwnTags(OwnTags::UnreadableKeepTag { value: value.into() })),
        _ => None,
    };
    Some(segments(span.starting(alive.at), |now| {
        Some(Condition {
            since,
            cause: Orphan::new(vm, OrphanReason::Expired { rule: rule.name.clone(), max_age }, now),
            vms: vec![life.id.clone()],
            claims: Vec::new(),
            checks: [Listed::if_dated(now.has_reached(dated_at))].into_iter().chain(unreadable.clone()).collect(),
            evidence: life.launch_evidence().into_iter().chain([alive.shows(Fact::StillAlive)]).collect(),
        })
    }))
}
