//! A resource is unused, no claim holds it, and the VM or cluster that owns it has ended or is read without it.

use std::time::Duration;

use model::check::Check;
use model::{At, Fact, Grace, Observation, ResourceSummary, Segments, segments};
use serde::{Deserialize, Serialize};

use super::rule::{Condition, Remedy, Rule};
use crate::link::ResourceFacts;
pub use crate::proof::LeftBy;
use crate::proof::LeftoverProof;

pub const RULE: Rule =
    Rule { name: "leftover", grace: Some(Duration::from_hours(1)), rank: None, remedy: Remedy::Remove, waste: None };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Leftover {
    pub resource: ResourceSummary,
    pub left_by: LeftBy,
}

pub fn check(
    ResourceFacts { resource, unheld_intervals }: &ResourceFacts,
    grace: &Grace,
) -> Segments<Condition<Leftover>> {
    let life = &resource.life;
    let creation = life.creation.as_deref().map(|event| Observation::of_event(event).shows(Fact::Created));
    let mut found = Vec::new();
    for interval in unheld_intervals {
        let proof = LeftoverProof { resource, interval, grace: grace.for_tags(&life.at(interval.span.from).tags) };
        let abandonments = proof.abandonments();
        found.extend(segments(interval.span, |now| {
            let known = abandonments.iter().filter(|abandonment| now.has_reached(abandonment.at()));
            let best = known
                .min_by_key(|abandonment| (!abandonment.owner_check.passed(), !abandonment.listed(now).passed()))?;
            Some(Condition {
                since: best.since,
                cause: Leftover { resource: life.summary(now), left_by: best.left_by.clone() },
                vms: Vec::new(),
                claims: Vec::new(),
                checks: vec![
                    best.listed(now),
                    best.owner_check.clone(),
                    Check::Idle(proof.idle(now)),
                    Check::Disposable(proof.disposable(now)),
                ],
                evidence: creation
                    .iter()
                    .cloned()
                    .chain([best.of_owner.clone(), best.seen.shows(Fact::StillUnused)])
                    .collect(),
            })
        }));
    }
    found
}
