//! A plan's steps as a shell script, for the command line and for pages alike.

use app::PlanStep;
use model::Time;
use text::duration;

/// A step's commands behind their guards, below what they are about. Ages are counted from `now`.
pub fn of(step: &PlanStep, now: Time) -> Vec<String> {
    let age = step.last_seen_at.map(|at| format!(", last seen {} ago", duration(now.since(at))));
    let about = [Some(heading(step) + &age.unwrap_or_default()), description(step, now), step.caution.clone()];
    let mut lines: Vec<String> = about.iter().flatten().map(|text| comment(text)).collect();
    lines.push("if".into());
    lines.extend(if step.guards.is_empty() { vec!["  true".into()] } else { all_of(&step.guards) });
    lines.push("then".into());
    lines.extend(all_of(&step.commands));
    lines.push("else".into());
    lines.push(format!("  echo 'Passed over {}: it has changed, or this login is elsewhere.' >&2", step.finding));
    lines.push("fi".into());
    lines
}

pub fn heading(step: &PlanStep) -> String {
    let PlanStep { finding, kind, vm, account, region, cluster, .. } = step;
    let facts = [("VM", vm), ("account", account), ("region", region), ("cluster", cluster)];
    let facts = facts.into_iter().filter_map(|(name, value)| Some(format!(", {name} {}", value.as_ref()?)));
    format!("{finding} {kind}{}", String::from_iter(facts))
}

/// Who and what its VM is.
fn description(step: &PlanStep, now: Time) -> Option<String> {
    let name = step.name.as_ref().map_or("It has no name".into(), |name| format!("It is named {name}"));
    let instance_type = step.instance_type.as_ref().map(|name| format!("{name}, ")).unwrap_or_default();
    let age = step.launched_at.map(|at| format!(" {} ago", duration(now.since(at))));
    let launch = match (age, &step.launched_by) {
        (None, None) => "no record tells of its launch".into(),
        (Some(age), None) => format!("launched{age}, and no record says by whom"),
        (age, Some(launcher)) => format!("launched{} by {launcher}", age.unwrap_or_default()),
    };
    let cost = step.cost.as_ref().map(|cost| format!(". It costs {} a month, {}", cost.monthly(), cost.basis));
    Some(format!("{name}: {instance_type}{}, {launch}{}", step.state?, cost.unwrap_or_default()))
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
