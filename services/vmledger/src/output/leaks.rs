//! `leaks` and `sources`.

use std::collections::BTreeSet;

use app::{Gap, GapKind, Leaks, PollerStatus, SourceCoverage, Sources};
use engine::rules::Kind;
use explain::{Finding, by_cause};
use model::listing::{CLUSTERS, VMS};
use text::count;

use super::layout::{Text, aligned, joined, or_dash};
use super::printable::Printable;

pub const EMPTY_LEDGER: &str = "\
The ledger is empty. `vmledger scan` fills it with the logins that this machine has.
Or give it what your provider has, and then what your cluster holds:
  aws ec2 describe-instances --include-managed-resources --output json | vmledger import - --observed-at now --complete
  kubectl get nodes,nodeclaims.karpenter.sh -o json | vmledger import - --observed-at now --complete --cluster NAME
Or see it work first: vmledger demo";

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
        for (first, others) in by_cause(findings) {
            let folds = others.len() >= MOST_REPEATS && status(first).is_empty();
            shown.push((first, if folds { others.len() } else { 0 }));
            shown.extend(others.into_iter().filter(|_| !folds).map(|other| (other, 0)));
        }

        let header = ["ID", "KIND", "CLUSTER", "VMS", "AGE", "CONFIDENCE", ""].map(String::from);
        let rows = shown.iter().map(|(finding, _)| {
            let (kind, vms) = (finding.kind.to_string(), finding.vms.len().to_string());
            [
                finding.id.to_string(),
                kind,
                or_dash(finding.cluster.as_ref()),
                vms,
                text.age(finding.since),
                finding.confidence.to_string(),
                status(finding),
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

fn reads(text: &Text, sources: &[SourceCoverage]) -> String {
    let sources = || sources.iter().filter(|source| !source.retired);
    // An account's scopes differ only after a slash, by their region.
    let accounts: BTreeSet<_> =
        sources().filter(|source| source.kind == VMS).map(|source| source.scope.split('/').next()).collect();
    let clusters: BTreeSet<_> =
        sources().filter(|source| source.kind != VMS && source.kind != CLUSTERS).map(|source| &source.scope).collect();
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
            .map(|source| {
                let age = if source.retired { "retired".into() } else { text.age(source.last_read_at) };
                [
                    source.scope.clone(),
                    source.kind.clone(),
                    joined(&source.clusters),
                    source.members.to_string(),
                    source.last_read_at.to_string(),
                    age,
                    source.completeness.to_string(),
                ]
            })
            .collect();
        text.listing("", ["SCOPE", "KIND", "CLUSTER", "MEMBERS", "LAST READ", "AGE", "COMPLETENESS"], sources);
        text.gap();
        let outcome = |poller: &PollerStatus| if poller.problem.is_some() { "failed" } else { "ok" };
        let pollers: Vec<_> = self
            .pollers
            .iter()
            .map(|poller| [poller.name.clone(), text.age(poller.polled_at), outcome(poller).into()])
            .collect();
        text.listing("", ["POLLER", "AGE", "LAST POLL"], pollers);
        text.gap();
        gaps(text, &self.gaps, usize::MAX);
        text.gap();
        let imports = self.imports.iter().map(|import| {
            let retracted = if import.retracted { "retracted" } else { "" };
            [
                import.batch.clone(),
                import.recorded_at.to_string(),
                import.source.clone(),
                import.events.to_string(),
                import.newest_event_at.to_string(),
                retracted.into(),
            ]
        });
        text.listing("", ["BATCH", "IMPORTED", "SOURCE", "EVENTS", "NEWEST EVENT", ""], imports);
    }
}
