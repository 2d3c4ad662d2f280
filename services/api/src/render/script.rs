//! A plan's steps as a shell script, for the command line and for pages alike.

use ledger::{Time, lapse};

use crate::Step;

impl Step {
    /// Its commands behind their guards, below what they are about. Ages are counted from `now`.
    pub fn script(&self, now: Time) -> Vec<String> {
        let age = self.last_seen_at.map(|at| format!(", last seen {} ago", lapse(now.since(at))));
        let about = [Some(self.heading() + &age.unwrap_or_default()), self.description(now), self.caution.clone()];
        let mut lines: Vec<String> = about.iter().flatten().map(|text| comment(text)).collect();
        lines.push("if".into());
        lines.extend(if self.guards.is_empty() { vec!["  true".into()] } else { all_of(&self.guards) });
        lines.push("then".into());
        lines.extend(all_of(&self.commands));
        lines.push("else".into());
        lines.push(format!("  echo 'Passed over {}: it has changed, or this login is elsewhere.' >&2", self.finding));
        lines.push("fi".into());
        lines
    }

    pub fn heading(&self) -> String {
        let Self { finding, kind, vm, account, region, cluster, .. } = self;
        let facts = [("VM", vm), ("account", account), ("region", region), ("cluster", cluster)];
        let facts = facts.into_iter().filter_map(|(name, value)| Some(format!(", {name} {}", value.as_ref()?)));
        format!("{finding} {kind}{}", String::from_iter(facts))
    }

    /// Who and what its VM is.
    fn description(&self, now: Time) -> Option<String> {
        let name = self.name.as_ref().map_or("It has no name".into(), |name| format!("It is named {name}"));
        let instance_type = self.instance_type.as_ref().map(|name| format!("{name}, ")).unwrap_or_default();
        let age = self.launched_at.map(|at| format!(" {} ago", lapse(now.since(at))));
        let launch = match (age, &self.launched_by) {
            (None, None) => "no record tells of its launch".into(),
            (Some(age), None) => format!("launched{age}, and no record says by whom"),
            (age, Some(launcher)) => format!("launched{} by {launcher}", age.unwrap_or_default()),
        };
        Some(format!("{name}: {instance_type}{}, {launch}", self.state?))
    }
}

fn all_of(commands: &[String]) -> Vec<String> {
    let line = |(number, command)| format!("  {command}{}", if number < commands.len() { " &&" } else { "" });
    (1..).zip(commands).map(line).collect()
}

/// Pasted into zsh, a comment is a command. So it has no character that means anything to a shell.
pub fn comment(text: &str) -> String {
    let inert = |c: char| if c.is_alphanumeric() || " .,:/-_@+".contains(c) { c } else { '_' };
    format!("# {}", String::from_iter(text.chars().map(inert)))
}
