//! `leaks`: the findings, what they cost, what else is worth a look, and what the ledger could not see.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use app::{Leaks, SourceCoverage, TeamCost, UnusedResources, WorthALook};
use cost::{Basis, Cost, LIST_PRICE_BASIS};
use engine::rules::Kind;
use explain::{Cause, Finding, short_principal, worst_first};
use model::listing::{CLUSTERS, VMS};
use text::{count, list};

use super::layout::{Text, aligned, monthly, or_dash};
use super::printable::Printable;
use super::{gaps, lists};

/// More findings than this of one cause are one row.
const MOST_REPEATS: usize = 5;
const MOST_TEAMS: usize = 10;

impl Printable for Leaks {
    const COLUMNS: &[&str] = &[
        "id",
        "kind",
        "reason",
        "confidence",
        "since",
        "opened_at",
        "closed_at",
        "vms",
        "claims",
        "account",
        "cluster",
        "team",
        "parent",
        "acknowledged",
        "summary",
        "next_step",
        "cause",
        "name",
        "instance_type",
        "region",
        "launched_by",
        "cost.per_hour",
        "cost.per_month",
        "cost.currency",
        "cost.basis",
        "advisory",
        "rule",
        "resources",
    ];

    fn describe(&self, text: &mut Text) {
        let coverage = &self.coverage;
        if gaps::explain_if_empty(text, &coverage.gaps) {
            return;
        }
        let rows = rows(&self.page.items, text.is_sorted);
        if rows.iter().all(|row| row.first.advisory) {
            text.line(&none_found(coverage.is_blind(), self.acknowledged));
            text.gap();
        }
        describe_findings(text, &rows);
        describe_cost(text, self.cost.as_ref(), &self.teams);
        if let Some(worth_a_look) = &self.worth_a_look {
            describe_unowned(text, worth_a_look);
            describe_unused(text, &worth_a_look.unused);
        }

        text.gap();
        let mut costs =
            self.cost.iter().chain(self.worth_a_look.iter().flat_map(|own| own.cost.iter().chain(&own.unused.cost)));
        if costs.any(|cost| matches!(cost.basis, Basis::Estimated | Basis::Mixed)) {
            text.prose("", &format!("Estimates are {LIST_PRICE_BASIS}. Import a bill for your own."));
        }
        text.prose("", &format!("{}.  {}", self.balance, reads(text, &coverage.sources)));
        gaps::describe_worst(text, &coverage.gaps);
    }
}

/// One for each large cause, and one for each finding of a small one.
fn rows(findings: &[Finding], is_sorted: bool) -> Vec<Cause<'_>> {
    let mut rows = Vec::new();
    for cause in worst_first(findings) {
        if cause.others.len() >= MOST_REPEATS {
            rows.push(cause);
        } else {
            rows.extend(cause.findings().map(Cause::alone));
        }
    }
    if is_sorted {
        let positions: HashMap<_, usize> =
            findings.iter().map(|finding| (&finding.id, finding.opened_at)).zip(0..).collect();
        rows.sort_by_key(|row| row.findings().map(|finding| positions[&(&finding.id, finding.opened_at)]).min());
    } else {
        rows.sort_by_cached_key(|row| Reverse((row.first.needs_attention(), Cost::rank(&row.cost()))));
    }
    rows
}

fn describe_findings(text: &mut Text, rows: &[Cause]) {
    let cells = |row: &Cause| {
        let (first, commonest) = (row.first, |field| commonest(&row.distinct(field)));
        [
            if row.others.is_empty() { first.id.to_string() } else { first.cause.to_string() },
            first.kind.to_string(),
            or_dash(first.cluster.as_ref()),
            if row.resources().is_empty() { row.vms().len().to_string() } else { "-".into() },
            commonest(|finding| &finding.instance_type),
            commonest(|finding| &finding.region),
            text.age(row.since()),
            monthly(&row.cost()),
            first.confidence.to_string(),
            status(first),
        ]
    };
    let header =
        ["ID", "KIND", "CLUSTER", "VMS", "TYPE", "REGION", "AGE", "A MONTH", "CONFIDENCE", ""].map(String::from);
    let mut lines = aligned([header].into_iter().chain(rows.iter().map(cells))).into_iter();
    lines.next().filter(|_| !rows.is_empty()).iter().for_each(|header| text.line(header));
    for (row, line) in rows.iter().zip(lines) {
        text.line(&line);
        explain(text, row);
    }
}

fn commonest(values: &[&str]) -> String {
    if values.len() > 1 { format!("{} +{}", values[0], values.len() - 1) } else { or_dash(values.first()) }
}

fn explain(text: &mut Text, row: &Cause) {
    let first = row.first;
    text.prose("  ", &first.summary);
    let launchers =
        list(row.distinct(|finding| &finding.launched_by).into_iter().map(|name| short_principal(name).into()));
    let who = [
        first.team.as_ref().map(|team| format!("Team {team}.")),
        (!launchers.is_empty())
            .then(|| format!("{} by {launchers}.", if first.resources.is_empty() { "Launched" } else { "Made" })),
    ];
    if let who @ [_, ..] = &who.into_iter().flatten().collect::<Vec<_>>()[..] {
        text.prose("  ", &who.join(" "));
    }
    match (first.closed_at, first.kind) {
        (Some(_), _) => {}
        (None, Kind::LaunchStorm) => text.prose("  ", &format!("Next: vmledger show {}", first.id)),
        (None, _) => text.prose("  ", &format!("Next: {}", first.next_step)),
    }
    if !row.others.is_empty() {
        text.prose("  ", &format!("And {} more like it: vmledger show {}", row.others.len(), first.cause));
    }
}

fn describe_cost(text: &mut Text, cost: Option<&Cost>, teams: &[TeamCost]) {
    let Some(cost) = cost else { return };
    text.heading(&format!("Wasted: {cost}"));
    if teams.iter().any(|team| team.team.is_some()) {
        let row = |team: &TeamCost| [team.team.clone().unwrap_or("no team".into()), team.size(), monthly(&team.cost)];
        text.table("  ", teams.iter().take(MOST_TEAMS).map(row));
    }
    if teams.len() > MOST_TEAMS {
        text.line(&format!("  and {} more: vmledger leaks -o json", teams.len() - MOST_TEAMS));
    }
}

fn describe_unowned(text: &mut Text, WorthALook { vms, cost, dearest, owner_rules, .. }: &WorthALook) {
    if *vms == 0 {
        return;
    }
    let cost = cost.as_ref().map(|cost| format!(", for {cost}")).unwrap_or_default();
    text.gap();
    text.prose("", &format!("Worth a look: {} unowned or uncovered{cost}", count(*vms as usize, "VM")));
    let rows: Vec<_> = dearest
        .iter()
        .map(|vm| {
            [
                vm.id.to_string(),
                or_dash(vm.name.as_ref()),
                or_dash(vm.instance_type.as_ref()),
                or_dash(vm.region.as_ref()),
                or_dash(vm.launched_at.map(|at| text.age(at))),
                monthly(&vm.cost),
                or_dash(vm.launched_by.as_deref().map(short_principal)),
            ]
        })
        .collect();
    text.listing("  ", ["ID", "NAME", "TYPE", "REGION", "AGE", "A MONTH", "LAUNCHED BY"], rows);
    for rule in owner_rules {
        text.prose(
            "  ",
            "Some look like those of a tool that should have ended them. This rule makes the old ones orphans:",
        );
        rule.lines().for_each(|line| text.line(&format!("    {line}")));
    }
}

fn describe_unused(text: &mut Text, unused: &UnusedResources) {
    if unused.resources > 0 {
        text.gap();
        text.prose("", &format!("Worth a look: {unused}"));
        lists::describe_resources(text, "  ", &unused.dearest);
    }
}

fn none_found(is_blind: bool, acknowledged: u64) -> String {
    let seen = if is_blind { " in what the ledger can see" } else { "" };
    if acknowledged == 0 {
        format!("No leaks{seen}.")
    } else {
        format!("No new leaks{seen}; {acknowledged} acknowledged: vmledger leaks --all")
    }
}

pub fn status(finding: &Finding) -> String {
    match (finding.closed_at, &finding.acknowledgement) {
        (Some(at), _) => format!("closed {at}"),
        (None, Some(word)) => if word.kept { "kept" } else { "acknowledged" }.into(),
        (None, None) => if finding.advisory { "advisory" } else { "" }.into(),
    }
}

fn reads(text: &Text, sources: &[SourceCoverage]) -> String {
    let sources = || sources.iter().filter(|source| source.is_missed());
    let of_providers: BTreeSet<_> = sources().filter(|source| source.kind == VMS).map(|source| &source.scope).collect();
    // An account's scopes differ only after a slash, by their region.
    let accounts: BTreeSet<_> = of_providers.iter().map(|scope| scope.split('/').next()).collect();
    let clusters: BTreeSet<_> = sources()
        .filter(|source| !of_providers.contains(&source.scope) && source.kind != CLUSTERS && !source.is_of_resources())
        .map(|source| &source.scope)
        .collect();
    match sources().map(|source| source.last_read_at).min() {
        Some(oldest) => format!(
            "Read: {}, {}; the oldest read is {} old.",
            count(accounts.len(), "account"),
            count(clusters.len(), "cluster"),
            text.age(oldest)
        ),
        None => "Read: no listing.".into(),
    }
}
