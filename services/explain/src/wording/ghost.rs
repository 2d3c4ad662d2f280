use engine::rules::ghost::{Fate, Ghost};
use text::list;

use super::phrases::{claim_label, vm_label};
use super::voice::{Voice, Wording};

pub const MEANING: &str = "An orchestrator still counts on a VM that has ended.";

pub fn words(ghost: &Ghost, voice: &Voice) -> Wording {
    let at = ghost.ended_at;
    let fate = match &ghost.fate {
        Fate::TerminatedBy(principal) => format!("was terminated at {at} by {principal}"),
        Fate::Freed => format!("was free by {at}"),
        Fate::Ended => format!("ended at {at}"),
        Fate::Reassigned => format!("was in other hands by {at}"),
        Fate::Unlisted => format!("was missing from its provider's listing at {at}"),
    };
    let points = voice.claims_verb("points", "point", "pointed");
    Wording {
        summary: format!("{} still {points} at {}, which {fate}.", voice.claims(), vm_label(&ghost.vm)),
        next_step: next_step(ghost, voice),
    }
}

fn next_step(ghost: &Ghost, voice: &Voice) -> String {
    if let Some(failure) = voice.first_failure() {
        return format!("Remove nothing yet. {failure}");
    }
    let Some(first) = ghost.removable.first() else {
        return format!(
            "Find out why its controller still lists the VM, and do not delete the record.{}",
            voice.see_claim()
        );
    };
    let how = voice.commands.detach_flag(first).map(|flag| format!(" with {flag}")).unwrap_or_default();
    let why = if ghost.has_owner_claim {
        "the orchestrator can replace the VM"
    } else {
        "nothing waits for the VM to come back"
    };
    format!(
        "Remove {}{how}, so that {why}. `vmledger plan` prints the commands, unless they would harm another VM.",
        list(ghost.removable.iter().map(claim_label))
    )
}
