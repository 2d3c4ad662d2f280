//! What each rule's wording is given, and what it returns.

use engine::rules::{Condition, FindingCause};
use model::commands::Commands;
use text::{agreeing, list};

use super::checks::check;
use super::phrases::claim_label;

pub struct Wording {
    pub summary: String,
    pub next_step: String,
}

/// A finding that has closed is told in the past tense.
#[derive(Clone, Copy, PartialEq)]
pub enum Tense {
    Present,
    Past,
}

pub struct Voice<'a> {
    pub condition: &'a Condition<FindingCause>,
    pub tense: Tense,
    pub commands: &'a dyn Commands,
}

impl Voice<'_> {
    pub fn verb<'w>(&self, present: &'w str, past: &'w str) -> &'w str {
        if self.tense == Tense::Present { present } else { past }
    }

    /// The verb that agrees with the finding's claims.
    pub fn claims_verb<'w>(&self, singular: &'w str, plural: &'w str, past: &'w str) -> &'w str {
        self.verb(agreeing(self.condition.claims.len(), singular, plural), past)
    }

    /// Such as `Machine a and Node b`.
    pub fn claims(&self) -> String {
        list(self.condition.claims.iter().map(claim_label))
    }

    /// Such as ` See: kubectl describe nodes/a`, of the first claim. It is empty if there is none.
    pub fn see_claim(&self) -> String {
        self.condition.claims.first().map(|claim| format!(" See: {}", self.commands.inspect(claim))).unwrap_or_default()
    }

    /// What stands in the way of confirming the finding, and what would settle it.
    pub fn first_failure(&self) -> Option<String> {
        self.condition.checks.iter().find(|check| !check.passed()).map(|failed| check(failed, self.commands))
    }
}
