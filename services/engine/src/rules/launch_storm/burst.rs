//! A watched group that launches far more than it wants is a storm at once, before any grace period has passed.

use std::time::Duration;

use model::{Fact, Observation, Span, Time};
use proto::Change;

use super::members::LIMITS;
use crate::index::{Burst, Launch};
use crate::link::{GroupRecord, HourFacts};

pub const BURST_WINDOW: Duration = Duration::from_mins(10);
/// A burst launches more than this many times what its group wants.
const BURST_FACTOR: usize = 3;

/// Those that begin in the hour.
pub fn bursts(HourFacts { launches, own, records }: &HourFacts) -> Vec<Burst> {
    let mut bursts = Vec::new();
    for record in records {
        let mut start = 0;
        while start < *own {
            let end = launches.partition_point(|launch| launch.at < launches[start].at + BURST_WINDOW);
            match proof_of_excess(record, &launches[start..end]) {
                Some(proof) => {
                    let evidence = proof.shows(Fact::GroupWantsFewer(record.claim.summary()));
                    bursts.push(Burst { evidence, launches: launches[start..end].to_vec() });
                    start = end;
                }
                None => start += 1,
            }
        }
    }
    bursts
}

/// Only a write or a watch proves that the group was not scaled up and down again between two listings.
fn proof_of_excess(GroupRecord { claim, listings }: &GroupRecord, launches: &[Launch]) -> Option<Observation> {
    let began_at = launches.first()?.at;
    if claim.versions.start() > began_at {
        return None;
    }
    let is_excess = |at: Time| {
        let launched = launches.partition_point(|launch| launch.at <= at);
        let is_far_more = |wanted| launched > wanted * BURST_FACTOR;
        launched >= LIMITS.fewest && claim.most_wanted(Span::new(began_at, at.next())).is_some_and(is_far_more)
    };
    let due = Span::new(launches.iter().find(|launch| is_excess(launch.at))?.at, began_at + BURST_WINDOW);

    let writes = claim.presence.events.iter().filter(|event| matches!(event.change, Some(Change::Claimed(_))));
    let watched = listings.iter().filter_map(|listings| {
        let listing = listings.first_time(due.intersect(claim.span()))?;
        (listing.watched_since? <= began_at).then(|| listings.observation(listing.at))
    });
    let proofs = writes.map(|event| Observation::of_event(event)).chain(watched);
    proofs.filter(|proof| due.contains(proof.at) && is_excess(proof.at)).min()
}
