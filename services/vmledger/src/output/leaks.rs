//! `leaks` and `sources`.

use std::collections::BTreeSet;

use api::{Gap, GapKind, Leaks, Poller, Source, Sources};
use ledger::count;
use ledger::listing::{CLUSTERS, VMS};
use ledger::view::{self, Finding, Kind};

use super::text::{Text, aligned, joined, or_dash};
use super::{EMPTY_LEDGER, Printable};

/// `sources` lists the rest.
pub const MOST_GAPS: usize = 5;
/// More orphans than this of one cause are one row.
const MOST_REPEATS: usize = 5;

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
    ];

    fn describe(&self, text: &mut Text) {
        let (findings, coverage) = (&self.page.items, &self.coverage);
        if is_empty(&coverage.gaps) {
            return EMPTY_LEDGER.lines().for_each(|line| text.line(line));
        }
        // Each finding that gets a row, and how many more that row stands for.
        let mut shown: Vec<(&Finding, usize)> = Vec::new();
        for (first, others) in view::causes(findings) {
            let folds = others.len() >= MOST_REPEATS && status(first).is_empty();
            shown.push((first, if folds { others.len() } else { 0 }));
            shown.extend(others.into_iter().filter(|_| !folds).map(|other| (other, 0)));
        }

        let header = ["ID", "KIND", "CLUSTER", "VMS", "AGE", "CONFIDENCE", ""].map(String::from);
        let rows = shown.iter().map(|(it, _)| {
            let (kind, vms) = (it.kind.to_string(), it.vms.len().to_string());
            [
                it.id.clone(),
                kind,
                or_dash(it.cluster.as_ref()),
                vms,
                text.age(it.since),
                it.confidence.to_string(),
                status(it),
            ]
        });
        let mut lines = aligned([header].into_iter().chain(rows)).into_iter();
        text.line(
            &lines.next().filter(|_| !shown.is_empty()).unwrap_or_else(|| none_found(coverage.is_blind()).into()),
        );
        for ((finding, more), line) in shown.into_iter().zip(lines) {
            text.line(&line);
            explain(text, finding);
            if let Some(cluster) = finding.cluster.as_ref().filter(|_| more > 0) {
                let cluster = shlex::try_quote(cluster).unwrap_or_default();
                text.prose(
                    "  ",
                    &format!("And {more} more like it: vmledger vms --standing orphaned --cluster {cluster}"),
                );
            }
        }

        text.gap();
        text.prose("", &format!("{}.  {}", self.balance, reads(text, &coverage.sources)));
        gaps(text, &coverage.gaps, MOST_GAPS);
    }
}

fn explain(text: &mut Text, finding: &Finding) {
    text.prose("  ", &finding.summary);
    match (finding.closed_at, finding.kind) {
        (Some(_), _) => {}
        (None, Kind::LaunchStorm) => text.prose("  ", &format!("Next: vmledger show {}", finding.id)),
        (None, _) => text.prose("  ", &format!("Next: {}", finding.next_step)),
    }
}

fn none_found(is_blind: bool) -> &'static str {
    if is_blind { "No leaks in what the ledger can see." } else { "No leaks." }
}

pub fn status(finding: &Finding) -> String {
    match finding.closed_at {
        Some(at) => format!("closed {at}"),
        None if finding.acknowledged => "acknowledged".into(),
        None => String::new(),
    }
}

fn reads(text: &Text, sources: &[Source]) -> String {
    let sources = || sources.iter().filter(|source| !source.retired);
    // An account's scopes differ only after a slash, by their region.
    let accounts: BTreeSet<_> = sources().filter(|it| it.kind == VMS).map(|it| it.scope.split('/').next()).collect();
    let clusters: BTreeSet<_> =
        sources().filter(|it| it.kind != VMS && it.kind != CLUSTERS).map(|it| &it.scope).collect();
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

fn is_empty(gaps: &[Gap]) -> bool {
    gaps.iter().any(|gap| gap.kind == GapKind::Empty)
}

pub fn gaps(text: &mut Text, gaps: &[Gap], most: usize) {
    if !gaps.is_empty() {
        text.line("Blind spots:");
    }
    gaps.iter().take(most).for_each(|gap| text.prose("  ", &gap.message));
    if gaps.len() > most {
        text.line(&format!("  and {} more: vmledger sources", gaps.len() - most));
    }
}

impl Printable for Sources {
    const COLUMNS: &[&str] = &[
        "scope",
        "kind",
        "clusters",
        "last_read_at",
        "completeness",
        "members",
        "last_complete_at",
        "lag_seconds",
        "retired",
    ];

    fn describe(&self, text: &mut Text) {
        if is_empty(&self.gaps) {
            return EMPTY_LEDGER.lines().for_each(|line| text.line(line));
        }
        let sources: Vec<_> = self
            .items
            .iter()
            .map(|it| {
                let age = if it.retired { "retired".into() } else { text.age(it.last_read_at) };
                [
                    it.scope.clone(),
                    it.kind.clone(),
                    joined(&it.clusters),
                    it.members.to_string(),
                    it.last_read_at.to_string(),
                    age,
                    it.completeness.to_string(),
                ]
            })
            .collect();
        text.listing("", ["SCOPE", "KIND", "CLUSTER", "MEMBERS", "LAST READ", "AGE", "COMPLETENESS"], sources);
        text.gap();
        let outcome = |poller: &Poller| if poller.problem.is_some() { "failed" } else { "ok" };
        let pollers: Vec<_> =
            self.pollers.iter().map(|it| [it.name.clone(), text.age(it.polled_at), outcome(it).into()]).collect();
        text.listing("", ["POLLER", "AGE", "LAST TURN"], pollers);
        text.gap();
        gaps(text, &self.gaps, usize::MAX);
        text.gap();
        let imports = self.imports.iter().map(|it| {
            let retracted = if it.retracted { "retracted" } else { "" };
            [
                it.batch.clone(),
                it.recorded_at.to_string(),
                it.source.clone(),
                it.events.to_string(),
                it.newest_event_at.to_string(),
                retracted.into(),
            ]
        });
        text.listing("", ["BATCH", "IMPORTED", "SOURCE", "EVENTS", "NEWEST EVENT", ""], imports);
    }
}
