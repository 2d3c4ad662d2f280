//! `plan`, as a shell script.

use api::script;
use app::{Plan, PlanStep};
use text::count;

use super::gaps;
use super::layout::Text;
use super::printable::Printable;

impl Printable for Plan {
    const COLUMNS: &[&str] = &[
        "finding",
        "kind",
        "vm",
        "account",
        "region",
        "cluster",
        "last_seen_at",
        "commands",
        "caution",
        "withheld",
        "why",
        "guards",
        "name",
        "instance_type",
        "state",
        "launched_at",
        "launched_by",
        "group",
        "cost.per_hour",
        "cost.per_month",
        "cost.currency",
        "cost.basis",
    ];

    fn describe(&self, text: &mut Text) {
        let (given, withheld): (Vec<&PlanStep>, Vec<&PlanStep>) =
            self.items.iter().partition(|step| step.withheld.is_none());
        let findings = count(given.len(), "finding");
        comment(
            text,
            &format!("As of {}: commands for {findings}, and {} withheld.", self.at.format("%FT%TZ"), withheld.len()),
        );
        if let Some(savings) = &self.savings {
            comment(text, &format!("They save {}.", savings.to_string().replace(" (", ", ").replace(')', "")));
        }
        if !given.is_empty() {
            comment(
                text,
                "Nothing has been run. Read it all first. Each step checks the login and its target, and then acts.",
            );
        }
        for step in given {
            text.gap();
            script::of(step, self.at).iter().for_each(|line| text.line(line));
        }
        for alike in withheld.chunk_by(|one, other| one.why == other.why) {
            text.gap();
            comment(text, &format!("Withheld, because {}:", alike[0].why.as_deref().unwrap_or_default()));
            alike.iter().for_each(|step| comment(text, &format!("  {}", script::heading(step))));
        }
        if !self.gaps.is_empty() {
            text.gap();
        }
        gaps::worst(&self.gaps)
            .for_each(|gap| comment(text, &format!("Blind spot: {}", gap.message.replace(['(', ')'], ""))));
    }
}

fn comment(text: &mut Text, comment: &str) {
    text.line(&script::comment(comment));
}
