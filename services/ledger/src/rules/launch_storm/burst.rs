//! A watched group that launches far more than it wants is a storm at once, before any grace period has passed.

use std::time::Duration;

use proto::{Change, Completeness};
use serde::{Deserialize, Serialize};

use super::launches::{Launch, launches_in};
use super::{FEWEST, group_records, most_wanted};
use crate::fold::{Claim, Sight};
use crate::listing::Series;
use crate::terms::Ground;
use crate::{Inquiry, Known, Note, Span, Subject, Time, Topic};

pub const BURST_WINDOW: Duration = Duration::from_mins(10);
/// A burst launches more than this many times what its group wants.
const BURST_FACTOR: usize = 3;

/// Launches too many for the size of a watched group.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Burst {
    pub(super) ground: Ground,
    pub(super) launches: Vec<Launch>,
}

/// The bursts that begin in one hour of a group's launches, as notes to the group.
pub fn bursts(inquiry: &Inquiry, subject: &Subject) -> Known<Vec<(Topic, Note)>> {
    let Some((hour, group)) = subject.hour_and_group() else { return Ok(Vec::new()) };
    let own = launches_in(inquiry, &group, hour)?;
    let Some(sample) = own.first() else { return Ok(Vec::new()) };

    let mut notes = Vec::new();
    for record in group_records(inquiry, &sample.group, sample.cluster.as_deref())? {
        let launches = [own.clone(), launches_in(inquiry, &group, hour + 1)?].concat();
        let mut start = 0;
        while let Some(first) = own.get(start) {
            let inside = &launches[start..launches.partition_point(|launch| launch.at < first.at + BURST_WINDOW)];
            let Some(proof) = proof_of_excess(inquiry, &record, inside)? else {
                start += 1;
                continue;
            };
            let burst = Burst {
                ground: proof.shows(&format!("{} wants far fewer", record.label())),
                launches: inside.iter().map(|&it| it.clone()).collect(),
            };
            notes.push((Topic::Inbox(group.clone()), Note::Burst(burst)));
            start += inside.len();
        }
    }
    Ok(notes)
}

/// Only a write or a watch proves that the group was not scaled up and down again between two reads.
fn proof_of_excess(inquiry: &Inquiry, record: &Claim, launches: &[&Launch]) -> Known<Option<Sight>> {
    let Some(first) = launches.first().filter(|first| record.history.changes().any(|at| at <= first.at)) else {
        return Ok(None);
    };
    let is_excess = |at: Time| {
        let launched = launches.partition_point(|launch| launch.at <= at);
        let wanted = || most_wanted(record, Span::new(first.at, at.next()));
        launched >= FEWEST && wanted().is_some_and(|wanted| launched > wanted * BURST_FACTOR)
    };
    let Some(excess) = launches.iter().find(|launch| is_excess(launch.at)) else { return Ok(None) };
    let due = Span::new(excess.at, first.at + BURST_WINDOW);

    let writes = record.presence.events.iter().filter(|event| matches!(event.change, Some(Change::Claimed(_))));
    let mut proofs: Vec<Sight> = writes.map(|event| Sight::of_event(event)).collect();
    for scope in record.scopes() {
        let series = Series::new(scope, &record.reading().listed_as, Completeness::Complete);
        let read = inquiry.first_read(&series, due.within(record.span()))?;
        proofs.extend(read.filter(|read| read.watched_since <= first.at).map(|read| Sight::of_read(&series, read)));
    }
    Ok(proofs.into_iter().filter(|proof| due.contains(proof.at) && is_excess(proof.at)).min())
}
