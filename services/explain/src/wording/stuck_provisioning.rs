use engine::rules::stuck_provisioning::StuckProvisioning;

use super::voice::{Voice, Wording};

pub const MEANING: &str = "An orchestrator waits for a VM, and has not been given one.";

pub fn words(stuck: &StuckProvisioning, voice: &Voice) -> Wording {
    let complaint = match (&stuck.message, &stuck.phase) {
        (Some(message), _) => format!(" It {}: {message}", voice.verb("says", "said")),
        (None, Some(phase)) => format!(" Its phase {} {phase}.", voice.verb("is", "was")),
        (None, None) => String::new(),
    };
    let waited = voice.verb("has waited for a VM since", "waited for a VM from");
    Wording {
        summary: format!("{} {waited} {}.{complaint}", voice.claims(), voice.condition.since),
        next_step: format!(
            "Mend what keeps the provider from giving it one (quota, capacity, constraints), or remove it.{}",
            voice.see_claim()
        ),
    }
}
