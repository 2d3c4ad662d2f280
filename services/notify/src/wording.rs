//! What a notice says. It is plain text, which each kind of destination escapes in its own way.

use std::collections::BTreeMap;

use explain::{Cause, Finding};
use model::Time;
use proto::Notice;
use proto::notice::Kind;
use text::{count, list, printable};

use crate::message::{BLIND, within};
use crate::news::BlindSpot;

/// With the two below, it keeps a notice well within one event.
pub const MOST_MEMBERS: usize = 1000;
const MOST_LINES: usize = 10;
const LONGEST_LINE: usize = 1000;

pub fn opening(cause: &Cause, findings: &[&Finding]) -> Notice {
    let first = cause.first;
    let place =
        first.cluster.as_ref().or(first.account.as_ref()).map(|place| format!(" in {place}")).unwrap_or_default();
    let size = cause.size().unwrap_or_else(|| count(cause.findings().count(), "finding"));
    let cost = cause.cost().map(|cost| format!(", {cost}")).unwrap_or_default();
    let each = |label, field| {
        Some(cause.distinct(field))
            .filter(|values| !values.is_empty())
            .map(|values| format!("{label}: {}", list(values.into_iter().map(String::from))))
    };
    let lines = [
        Some(first.summary.clone()),
        each("Name", |finding| &finding.name),
        each("Type", |finding| &finding.instance_type),
        each("Launched by", |finding| &finding.launched_by),
        each("Team", |finding| &finding.team),
        Some(format!("Next: {}", first.next_step)),
        Some(format!("To see it: vmledger show {}", first.cause)),
    ];
    let kind = first.kind.to_string();
    let labels = [
        ("kind", Some(&kind)),
        ("team", first.team.as_ref()),
        ("cluster", first.cluster.as_ref()),
        ("account", first.account.as_ref()),
    ];
    let children = findings
        .iter()
        .copied()
        .filter(|finding| finding.parent.is_some() && finding.parent.as_ref() == Some(&first.id));
    Notice {
        cause: first.cause.to_string(),
        members: cause.findings().chain(children).take(MOST_MEMBERS).map(|finding| finding.id.to_string()).collect(),
        title: plain(&format!("{kind}{place} ({}): {size}{cost}", first.confidence)),
        lines: lines.iter().flatten().map(|line| plain(line)).collect(),
        labels: labels.into_iter().filter_map(|(name, value)| Some((name.into(), plain(value?)))).collect(),
        ..Notice::default()
    }
}

pub fn closing(last: &Notice) -> Notice {
    Notice { kind: Kind::Closed.into(), lines: Vec::new(), settled: false, problem: String::new(), ..last.clone() }
}

pub fn blindness(spots: &[BlindSpot]) -> Notice {
    let messages = spots.iter().take(MOST_LINES).map(|spot| plain(&spot.message));
    Notice {
        cause: BLIND.into(),
        kind: Kind::Opened.into(),
        members: spots.iter().take(MOST_MEMBERS).map(|spot| spot.id.clone()).collect(),
        title: format!("vmledger has {}, so it may miss leaks", count(spots.len(), "blind spot")),
        lines: messages.chain(["To see them: vmledger sources".into()]).collect(),
        ..Notice::default()
    }
}

/// What `notify test` sends.
pub fn sample(destination: &str, now: Time) -> Notice {
    Notice {
        destination: destination.into(),
        cause: "test".into(),
        queued_at: Some(now.into()),
        kind: Kind::Opened.into(),
        title: "A test from vmledger".into(),
        lines: vec![plain(&format!(
            "Leaks will be told here, as the [[notify]] {destination} says. Nothing is wrong."
        ))],
        labels: BTreeMap::from([("kind".into(), "test".into())]),
        ..Notice::default()
    }
}

fn plain(text: &str) -> String {
    within(&printable(text), LONGEST_LINE).into()
}
