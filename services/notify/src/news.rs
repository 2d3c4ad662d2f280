//! Compares what is open with what a destination has been told. So nothing is told twice, whatever the store has been through.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use explain::{Cause, Confidence, Finding};
use model::Time;
use proto::Notice;
use proto::notice::Kind;

use crate::destination::Destination;
use crate::message::BLIND;
use crate::wording;

/// A cause that goes on to leak more is told again, but no sooner than this.
const GROWTH_TOLD_AFTER: Duration = Duration::from_hours(24);
const NEW_BLIND_SPOT_TOLD_AFTER: Duration = Duration::from_hours(1);

pub struct BlindSpot {
    pub id: String,
    pub message: String,
}

pub struct Situation {
    pub now: Time,
    /// All that are open.
    pub findings: Vec<Finding>,
    /// The ids of those that only old reads show, as after an import of history. They are no news.
    pub historical: HashSet<String>,
    /// `None` while it is too early to tell.
    pub blind_spots: Option<Vec<BlindSpot>>,
}

/// `told` has the last notice of each cause that the destination takes to be open.
pub fn news(destination: &Destination, told: &[Notice], situation: &Situation) -> Vec<Notice> {
    let mut by_cause: BTreeMap<&str, Vec<&Finding>> = BTreeMap::new();
    for finding in situation.findings.iter().filter(|finding| destination.wants(finding)) {
        by_cause.entry(&finding.cause).or_default().push(finding);
    }
    let last_of = |cause: &str| told.iter().find(|notice| notice.cause == cause);

    // A finding can come to have another cause, as when a storm forms. It has not closed for that.
    let open: HashSet<&str> = situation.findings.iter().map(|finding| finding.id.as_str()).collect();
    let is_over = |notice: &&Notice| {
        notice.cause != BLIND
            && !by_cause.contains_key(&*notice.cause)
            && !notice.members.iter().any(|id| open.contains(&**id))
    };
    let mut notices: Vec<Notice> = told.iter().filter(is_over).map(wording::closing).collect();

    let known: HashSet<&str> = told.iter().flat_map(|notice| &notice.members).map(String::as_str).collect();
    for (cause, mut findings) in by_cause {
        findings.retain(|finding| !finding.acknowledged && !situation.historical.contains(&*finding.id));
        notices.extend(of_cause(&findings, last_of(cause), &known, situation.now));
    }
    notices.extend(situation.blind_spots.as_ref().and_then(|spots| {
        of_blindness(if destination.wants_blindness() { spots } else { &[] }, last_of(BLIND), situation.now)
    }));

    let stamp = |notice: Notice| {
        let queued_at = last_of(&notice.cause).map_or(Time::MIN, |last| queued_at(last).next()).max(situation.now);
        Notice { destination: destination.name.clone(), queued_at: Some(queued_at.into()), ..notice }
    };
    notices.into_iter().map(stamp).collect()
}

fn of_cause(findings: &[&Finding], last: Option<&Notice>, known: &HashSet<&str>, now: Time) -> Option<Notice> {
    let is_confirmed = findings.iter().any(|finding| finding.confidence == Confidence::Confirmed);
    let has_grown = |last| {
        now.since(queued_at(last)) >= GROWTH_TOLD_AFTER
            && findings.iter().any(|finding| finding.opened_at > queued_at(last))
    };
    let kind = match last {
        None if findings.iter().any(|finding| !known.contains(finding.id.as_str())) => Kind::Opened,
        Some(last) if is_confirmed && !last.confirmed => Kind::Confirmed,
        Some(last) if has_grown(last) => Kind::Opened,
        _ => return None,
    };
    let notice = wording::opening(&Cause::of(findings.iter().copied())?, findings);
    let labels = last.map_or(notice.labels.clone(), |last| last.labels.clone());
    Some(Notice { kind: kind.into(), confirmed: is_confirmed, labels, ..notice })
}

fn of_blindness(spots: &[BlindSpot], last: Option<&Notice>, now: Time) -> Option<Notice> {
    let has_new = |last: &Notice| {
        now.since(queued_at(last)) >= NEW_BLIND_SPOT_TOLD_AFTER
            && spots.iter().take(wording::MOST_MEMBERS).any(|spot| !last.members.contains(&spot.id))
    };
    match (spots, last) {
        ([], Some(last)) => Some(Notice { title: "vmledger can see again".into(), ..wording::closing(last) }),
        ([], None) => None,
        (_, last) => last.is_none_or(has_new).then(|| wording::blindness(spots)),
    }
}

fn queued_at(notice: &Notice) -> Time {
    notice.queued_at.map_or(Time::MIN, Time::from)
}
