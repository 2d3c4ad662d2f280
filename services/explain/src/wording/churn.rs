use engine::rules::churn::{Churn, MOST_LISTED, SHORT_LIFE};
use text::{count, duration};

use super::phrases::group_label;
use super::voice::{Voice, Wording};

pub const MEANING: &str = "A group keeps launching VMs that it ends within minutes. Nothing leaks.";

pub fn words(Churn { group }: &Churn, voice: &Voice) -> Wording {
    let listed = voice.condition.vms.len();
    let at_least = if listed == MOST_LISTED { "at least " } else { "" };
    Wording {
        summary: format!(
            "{} launched {at_least}{} that joined, and ended each within {}. The first was at {}.",
            group_label(group),
            count(listed, "VM"),
            duration(SHORT_LIFE),
            voice.condition.since,
        ),
        next_step: "Look for Pods that ask for a Node and then do not run on it, or a scale-down that is too eager. \
                    If each VM is meant to run one short job, acknowledge this."
            .into(),
    }
}
