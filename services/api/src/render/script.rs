//! A plan as a shell script, for the command line and for pages alike.

use app::{Gap, Plan, PlanStep, Survivor};
use model::Time;
use text::{count, duration};

pub fn lines(plan: &Plan) -> Vec<String> {
    let (given, withheld): (Vec<&PlanStep>, Vec<&PlanStep>) =
        plan.items.iter().partition(|step| step.withheld.is_none());
    let (at, findings) = (plan.at.format("%FT%TZ"), count(given.len(), "finding"));
    let preamble = [
        Some(format!("As of {at}: commands for {findings}, and {} withheld.", withheld.len())),
        plan.savings
            .as_ref()
            .map(|cost| format!("They save {}.", cost.to_string().replace(" (", ", ").replace(')', ""))),
        (!given.is_empty()).then(|| {
            "Nothing has been run. Read it all first. Each step checks the login and its target, and then acts.".into()
        }),
    ];
    let mut paragraphs: Vec<Vec<String>> = vec![preamble.iter().flatten().map(|text| comment(text)).collect()];
    paragraphs.extend(given.iter().map(|step| guarded(step, plan.at)));
    for alike in withheld.chunk_by(|one, other| one.why == other.why) {
        let why = comment(&format!("Withheld, because {}:", alike[0].why.as_deref().unwrap_or_default()));
        paragraphs
            .push([why].into_iter().chain(alike.iter().map(|step| comment(&format!("  {}", heading(step))))).collect());
    }
    let blind_spot = |gap: &Gap| comment(&format!("Blind spot: {}", gap.message.replace(['(', ')'], "")));
    paragraphs.push(Gap::worst(&plan.gaps).map(blind_spot).collect());
    paragraphs.retain(|lines| !lines.is_empty());
    paragraphs.join(&String::new())
}

/// A step's commands behind their guards, below what they are about. Ages are counted from `now`.
fn guarded(step: &PlanStep, now: Time) -> Vec<String> {
    let age = step.last_seen_at.map(|at| format!(", last seen {} ago", duration(now.since(at))));
    let about = [Some(heading(step) + &age.unwrap_or_default()), description(step, now), step.caution.clone()];
    let mut lines: Vec<String> = about.iter().flatten().map(|text| comment(text)).collect();
    lines.extend(step.survivors.iter().map(|survivor| comment(&survival(survivor))));
    lines.push("if".into());
    lines.extend(if step.guards.is_empty() { vec!["  true".into()] } else { all_of(&step.guards) });
    lines.push("then".into());
    lines.extend(all_of(&step.commands));
    lines.push("else".into());
    lines.push(format!("  echo 'Passed over {}: it has changed, or this login is elsewhere.' >&2", step.finding));
    lines.push("fi".into());
    lines
}

fn heading(step: &PlanStep) -> String {
    let PlanStep { finding, kind, vm, resource, account, region, cluster, .. } = step;
    let facts = [("VM", vm), ("resource", resource), ("account", account), ("region", region), ("cluster", cluster)];
    let facts = facts.into_iter().filter_map(|(name, value)| Some(format!(", {name} {}", value.as_ref()?)));
    format!("{finding} {kind}{}", String::from_iter(facts))
}

/// Who and what its VM or its resource is.
fn description(step: &PlanStep, now: Time) -> Option<String> {
    let name = step.name.as_ref().map_or("It has no name".into(), |name| format!("It is named {name}"));
    let (launched, launch) = match (&step.vm, &step.resource) {
        (None, None) => return None,
        (Some(_), _) => ("launched", "launch"),
        (None, Some(_)) => ("made", "making"),
    };
    let age = step.launched_at.map(|at| format!(" {} ago", duration(now.since(at))));
    let launch = match (age, &step.launched_by) {
        (None, None) => format!("no record tells of its {launch}"),
        (Some(age), None) => format!("{launched}{age}, and no record says by whom"),
        (age, Some(launcher)) => format!("{launched}{} by {launcher}", age.unwrap_or_default()),
    };
    let cost = step.cost.as_ref().map(|cost| format!(". It costs {} a month, {}", cost.monthly(), cost.basis));
    let facts = step.instance_type.iter().cloned().chain(step.state.map(|state| state.to_string())).chain([launch]);
    Some(format!("{name}: {}{}", Vec::from_iter(facts).join(", "), cost.unwrap_or_default()))
}

fn survival(Survivor { kind, provider_id, certain, cost }: &Survivor) -> String {
    let cost = cost.as_ref().map(|cost| format!(", at {} a month", cost.monthly())).unwrap_or_default();
    format!("Its {} {provider_id} {} outlive it{cost}", kind.noun(), if *certain { "will" } else { "may" })
}

fn all_of(commands: &[String]) -> Vec<String> {
    let line = |(number, command)| format!("  {command}{}", if number < commands.len() { " &&" } else { "" });
    (1..).zip(commands).map(line).collect()
}

/// Pasted into zsh, a comment is a command. So it has no character that means anything to a shell.
fn comment(text: &str) -> String {
    let inert = |c: char| if c.is_alphanumeric() || " .,:/-_@+".contains(c) { c } else { '_' };
    format!("# {}", String::from_iter(text.chars().map(inert)))
}
