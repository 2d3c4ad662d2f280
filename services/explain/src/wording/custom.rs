use engine::rules::custom::{Custom, RuleSubject};

use super::phrases::{resource_label, vm_label};
use super::voice::{Voice, Wording};

pub const MEANING: &str = "One of the rules of the configuration is true of a VM or a resource.";

pub fn words(Custom { rule, message, subject }: &Custom, voice: &Voice) -> Wording {
    let subject = match subject {
        RuleSubject::Vm(vm) => vm_label(vm),
        RuleSubject::Resource(resource) => format!("The {}", resource_label(resource)),
    };
    let fitted = voice.verb("has fitted", "fitted");
    let message = message.as_ref().map_or(".".into(), |message| format!(": {}.", message.trim_end_matches('.')));
    let next_step = voice.first_failure().unwrap_or_else(|| {
        "Do what the rule is for. `vmledger plan` prints commands that delete it only if it is given this finding or the rule's name.".into()
    });
    Wording {
        summary: format!(
            "{subject} {fitted} the rule {rule} {} {}{message}",
            voice.verb("since", "from"),
            voice.condition.since
        ),
        next_step,
    }
}
