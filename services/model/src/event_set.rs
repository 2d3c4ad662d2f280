//! All that the log says about one subject, in a form that is the same whatever the order of arrival.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use prost::Message;
use proto::cloud_resource_changed::Action;
use proto::{Change, Event};

use crate::listing::Series;
use crate::{Recorded, Time, event, known};

#[derive(Clone, Default)]
pub struct EventSet {
    events: Vec<Arc<Event>>,
    deltas: Vec<ListingDelta>,
    pub recorded: Recorded,
    /// The times of the deltas that were left out, because they only changed tags that no rule reads.
    pub omitted_at: Vec<Time>,
}

/// A listing in which the subject differed from the one before it in its series.
///
/// A scope has one for each listing that had no member in common with the one before.
#[derive(Clone)]
pub struct ListingDelta {
    pub series: Arc<Series>,
    pub at: Time,
    /// `None` where the listing lacks the subject.
    pub sighting: Option<Arc<Event>>,
}

impl EventSet {
    /// Both may be in any order.
    pub fn new(mut events: Vec<Arc<Event>>, mut deltas: Vec<ListingDelta>) -> Self {
        // Of two bodies under one id, the fuller comes first and counts.
        let body = |event: &Event| (Reverse(event.encoded_len()), event.encode_to_vec());
        events.sort_by(|one, other| order(one).cmp(&order(other)).then_with(|| body(one).cmp(&body(other))));
        deltas.sort_by(|one, other| (&one.series, one.at).cmp(&(&other.series, other.at)));
        Self { events, deltas, ..Self::default() }
    }

    /// Those of each series together, in order of time.
    pub fn deltas(&self) -> &[ListingDelta] {
        &self.deltas
    }

    pub fn is_empty(&self) -> bool {
        self.events.is_empty() && self.deltas.is_empty()
    }

    /// Every event and sighting of it, whether that counts or not.
    pub fn everything(&self) -> impl Iterator<Item = &Arc<Event>> {
        self.events.iter().chain(self.deltas.iter().filter_map(|delta| delta.sighting.as_ref()))
    }

    /// The scopes that its events name or whose listings have shown it, with repeats.
    pub fn scopes(&self) -> impl Iterator<Item = &str> {
        let named = self.events.iter().filter_map(|event| known(&event.scope));
        named.chain(self.deltas.iter().map(|delta| &*delta.series.scope))
    }

    /// The events in order of time, less those of operations that failed.
    ///
    /// There is one for each id. One whose zone is known is preferred, and then one that says who acted.
    pub fn events(&self) -> Vec<Arc<Event>> {
        let is_failure = |event: &Event| matches!(event.change, Some(Change::Failed(_)));
        let failures = self.events.iter().filter(|event| is_failure(event));
        let failed: HashSet<&str> = failures.filter_map(|event| known(&event.operation)).collect();

        let mut counted: Vec<(usize, &Arc<Event>)> = self.events.iter().enumerate().collect();
        counted.retain(|(_, event)| !is_failure(event) && !failed.contains(event.operation.as_str()));
        counted.sort_by_key(|&(_, event)| (&event.id, event.zone_unknown, event.actor.is_none()));
        counted.dedup_by_key(|&mut (_, event)| &event.id);
        counted.sort_unstable_by_key(|&(position, _)| position);
        counted.into_iter().map(|(_, event)| event.clone()).collect()
    }
}

/// Many sources keep whole seconds, so ties are ordinary. Unless the source numbers its events, a beginning goes first,
/// an end last, and the id settles the rest.
fn order(event: &Event) -> (Time, u64, u8, &str) {
    let rank = match event.change {
        Some(Change::Allocated(_) | Change::Claimed(_)) => 0,
        Some(Change::Terminated(_) | Change::Released(_)) => 2,
        Some(Change::ResourceChanged(ref change)) if change.action() == Action::Created => 0,
        Some(Change::ResourceChanged(ref change)) if change.action() == Action::Deleted => 2,
        _ => 1,
    };
    (event::time(event), event.sequence, rank, &event.id)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch(instance_type: &str) -> Arc<Event> {
        let vm = proto::Vm { instance_type: instance_type.into(), ..Default::default() };
        Event { id: "e1".into(), change: Some(Change::Allocated(vm.into())), ..Event::default() }.into()
    }

    #[test]
    fn the_fuller_of_two_bodies_counts() {
        for arrivals in [["", "large"], ["large", ""]] {
            assert_eq!(EventSet::new(arrivals.map(launch).into(), Vec::new()).events(), [launch("large")]);
        }
    }
}
