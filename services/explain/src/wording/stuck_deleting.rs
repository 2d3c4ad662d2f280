use engine::rules::stuck_deleting::StuckDeleting;
use model::VmSummary;

use super::phrases::vm_label;
use super::voice::{Voice, Wording};

pub const MEANING: &str = "A deletion was asked for, and has not happened.";

pub fn words(stuck: &StuckDeleting, voice: &Voice) -> Wording {
    match stuck {
        StuckDeleting::Claim { vm, is_soft_deleted } => of_claim(vm, *is_soft_deleted, voice),
        StuckDeleting::Vm(vm) => of_vm(vm, voice),
        StuckDeleting::Cluster { phase } => of_cluster(phase.as_deref(), voice),
    }
}

fn of_claim(vm: &VmSummary, is_soft_deleted: bool, voice: &Voice) -> Wording {
    let fate = match is_soft_deleted {
        true => voice.verb("is only soft-deleted", "was only soft-deleted"),
        false => voice.verb("has not ended", "had not ended"),
    };
    let (has, since) = (voice.claims_verb("has", "have", "had"), voice.condition.since);
    Wording {
        summary: format!(
            "{} {has} been marked for deletion since {since}, and {} {fate}.",
            voice.claims(),
            vm_label(vm)
        ),
        next_step: format!(
            "Look for a drain that cannot finish, a hook or a finalizer. \
             If the controller has given up, finish the deletion or call it off.{}",
            voice.see_claim()
        ),
    }
}

fn of_vm(vm: &VmSummary, voice: &Voice) -> Wording {
    let (shows, verb, since) =
        (voice.verb("shows", "showed"), voice.commands.for_vm(&vm.id).verb, voice.condition.since);
    Wording {
        summary: format!(
            "{} was told to terminate at {since}, and its provider still {shows} it terminating.",
            vm_label(vm)
        ),
        next_step: format!("Try to {verb} it again. If it stays, only the provider's operators can end it."),
    }
}

fn of_cluster(phase: Option<&str>, voice: &Voice) -> Wording {
    let (lists, since) = (voice.verb("lists", "listed"), voice.condition.since);
    let phase = phase.map(|phase| format!(" as {phase}")).unwrap_or_default();
    Wording {
        summary: format!(
            "{} was being deleted by {since}, and its controller still {lists} it{phase}.",
            voice.claims()
        ),
        next_step: format!(
            "Look for a load balancer, a port or a volume that will not go, and then delete it again.{}",
            voice.see_claim()
        ),
    }
}
