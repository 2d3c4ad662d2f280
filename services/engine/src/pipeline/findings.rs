//! Applies the rules, lets one finding hide another, and makes rows of what is left.

use model::check::{Check, Listed};
use model::{Cursor, FindingId, Intervals, Segments, Span, segments};

use super::rows::{Facets, FindingRow};
use crate::entity::Entity;
use crate::policy::ProjectionConfig;
use crate::rules::{AnyFacts, Condition, FindingCause, Kind};

/// Every episode of one kind of finding on one entity, or of one of the user's rules.
pub struct Episodes {
    pub kind: Kind,
    /// In order of time.
    pub conditions: Segments<Condition<FindingCause>>,
}

impl Episodes {
    /// Those of each rule that has any.
    pub fn of(facts: AnyFacts, config: &ProjectionConfig) -> Vec<Self> {
        let mut all: Vec<Self> =
            Kind::ALL.iter().map(|&kind| Self { kind, conditions: kind.check(facts, config.grace(kind)) }).collect();
        all.retain(|episodes| !episodes.conditions.is_empty());
        for episodes in &mut all {
            episodes.conditions.sort_by_key(|(span, _)| *span);
            if matches!(facts, AnyFacts::Vm(facts) if facts.vm.life.has_unknown_zone) {
                episodes.fail_for_unknown_zone();
            }
        }
        all
    }

    /// No grace period is known to have passed, whichever rule counts it.
    fn fail_for_unknown_zone(&mut self) {
        for check in self.conditions.iter_mut().flat_map(|(_, condition)| &mut condition.checks) {
            if matches!(check, Check::Listed(_)) {
                *check = Check::Listed(Listed::ZoneUnknown);
            }
        }
    }

    pub fn open(&self) -> Intervals {
        self.conditions.iter().map(|&(span, _)| span).collect()
    }

    /// Takes out the times of the findings, each with its rank, that outrank this one.
    pub fn give_way_to(&mut self, others: &[(u8, Intervals)]) {
        let Some(own_rank) = self.kind.rule().rank else { return };
        let outranking = others.iter().filter(|(rank, _)| *rank < own_rank);
        self.remove(&outranking.flat_map(|(_, open)| open.spans()).collect());
    }

    pub fn remove(&mut self, times: &Intervals) {
        if times.is_empty() {
            return;
        }
        for (span, condition) in std::mem::take(&mut self.conditions) {
            self.conditions.extend(times.gaps_in(span).into_iter().map(|gap| (gap, condition.clone())));
        }
    }

    pub fn id(&self, entity: &Entity) -> FindingId {
        let user_rule = self.conditions.first().and_then(|(_, condition)| condition.cause.user_rule());
        let kind = user_rule.map_or_else(|| self.kind.to_string(), |name| format!("{}/{name}", self.kind));
        FindingId::new(&kind, &entity.to_string())
    }

    pub fn rows(&self, entity: &Entity, facets: impl Fn(&Cursor) -> Facets) -> Vec<(Span, FindingRow)> {
        let id = self.id(entity);
        let mut rows = Vec::new();
        for episode in self.open().spans() {
            for (span, condition) in self.conditions.iter().filter(|(span, _)| span.overlaps(episode)) {
                let row = |facets| FindingRow { id: id.clone(), episode, facets, condition: condition.clone() };
                rows.extend(
                    segments(*span, |now| Some(facets(now))).into_iter().map(|(span, facets)| (span, row(facets))),
                );
            }
        }
        rows
    }
}
