//! What each VM tells its group.
//!
//! A group's launches are filed by the hour, so that one more launch never makes anyone read them all.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::fold::Case;
use crate::rules::Found;
use crate::spans::union;
use crate::terms::{Confidence, Ground, Kind, Standing};
use crate::vocabulary::Group;
use crate::{Inquiry, Known, Note, Span, Subject, Time, Topic};

const HOUR_MILLIS: i64 = 3_600_000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Launch {
    pub(super) at: Time,
    pub(super) vm: Subject,
    pub(super) group: Group,
    pub(super) cluster: Option<String>,
    /// Otherwise only its tags tie it to the group.
    pub(super) is_shown_to_be_owned: bool,
    /// When it was alive and not claimed.
    pub(super) loose: Vec<Span>,
}

/// A launch that has had an `orphan` or a `never-joined` finding.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Waste {
    pub(super) launch: Launch,
    pub(super) kind: Kind,
    pub(super) open: Vec<Span>,
    pub(super) confirmed_at: Time,
    pub(super) grounds: Vec<Ground>,
}

pub fn launch_notes(
    inquiry: &Inquiry,
    case: &Case,
    findings: &[Found],
    standings: &[(Span, Standing)],
) -> Vec<(Topic, Note)> {
    let vm = &case.vm;
    let (Some(at), Some(group)) = (vm.launched_at, case.group(Time::LATEST)) else { return Vec::new() };
    if vm.was_launched_by_hand(inquiry) {
        return Vec::new();
    }
    let cluster = case.cluster(Time::LATEST).map(String::from);
    let path = [&vm.place.account, &vm.place.region, cluster.as_deref().unwrap_or_default(), &group.name];
    let subject = Subject::group(&path.join("/"));
    let loose: Vec<Span> = standings.iter().filter(|(_, it)| *it != Standing::Claimed).map(|&(span, _)| span).collect();
    let is_shown_to_be_owned = case.is_shown_to_be_owned(Time::LATEST);
    let launch =
        Launch { at, vm: vm.id.clone(), group: group.clone(), cluster, is_shown_to_be_owned, loose: union(&loose) };

    let wasteful = || findings.iter().filter(|found| found.kind.is_waste());
    let phases = || wasteful().flat_map(|found| found.phases.iter().map(|(span, it)| (found.kind, *span, it)));
    let waste = phases().min_by_key(|&(_, span, _)| span).map(|(kind, _, first)| Waste {
        launch: launch.clone(),
        kind,
        open: union(&wasteful().flat_map(Found::spans).collect::<Vec<_>>()),
        confirmed_at: phases()
            .filter(|(.., it)| it.confidence() == Confidence::Confirmed)
            .map(|(_, span, _)| span.from)
            .fold(Time::NEVER, Time::min),
        grounds: first
            .grounds
            .iter()
            .map(|it| Ground { text: format!("{}: {}", vm.id, it.text), ..it.clone() })
            .collect(),
    });
    let filed = (Topic::Inbox(Subject::launches(hour(at), &subject)), Note::Launch(launch));
    waste.map(|waste| (Topic::Inbox(subject), Note::Waste(waste))).into_iter().chain([filed]).collect()
}

impl Waste {
    pub(super) fn wasted_at(&self) -> Time {
        self.open.first().map_or(Time::NEVER, |span| span.from)
    }
}

fn hour(time: Time) -> i64 {
    time.millis().div_euclid(HOUR_MILLIS)
}

pub fn launches_in<'w>(inquiry: &Inquiry<'w>, group: &Subject, hour: i64) -> Known<Vec<&'w Launch>> {
    let notes = inquiry.notes(Topic::Inbox(Subject::launches(hour, group)))?.iter();
    Ok(notes.filter_map(|note| if let Note::Launch(launch) = note { Some(launch) } else { None }).collect())
}

/// The launches in the hour of each of these times and in the hour after, in order.
pub fn launches_around<'w>(
    inquiry: &Inquiry<'w>,
    group: &Subject,
    times: impl Iterator<Item = Time>,
) -> Known<Vec<&'w Launch>> {
    let hours: BTreeSet<i64> = times.flat_map(|time| [hour(time), hour(time) + 1]).collect();
    Ok(hours.into_iter().map(|hour| launches_in(inquiry, group, hour)).collect::<Known<Vec<_>>>()?.concat())
}
