//! One of the user's own rules has been true for its period, in a listing from after that.

use model::check::Listed;
use model::{At, Fact, Grace, Intervals, ResourceSummary, Segments, VmSummary, segments};
use serde::{Deserialize, Serialize};

use super::rule::{Condition, Remedy, Rule};
use crate::fold::{Life, ResourceLife};
use crate::user_rule::UserRule;

pub const RULE: Rule = Rule { name: "rule", grace: None, rank: None, remedy: Remedy::Remove, waste: None };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Custom {
    pub rule: String,
    pub message: Option<String>,
    pub subject: RuleSubject,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum RuleSubject {
    Vm(VmSummary),
    Resource(ResourceSummary),
}

/// One of the user's rules, and when it is true of one VM or resource.
pub struct CustomFacts<'a> {
    pub rule: &'a UserRule,
    pub life: AnyLife<'a>,
    pub is_true: Intervals,
}

#[derive(Clone, Copy)]
pub enum AnyLife<'a> {
    Vm(&'a Life),
    Resource(&'a ResourceLife),
}

pub fn check(CustomFacts { rule, life, is_true }: &CustomFacts, _: &Grace) -> Segments<Condition<Custom>> {
    let mut found = Vec::new();
    for span in is_true.spans() {
        let due = span.starting(span.from + rule.period);
        let (seen, dated_at) = match life {
            AnyLife::Vm(vm) => (vm.seen_alive(due), vm.dated_alive(due).map(|dated| dated.at)),
            AnyLife::Resource(resource) => (resource.seen(due), resource.dated(due)),
        };
        let Some(seen) = seen else { continue };
        found.extend(segments(span.starting(seen.at), |now| {
            let (subject, vms) = match life {
                AnyLife::Vm(vm) => (RuleSubject::Vm(vm.summary(now)), vec![vm.id.clone()]),
                AnyLife::Resource(resource) => (RuleSubject::Resource(resource.summary(now)), Vec::new()),
            };
            Some(Condition {
                since: span.from,
                cause: Custom { rule: rule.name.clone(), message: rule.message.clone(), subject },
                vms,
                claims: Vec::new(),
                checks: vec![Listed::if_dated(now.has_reached(dated_at))],
                evidence: vec![seen.shows(Fact::FitsRule)],
            })
        }));
    }
    found
}
