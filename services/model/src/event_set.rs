//! All that the log says about one subject, in a form that is the same whatever the order of arrival.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use prost::Message;
use proto::{Change, Event};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::listing::Series;
use crate::{Time, event, known};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct EventSet {
    entries: Vec<StoredEvent>,
    deltas: Vec<ListingDelta>,
}

/// An event, and the batches that carried it and still stand.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct StoredEvent {
    event: Protobuf,
    refs: Vec<EventRef>,
}

/// Where in the log one copy of an event is, with its evidence.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct EventRef {
    pub batch: String,
    pub position: i64,
}

/// A listing in which the subject differed from the one before it in its series.
///
/// A scope has one for each listing that had no member in common with the one before.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ListingDelta {
    pub series: Series,
    pub at: Time,
    sighting: Option<Protobuf>,
}

impl ListingDelta {
    /// `None` where the listing lacks the subject.
    pub fn sighting(&self) -> Option<&Arc<Event>> {
        self.sighting.as_ref().map(|Protobuf(event)| event)
    }
}

impl StoredEvent {
    fn event(&self) -> &Arc<Event> {
        &self.event.0
    }
}

impl EventSet {
    /// Tells whether the event's id is new.
    pub fn add(&mut self, event: Event, origin: EventRef) -> bool {
        let event = without_what_no_fold_reads(event);
        let key = order(&event);
        let start = self.entries.partition_point(|entry| order(entry.event()) < key);
        let same_id = self.entries[start..].iter().take_while(|entry| order(entry.event()) == key).count();

        // Of two bodies under one id, the fuller comes first and counts.
        let body = |event: &Event| (Reverse(event.encoded_len()), event.encode_to_vec());
        match self.entries[start..start + same_id].binary_search_by(|entry| body(entry.event()).cmp(&body(&event))) {
            Ok(index) => {
                let refs = &mut self.entries[start + index].refs;
                match refs.binary_search_by(|other| other.batch.cmp(&origin.batch)) {
                    Ok(index) => refs[index].position = refs[index].position.min(origin.position),
                    Err(index) => refs.insert(index, origin),
                }
            }
            Err(index) => {
                self.entries.insert(start + index, StoredEvent { event: Protobuf(event.into()), refs: vec![origin] })
            }
        }
        same_id == 0
    }

    /// Drops the events that only this batch carried.
    pub fn retract(&mut self, batch: &str) {
        self.entries.retain_mut(|entry| {
            entry.refs.retain(|origin| origin.batch != batch);
            !entry.refs.is_empty()
        });
    }

    /// Records that the listing of `series` at `at` differs from the one before: it has this sighting, or none.
    pub fn set_delta(&mut self, series: &Series, at: Time, sighting: Option<Event>) {
        let delta = ListingDelta { series: series.clone(), at, sighting: sighting.map(|event| Protobuf(event.into())) };
        match self.deltas.binary_search_by(|other| (&other.series, other.at).cmp(&(series, at))) {
            Ok(index) => self.deltas[index] = delta,
            Err(index) => self.deltas.insert(index, delta),
        }
    }

    pub fn remove_delta(&mut self, series: &Series, at: Time) {
        self.deltas.retain(|delta| (&delta.series, delta.at) != (series, at));
    }

    /// Those of each series together, in order of time.
    pub fn deltas(&self) -> &[ListingDelta] {
        &self.deltas
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.deltas.is_empty()
    }

    /// Where in the log the subject's own events are.
    pub fn positions(&self) -> impl Iterator<Item = i64> {
        self.entries.iter().flat_map(|entry| &entry.refs).map(|origin| origin.position)
    }

    /// Every event and sighting of it, whether that counts or not.
    pub fn everything(&self) -> impl Iterator<Item = &Arc<Event>> {
        self.entries.iter().map(StoredEvent::event).chain(self.deltas.iter().filter_map(ListingDelta::sighting))
    }

    /// The scopes that its events name or whose listings have shown it, with repeats.
    pub fn scopes(&self) -> impl Iterator<Item = &str> {
        let named = self.entries.iter().filter_map(|entry| known(&entry.event().scope));
        named.chain(self.deltas.iter().map(|delta| &*delta.series.scope))
    }

    /// The events in order of time, less those of operations that failed.
    ///
    /// There is one for each id. One whose zone is known is preferred, and then one that says who acted.
    pub fn events(&self) -> Vec<Arc<Event>> {
        let all = || self.entries.iter().map(StoredEvent::event);
        let is_failure = |event: &Event| matches!(event.change, Some(Change::Failed(_)));
        let failed: HashSet<&str> =
            all().filter(|event| is_failure(event)).filter_map(|event| known(&event.operation)).collect();
        let with_actor: HashSet<&String> = all().filter(|event| event.actor.is_some()).map(|event| &event.id).collect();
        let with_zone: HashSet<&String> = all().filter(|event| !event.zone_unknown).map(|event| &event.id).collect();
        let mut seen = HashSet::new();
        all()
            .filter(|event| !is_failure(event) && !failed.contains(event.operation.as_str()))
            .filter(|event| !event.zone_unknown || !with_zone.contains(&event.id))
            .filter(|event| (event.actor.is_some() || !with_actor.contains(&event.id)) && seen.insert(&event.id))
            .cloned()
            .collect()
    }
}

fn without_what_no_fold_reads(event: Event) -> Event {
    let mut event = Event { subject: String::new(), batch: String::new(), recorded_at: None, evidence: None, ..event };
    // Only a launch's user agent says anything of an owner.
    if !event::is_launch(&event)
        && let Some(actor) = &mut event.actor
    {
        actor.user_agent = String::new();
    }
    event
}

/// Many sources keep whole seconds, so ties are ordinary. Unless the source numbers its events, a beginning goes first,
/// an end last, and the id settles the rest.
fn order(event: &Event) -> (Time, u64, u8, &str) {
    let rank = match event.change {
        Some(Change::Allocated(_) | Change::Claimed(_)) => 0,
        Some(Change::Terminated(_) | Change::Released(_)) => 2,
        _ => 1,
    };
    (event::time(event), event.sequence, rank, &event.id)
}

/// An event that serde writes as the bytes of its contract.
#[derive(Clone, PartialEq)]
struct Protobuf(Arc<Event>);

impl Serialize for Protobuf {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0.encode_to_vec())
    }
}

impl<'de> Deserialize<'de> for Protobuf {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let event = Event::decode(<&[u8]>::deserialize(deserializer)?).map_err(de::Error::custom)?;
        Ok(Self(event.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch(instance_type: &str) -> Event {
        let vm = proto::Vm { instance_type: instance_type.into(), ..Default::default() };
        Event { id: "e1".into(), change: Some(Change::Allocated(vm.into())), ..Event::default() }
    }

    fn in_batch(batch: &str) -> EventRef {
        EventRef { batch: batch.into(), position: 1 }
    }

    #[test]
    fn the_fuller_of_two_bodies_counts_until_its_batch_is_retracted() {
        for arrivals in [[("", "thin"), ("large", "full")], [("large", "full"), ("", "thin")]] {
            let mut set = EventSet::default();
            let are_new = arrivals.map(|(instance_type, batch)| set.add(launch(instance_type), in_batch(batch)));
            assert_eq!(are_new, [true, false]);
            assert_eq!(set.events(), [launch("large").into()]);

            set.retract("full");
            assert_eq!(set.events(), [launch("").into()]);
        }
    }
}
