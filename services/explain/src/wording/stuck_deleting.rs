use engine::rules::stuck_deleting::StuckDeleting;

use super::phrases::vm_label;
use super::voice::{Voice, Wording};

pub const MEANING: &str = "A deletion was asked for, and has not happened.";

pub fn words(stuck: &StuckDeleting, voice: &Voice) -> Wording {
    let (vm, since) = (vm_label(&stuck.vm), voice.condition.since);
    if !stuck.is_of_claim {
        let (shows, verb) = (voice.verb("shows", "showed"), voice.commands.for_vm(&stuck.vm.id).verb);
        return Wording {
            summary: format!("{vm} was told to terminate at {since}, and its provider still {shows} it terminating."),
            next_step: format!("Try to {verb} it again. If it stays, only the provider's operators can end it."),
        };
    }
    let fate = match stuck.is_soft_deleted {
        true => voice.verb("is only soft-deleted", "was only soft-deleted"),
        false => voice.verb("has not ended", "had not ended"),
    };
    let has = voice.claims_verb("has", "have", "had");
    Wording {
        summary: format!("{} {has} been marked for deletion since {since}, and {vm} {fate}.", voice.claims()),
        next_step: format!(
            "Look for a drain that cannot finish, a hook or a finalizer. \
             If the controller has given up, finish the deletion or call it off.{}",
            voice.see_claim()
        ),
    }
}
