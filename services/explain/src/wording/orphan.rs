use engine::rules::orphan::{Orphan, OrphanReason, Tie};
use text::duration;

use super::phrases::{claim_label, cluster_label, group_label, vm_label};
use super::voice::{Voice, Wording};

pub const MEANING: &str = "A VM is alive, and the controller that should keep a record of it has none.";

pub fn words(orphan: &Orphan, voice: &Voice) -> Wording {
    Wording {
        summary: format!("{} {}.", vm_label(&orphan.vm), reason(&orphan.reason, voice)),
        next_step: next_step(orphan, voice),
    }
}

fn reason(reason: &OrphanReason, voice: &Voice) -> String {
    let (has, is, holds) = (voice.verb("has", "had"), voice.verb("is", "was"), voice.verb("holds", "held"));
    let outlived = voice.verb("has outlived", "outlived");
    match reason {
        OrphanReason::Expired { rule, max_age } => {
            format!("{outlived} the {} that the owner rule {rule} allows", duration(*max_age))
        }
        OrphanReason::OwnerGone { cluster, at, is_stated } => {
            let fate = if *is_stated { "ended at" } else { "was gone from its controller's list by" };
            format!("{outlived} {}, which {fate} {at}", cluster_label(cluster))
        }
        OrphanReason::Duplicate { tie, claim, holds: other } => {
            let tie = match tie {
                Tie::Launch => "was launched for".into(),
                Tie::Tags => format!("{is} tagged for"),
                Tie::Name => format!("{has} the name of"),
            };
            format!("{tie} {}, which {holds} {other} instead", claim_label(claim))
        }
        OrphanReason::Released { claim, at } => {
            let holder = claim.as_ref().map_or_else(|| "its group".into(), claim_label);
            format!("{is} still there, though {holder} let go of it by {at}")
        }
        OrphanReason::NeverClaimed { tie, controller, group, claim_kind, cluster } => {
            let group = group.as_ref().map(|group| format!(" for {}", group_label(group))).unwrap_or_default();
            let tie = match tie {
                Tie::Launch => format!("was launched by {controller}{group}"),
                Tie::Tags => format!("{has} {controller}'s tags{group}"),
                Tie::Name => format!("{has} a Node or a name that {} to {controller}", voice.verb("points", "pointed")),
            };
            format!(
                "{tie}, and no {} of {} {holds} it",
                claim_kind.as_deref().unwrap_or("claim"),
                cluster_label(cluster)
            )
        }
    }
}

fn next_step(Orphan { vm, place, scaling_group, node, .. }: &Orphan, voice: &Voice) -> String {
    if let Some(failure) = voice.first_failure() {
        return format!("Do not delete it yet. {failure}");
    }
    if let Some(group) = scaling_group {
        return format!(
            "Check that nothing on it is needed, then delete {}, which would only replace it.",
            group_label(group)
        );
    }
    let within_account =
        place.account.as_ref().and_then(|account| vm.id.local().strip_prefix(account)?.strip_prefix('/'));
    let mut end_it = format!("{} {}", voice.commands.for_vm(&vm.id).verb, within_account.unwrap_or(vm.id.local()));
    let place: Vec<&str> = place.account.as_deref().into_iter().chain(place.region.as_deref()).collect();
    if !place.is_empty() {
        end_it += &format!(" ({})", place.join(", "));
    }
    match node {
        Some(node) => format!("It runs {}: drain that, then {end_it}.", claim_label(node)),
        None => format!("Check that nothing on it is needed, then {end_it}."),
    }
}
