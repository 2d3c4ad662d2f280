use engine::rules::stuck_taint::StuckTaint;
use model::ClaimSummary;
use text::{agreeing, count, list};

use super::voice::{Voice, Wording};

pub const MEANING: &str = "A Node keeps a taint that should have cleared, and that keeps Pods off it.";

pub fn words(StuckTaint { keys, blocked }: &StuckTaint, voice: &Voice) -> Wording {
    let advice = voice.commands.taint_advice(keys.first().map_or("", String::as_str));
    let summary = format!(
        "{} {} the taint {} {} {}: {}.{}",
        voice.claims(),
        voice.verb("has kept", "kept"),
        list(keys.clone()),
        voice.verb("since", "from"),
        voice.condition.since,
        voice.verb(advice.cause, advice.past_cause),
        waiting(blocked, voice),
    );
    let caveat = voice.first_failure().map(|failure| format!("{failure} ")).unwrap_or_default();
    Wording { summary, next_step: format!("{caveat}{}{}", advice.remedy, voice.see_claim()) }
}

fn waiting(blocked: &[ClaimSummary], voice: &Voice) -> String {
    let Some(first) = blocked.first() else { return String::new() };
    let name =
        |workload: &ClaimSummary| format!("{}/{}", workload.namespace.as_deref().unwrap_or_default(), workload.name);
    let wait = voice.verb(agreeing(blocked.len(), "waits", "wait"), "waited");
    format!(" {} {wait} for it: {}.", count(blocked.len(), &first.kind), list(blocked.iter().map(name)))
}
