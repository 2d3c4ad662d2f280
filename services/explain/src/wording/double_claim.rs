use engine::rules::double_claim::DoubleClaim;

use super::phrases::vm_label;
use super::voice::{Voice, Wording};

pub const MEANING: &str = "An orchestrator has handed out one VM twice.";

pub fn words(DoubleClaim { vm, spare }: &DoubleClaim, voice: &Voice) -> Wording {
    let how = match voice.commands.detach_flag(spare) {
        Some(flag) => format!("`vmledger plan` prints the command, with {flag}."),
        None => format!("See: {}", voice.commands.inspect(spare)),
    };
    Wording {
        summary: format!("{} each {} {}.", voice.claims(), voice.verb("hold", "held"), vm_label(vm)),
        next_step: format!(
            "Removing either in the usual way ends the VM under the other. \
             Find which one uses it, and remove the other while keeping the VM. {how}"
        ),
    }
}
