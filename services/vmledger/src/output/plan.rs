//! `plan`, as a shell script.

use api::{Plan, Step};
use ledger::{count, lapse};

use super::Printable;
use super::leaks::MOST_GAPS;
use super::text::Text;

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
    ];

    fn describe(&self, text: &mut Text) {
        let (given, withheld): (Vec<&Step>, Vec<&Step>) = self.items.iter().partition(|step| step.withheld.is_none());
        let findings = count(given.len(), "finding");
        comment(
            text,
            &format!("As of {}: commands for {findings}, and {} withheld.", self.at.format("%FT%TZ"), withheld.len()),
        );
        if !given.is_empty() {
            comment(text, "Nothing has been run. Read each command, and run it logged in to the account above it.");
        }
        for step in given {
            text.gap();
            let age = step.last_seen_at.map(|at| format!(", last seen {} ago", lapse(self.at.since(at))));
            comment(text, &format!("{}{}", heading(step), age.unwrap_or_default()));
            step.caution.iter().for_each(|caution| comment(text, caution));
            for (number, command) in (1..).zip(&step.commands) {
                text.line(&format!("{command}{}", if number < step.commands.len() { " &&" } else { "" }));
            }
        }
        for alike in withheld.chunk_by(|one, other| one.why == other.why) {
            text.gap();
            comment(text, &format!("Withheld, because {}:", alike[0].why.as_deref().unwrap_or_default()));
            alike.iter().for_each(|step| comment(text, &format!("  {}", heading(step))));
        }
        if !self.gaps.is_empty() {
            text.gap();
        }
        self.gaps
            .iter()
            .take(MOST_GAPS)
            .for_each(|gap| comment(text, &format!("Blind spot: {}", gap.message.replace(['(', ')'], ""))));
    }
}

fn heading(Step { finding, kind, vm, account, region, cluster, .. }: &Step) -> String {
    let facts = [("VM", vm), ("account", account), ("region", region), ("cluster", cluster)];
    let facts = facts.into_iter().filter_map(|(name, value)| Some(format!(", {name} {}", value.as_ref()?)));
    format!("{finding} {kind}{}", String::from_iter(facts))
}

/// Pasted into zsh, a comment is a command. So it has no character that means anything to a shell.
fn comment(text: &mut Text, comment: &str) {
    let inert = |c: char| if c.is_alphanumeric() || " .,:/-_@+".contains(c) { c } else { '_' };
    text.line(&format!("# {}", String::from_iter(comment.chars().map(inert))));
}
