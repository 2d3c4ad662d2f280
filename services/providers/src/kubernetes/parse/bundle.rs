//! must-gather, Insights and Troubleshoot folders, in which a tree of files is one listing.

use std::io::Read;

use formats::{Bundle, Cause, Context};
use model::Time;

pub const BUNDLE: Bundle = Bundle { root, is_irrelevant, should_hold_claims, is_timestamp, read_timestamp };

/// The folders that stand at the top of a bundle, and how far below them its files lie at the least.
const TOPS: [(&str, usize); 6] = [
    ("cluster-scoped-resources/", 2),
    ("namespaces/", 3),
    ("cluster-resources/", 1),
    ("config/node/", 1),
    ("config/machines/", 2),
    ("machinesets/", 2),
];

/// The top of the bundle that a file is in.
fn root(path: &str) -> Option<&str> {
    let starts = [0].into_iter().chain(path.match_indices('/').map(|(at, _)| at + 1));
    let is_inside = |rest: &str| {
        TOPS.iter().any(|&(top, depth)| rest.strip_prefix(top).is_some_and(|below| below.split('/').count() >= depth))
    };
    starts.map(|at| path.split_at(at)).find(|&(_, rest)| rest == "timestamp" || is_inside(rest)).map(|(root, _)| root)
}

/// Whether a file of a bundle cannot be about VMs. Most are logs, and some are Secrets.
fn is_irrelevant(path: &str) -> bool {
    root(path).is_some_and(|root| {
        let path = &path[root.len()..];
        let folders = [
            "nodes",
            "node",
            "machines",
            "machinesets",
            "machinepools",
            "nodeclaims",
            "nodepools",
            "leases",
            "pods",
            "timestamp",
        ];
        let is_named = |part: &str| folders.contains(&part.split('.').next().unwrap_or(part));
        !path.rsplit('/').take(3).any(is_named) || path.contains("/logs/") || path.contains(".log")
    })
}

/// Whether a file of a bundle should hold claims, so that the listing has a hole if it does not.
fn should_hold_claims(path: &str) -> bool {
    root(path).is_some_and(|root| ["/node", "/machines"].iter().any(|part| path[root.len()..].contains(part)))
}

fn is_timestamp(path: &str) -> bool {
    path.rsplit('/').next() == Some("timestamp")
}

/// Its first line, such as `2024-10-24 14:43:32.75036013 +0000 UTC m=+0.34`, is when the gathering began.
fn read_timestamp(input: &mut dyn Read, context: &mut Context) -> Result<(), Cause> {
    let mut text = String::new();
    input.take(256).read_to_string(&mut text)?;
    let start: Vec<&str> = text.split_whitespace().take(3).collect();
    let start =
        chrono::DateTime::parse_from_str(&start.join(" "), "%Y-%m-%d %H:%M:%S%.f %z").map_err(|_| Cause::Unknown)?;
    context.draft.captured = Some((Time::from(start.to_utc()), "its timestamp file"));
    context.recognise();
    Ok(())
}
