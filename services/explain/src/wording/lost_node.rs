use engine::rules::lost_node::LostNode;

use super::phrases::{claim_label, group_label, vm_label};
use super::voice::{Voice, Wording};

pub const MEANING: &str = "A VM is running, and the Node that it had has gone.";

pub fn words(LostNode { vm, node, group }: &LostNode, voice: &Voice) -> Wording {
    let holder = voice.condition.claims.first().map(claim_label).or(group.as_ref().map(group_label));
    let summary = format!(
        "{} {} {} {} {}, although {} {} it.",
        vm_label(vm),
        voice.verb("has been without", "was without"),
        node.as_ref().map_or_else(|| "its Node".into(), claim_label),
        voice.verb("since", "from"),
        voice.condition.since,
        holder.as_deref().unwrap_or("its group"),
        voice.verb("holds", "held"),
    );
    let next_step = match voice.first_failure() {
        Some(failure) => format!("Nothing may be wrong. {failure}"),
        None => format!(
            "Restart its kubelet, which registers the Node again; or have its owner replace it.{}",
            voice.see_claim()
        ),
    };
    Wording { summary, next_step }
}
