use engine::rules::outside_termination::OutsideTermination;

use super::phrases::vm_label;
use super::voice::{Voice, Wording};

pub const MEANING: &str = "Someone other than its owner ended a VM that was in use. Nothing leaks.";

pub fn words(OutsideTermination { vm, principal }: &OutsideTermination, voice: &Voice) -> Wording {
    Wording {
        summary: format!("{principal} terminated {} at {}, while {} held it.", vm_label(vm), voice.condition.since, voice.claims()),
        next_step: "Its work was not moved off it first. Have that person or tool remove the claim instead, or leave such VMs alone.".into(),
    }
}
