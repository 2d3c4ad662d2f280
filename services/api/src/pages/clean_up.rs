//! A plan, as the page of a finding or a cause offers it.

use std::time::Duration;

use app::{Plan, PlanParams, Withheld};
use text::{count, duration};

use crate::render::script;

pub struct CleanUp {
    /// Empty unless it has a command.
    pub script: String,
    /// Why some steps have none, other than that they are stale.
    pub reasons: Vec<String>,
    /// The age of the oldest read, of the steps that are withheld for that.
    pub withheld_as_old: Option<Duration>,
    /// The same, of those that are given because the person has asked for them anyway.
    pub given_though_old: Option<Duration>,
}

impl CleanUp {
    pub fn of(plan: &Plan) -> Self {
        let oldest = |withheld| {
            let steps = plan.items.iter().filter(|step| step.withheld == withheld);
            steps.filter_map(|step| Some(plan.at.since(step.last_seen_at?))).max()
        };
        let others =
            plan.items.iter().filter(|step| step.withheld != Some(Withheld::Stale) || step.last_seen_at.is_none());
        let mut reasons: Vec<&str> = others.filter_map(|step| step.why.as_deref()).collect();
        reasons.sort_unstable();
        let sentence = |alike: &[&str]| match plan.items.len() {
            1 => format!("There are no commands, because {}.", alike[0]),
            _ => format!("There are no commands for {}, because {}.", count(alike.len(), "finding"), alike[0]),
        };
        let has_commands = plan.items.iter().any(|step| step.withheld.is_none());
        Self {
            script: if has_commands { text_of(plan) } else { String::new() },
            reasons: reasons.chunk_by(|one, other| one == other).map(sentence).collect(),
            withheld_as_old: oldest(Some(Withheld::Stale)),
            given_though_old: oldest(None).filter(|&age| age > PlanParams::default().max_age),
        }
    }

    /// The `max_age` that lets the stale steps through, for an hour at least.
    pub fn max_age_for_all(&self) -> String {
        format!("{}h", self.withheld_as_old.unwrap_or_default().as_secs() / 3600 + 2)
    }

    pub fn staleness(age: &Duration) -> String {
        format!(
            "The reads that these commands rest on are up to {} old, and what they remove may have come into use since.",
            duration(*age)
        )
    }
}

pub fn text_of(plan: &Plan) -> String {
    script::lines(plan).join("\n") + "\n"
}
