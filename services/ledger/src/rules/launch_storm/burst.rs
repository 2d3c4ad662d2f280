//! A watched group that launches far more than it wants is a storm at once, before any grace period has passed.

use std::time::Duration;

use proto::Change;
use serde::{Deserialize, Serialize};

use super::launches::{Launch, launches_in};
use super::{FEWEST, group_records, most_wanted};
use crate::fold::Sight;
use crate::view::Ground;
use crate::{Inquiry, Known, Note, Span, Subject, Topic};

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
        // Only a watch proves that the group was not scaled up and down again between two reads.
        let writes = record.presence.events.iter().filter(|event| matches!(event.change, Some(Change::Claimed(_))));
        let writes: Vec<Sight> = writes.map(|event| Sight::of_event(event)).collect();
        if writes.is_empty() {
            continue;
        }
        let launches = [own.clone(), launches_in(inquiry, &group, hour + 1)?].concat();
        let mut start = 0;
        while let Some(first) = own.get(start) {
            let window = Span::new(first.at, first.at + BURST_WINDOW);
            let inside = &launches[start..launches.partition_point(|launch| launch.at < window.until)];
            let is_excess = |write: &&Sight| {
                let launched = inside.partition_point(|launch| launch.at <= write.at);
                let wanted = most_wanted(&record, Span::new(first.at, write.at.next()));
                launched >= FEWEST && wanted.is_some_and(|wanted| launched > wanted * BURST_FACTOR)
            };
            let was_read = record.history.changes().any(|at| at <= first.at);
            let Some(write) = writes.iter().filter(|it| was_read && window.contains(it.at)).find(is_excess) else {
                start += 1;
                continue;
            };
            let burst = Burst {
                ground: write.shows(&format!("{} wants far fewer", record.label())),
                launches: inside.iter().map(|&it| it.clone()).collect(),
            };
            notes.push((Topic::Inbox(group.clone()), Note::Burst(burst)));
            start += inside.len();
        }
    }
    Ok(notes)
}
