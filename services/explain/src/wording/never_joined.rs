use engine::rules::never_joined::NeverJoined;

use super::phrases::{claim_label, group_label, vm_label};
use super::voice::{Voice, Wording};

pub const MEANING: &str = "A VM was launched to be a Node, and has not become one.";

pub fn words(NeverJoined { vm, group }: &NeverJoined, voice: &Voice) -> Wording {
    let holder = voice.condition.claims.first().map(claim_label).or(group.as_ref().map(group_label));
    let summary = format!(
        "{} {} {}, although {} {} it.",
        vm_label(vm),
        voice.verb("has not become a Node since", "did not become a Node after"),
        voice.condition.since,
        holder.as_deref().unwrap_or("its group"),
        voice.verb("holds", "held"),
    );
    let next_step = match voice.first_failure() {
        Some(failure) => format!("Nothing may be wrong. {failure}"),
        None => format!(
            "Read its console log, and check its route and credentials to the API server. Terminating it only launches another.{}",
            voice.see_claim()
        ),
    };
    Wording { summary, next_step }
}
