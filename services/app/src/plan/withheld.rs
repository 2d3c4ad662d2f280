//! Why a finding gets no commands.

use std::time::Duration;

use explain::{Confidence, Finding};
use model::Time;
use serde::{Deserialize, Serialize};
use text::duration;
use utoipa::ToSchema;

use super::clean_up::CleanUp;
use super::obstacle::Obstacle;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Withheld {
    Closed,
    Suspected,
    Acknowledged,
    /// They would take a VM from under another claim, or from a group that would replace it; or a resource that is in use.
    Held,
    UnsafeName,
    /// No command mends it.
    Manual,
    /// They only make the orchestrator try again, and the finding was not named.
    Retry,
    /// It is of one of the user's rules, and neither it nor the rule was named.
    Unnamed,
    Stale,
    Limit,
    /// Another step removes its whole scaling group.
    Group,
    /// Stopping was asked for, and it is not of a running VM that would stay stopped.
    NotStoppable,
}

/// With its sentence.
pub type Withholding = (Withheld, String);

pub fn withholding(
    finding: &Finding,
    clean_up: &Result<CleanUp, Obstacle>,
    is_named: bool,
    now: Time,
    max_age: Duration,
) -> Option<Withholding> {
    if let Some(at) = finding.closed_at {
        return Some((Withheld::Closed, format!("it closed at {at}")));
    }
    if finding.confidence == Confidence::Suspected {
        return Some((
            Withheld::Suspected,
            "it is only suspected, and its next step names the read that would settle it".into(),
        ));
    }
    if finding.acknowledged {
        let kept = finding.acknowledgement.as_ref().filter(|word| word.kept);
        return Some((
            Withheld::Acknowledged,
            kept.map_or("it is acknowledged".into(), |word| format!("it is {word}")),
        ));
    }
    if let (Some(rule), false) = (&finding.rule, is_named) {
        return Some((Withheld::Unnamed, format!("it is of the rule {rule}, so plan it by its id or by that name")));
    }
    let clean_up = match clean_up {
        Ok(clean_up) => clean_up,
        Err(obstacle) => return Some(because_of(obstacle)),
    };
    if clean_up.only_retries && !is_named {
        let why = "removing it only makes its owner try again. Mend the cause, then plan it by its id";
        return Some((Withheld::Retry, why.into()));
    }
    let why = match clean_up.last_seen.map(|seen| now.since(seen)) {
        Some(age) if age <= max_age => return None,
        Some(age) => format!("it was last seen {} ago, so read its sources again or raise --max-age", duration(age)),
        None => "no complete read of its sources shows it".into(),
    };
    Some((Withheld::Stale, why))
}

pub fn because_of(obstacle: &Obstacle) -> Withholding {
    match obstacle {
        Obstacle::Held(claim) => (Withheld::Held, format!("that would take the VM from under {claim}")),
        Obstacle::InUse => (Withheld::Held, "it is in use, or a claim holds it".into()),
        Obstacle::Reassigned => (Withheld::Held, "its machine or its name has been handed out again since".into()),
        Obstacle::NodeTaken(node) => {
            (Withheld::Held, format!("that would drain and delete Node {node}, which is now a live VM's"))
        }
        Obstacle::NothingToStop => (Withheld::NotStoppable, "it is not of a running VM that would stay stopped".into()),
        Obstacle::Outdated => (Withheld::Closed, "it no longer holds today".into()),
        Obstacle::UnsafeName => (Withheld::UnsafeName, "a name begins with a hyphen or has a control character".into()),
        Obstacle::NeedsAPerson => (Withheld::Manual, "no command mends it, so follow its next step".into()),
    }
}
