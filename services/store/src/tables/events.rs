//! All that the log says of one subject, with both clocks. It is the same whatever the order of arrival.

use std::collections::BTreeMap;
use std::sync::Arc;

use engine::ProjectionConfig;
use engine::index::Key;
use model::listing::Series;
use model::{EventSet, ListingDelta, Recorded, Subject, Time, event};
use proto::Event;
use serde::{Deserialize, Serialize};

use super::event_body::EventBody;
use super::event_id::EventId;
use super::retractions::Retractions;
use super::terms::Terms;
use crate::{Result, encoding};

#[derive(Default, Serialize, Deserialize)]
pub struct StoredEvents {
    events: Vec<StoredEvent>,
    sightings: BTreeMap<EventId, EventBody>,
    /// By the term of their series, and then by the time of their listing.
    deltas: BTreeMap<Key, BTreeMap<Time, Delta>>,
}

/// An event as one batch carried it.
#[derive(Serialize, Deserialize)]
struct StoredEvent {
    at: Time,
    id: EventId,
    body: EventBody,
    origin: Origin,
    /// For one that has just arrived.
    #[serde(skip)]
    decoded: Option<Arc<Event>>,
}

/// In this order, what is the same from one event to the next is together, and so compresses.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Origin {
    /// Where in the log it is, with its evidence.
    pub position: i64,
    pub recorded_at: Time,
    pub batch: Key,
}

/// How a listing differs from the one before it, for one subject.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delta {
    /// `None` where it lacks the subject.
    pub sighting: Option<EventId>,
    pub recorded_at: Time,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct DeltaChange {
    pub series: Series,
    pub at: Time,
    /// `None` takes back the one that the subject has.
    pub delta: Option<Delta>,
}

/// Which of a subject's events a reader is to see.
#[derive(Clone)]
pub struct Selection {
    pub known_at: Time,
    pub retractions: Arc<Retractions>,
    /// Leaves out the sightings that can make no difference to these rules. Some tags change at each poll.
    pub for_rules: Option<Arc<ProjectionConfig>>,
}

impl StoredEvents {
    pub fn unpack(bytes: &[u8]) -> Result<Self> {
        if bytes.is_empty() { Ok(Self::default()) } else { encoding::decode(&encoding::decompress(bytes)?) }
    }

    pub fn pack(&self) -> Result<Vec<u8>> {
        let is_empty = self.events.is_empty() && self.sightings.is_empty() && self.deltas.is_empty();
        Ok(if is_empty { Vec::new() } else { encoding::compress(&encoding::encode(self)?) })
    }

    /// After the last, [`Self::settle`] must be called.
    pub fn add_event(&mut self, mut event: Event, origin: Origin, terms: &mut Terms) -> Result<()> {
        let (at, id, body) = (event::time(&event), event.id.as_str().into(), EventBody::of(&mut event, terms)?);
        self.events.push(StoredEvent { at, id, body, origin, decoded: Some(event.into()) });
        Ok(())
    }

    /// Puts the added events in their places. `count` is told of each one's batch, and whether it was a duplicate.
    pub fn settle(&mut self, retractions: &Retractions, mut count: impl FnMut(Key, bool)) {
        self.events.sort_by(|one, other| (one.at, &one.id).cmp(&(other.at, &other.id)));
        for copies in self.events.chunk_by(StoredEvent::has_id_of) {
            let mut is_known = false;
            for StoredEvent { origin, decoded, .. } in copies {
                if decoded.is_some() {
                    count(origin.batch, is_known);
                }
                is_known |= retractions.time_of(origin.batch).is_none();
            }
        }
        self.events.sort_by(|one, other| one.order().cmp(&other.order()));
        self.events.dedup_by(|later, first| later.is_copy_of(first) && later.origin.batch == first.origin.batch);
    }

    pub fn add_sighting(&mut self, mut sighting: Event, terms: &mut Terms) -> Result<()> {
        sighting.source.clear();
        let body = EventBody::of(&mut sighting, terms)?;
        // Its id is a hash of its content, unless another producer has made it up.
        let kept = self.sightings.entry(sighting.id.as_str().into()).or_insert_with(|| body.clone());
        if body < *kept {
            *kept = body;
        }
        Ok(())
    }

    pub fn change_delta(&mut self, change: &DeltaChange, terms: &mut Terms) -> Result<()> {
        let series = terms.add(&change.series)?;
        let deltas = self.deltas.entry(series).or_default();
        match change.delta.clone() {
            Some(delta) => deltas.insert(change.at, delta),
            None => deltas.remove(&change.at),
        };
        if deltas.is_empty() {
            self.deltas.remove(&series);
        }
        Ok(())
    }

    /// With repeats.
    pub fn terms(&self) -> impl Iterator<Item = Key> {
        let bodies = self.events.iter().map(|event| &event.body).chain(self.sightings.values());
        bodies.flat_map(EventBody::terms).chain(self.deltas.keys().copied())
    }

    /// Of the events that stand.
    pub fn positions(&self, retractions: &Retractions) -> impl Iterator<Item = i64> {
        let origins = self.events.iter().map(|event| event.origin);
        origins.filter(|origin| retractions.time_of(origin.batch).is_none()).map(|origin| origin.position)
    }

    /// Those that a listing shows.
    pub fn listed_sightings(&self) -> impl Iterator<Item = &EventId> {
        self.all_deltas().filter_map(|delta| delta.sighting.as_ref())
    }

    pub fn select(&self, subject: &Subject, terms: &Terms, selection: &Selection) -> Result<EventSet> {
        let Selection { known_at, retractions, .. } = selection;
        let mut events = Vec::new();
        for copies in self.events.chunk_by(StoredEvent::is_copy_of) {
            if copies.iter().any(|copy| retractions.stands(copy.origin.batch, copy.origin.recorded_at, *known_at)) {
                events.push(copies[0].to_event(subject, terms)?);
            }
        }
        let (deltas, omitted_at) = self.select_deltas(subject, terms, selection)?;
        let mut set = EventSet::new(events, deltas);
        (set.recorded, set.omitted_at) = (self.recorded(retractions), omitted_at);
        Ok(set)
    }

    /// Also returns the times of those that the rules can do without.
    fn select_deltas(
        &self,
        subject: &Subject,
        terms: &Terms,
        selection: &Selection,
    ) -> Result<(Vec<ListingDelta>, Vec<Time>)> {
        let rules = selection.for_rules.as_ref().filter(|_| subject.vm().is_some());
        let (mut selected, mut omitted_at) = (Vec::new(), Vec::new());
        for (&series, deltas) in &self.deltas {
            let (series, mut previous): (Arc<Series>, Option<&EventBody>) = (Arc::new(terms.get(series)?), None);
            for (&at, delta) in deltas.iter().filter(|(_, delta)| delta.recorded_at <= selection.known_at) {
                let sighting = delta.sighting.as_ref().map(|id| self.sightings.get_key_value(id));
                let sighting = match sighting {
                    // The manifest names a sighting of some other subject.
                    Some(None) => continue,
                    other => other.flatten(),
                };
                let body = sighting.map(|(_, body)| body);
                if let (Some(rules), Some(body), Some(previous)) = (rules, body, std::mem::replace(&mut previous, body))
                    && body.is_like(previous, terms, |key| rules.reads_tag(key))?
                {
                    omitted_at.push(at);
                    continue;
                }
                let sighting = sighting.map(|(id, body)| whole_event(subject, id, None, body, terms)).transpose()?;
                selected.push(ListingDelta { series: series.clone(), at, sighting });
            }
        }
        Ok((selected, omitted_at))
    }

    fn recorded(&self, retractions: &Retractions) -> Recorded {
        let origins = self.events.iter().map(|event| event.origin);
        let of_events =
            origins.flat_map(|origin| retractions.time_of(origin.batch).into_iter().chain([origin.recorded_at]));
        of_events.chain(self.all_deltas().map(|delta| delta.recorded_at)).map(Recorded::at).collect()
    }

    fn all_deltas(&self) -> impl Iterator<Item = &Delta> {
        self.deltas.values().flat_map(BTreeMap::values)
    }
}

impl StoredEvent {
    fn order(&self) -> impl Ord + '_ {
        let Origin { position, recorded_at, batch } = self.origin;
        (self.at, &self.id, &self.body, batch, recorded_at, position)
    }

    fn has_id_of(&self, other: &Self) -> bool {
        (self.at, &self.id) == (other.at, &other.id)
    }

    fn is_copy_of(&self, other: &Self) -> bool {
        self.has_id_of(other) && self.body == other.body
    }

    fn to_event(&self, subject: &Subject, terms: &Terms) -> Result<Arc<Event>> {
        self.decoded.clone().map_or_else(|| whole_event(subject, &self.id, Some(self.at), &self.body, terms), Ok)
    }
}

fn whole_event(
    subject: &Subject,
    id: &EventId,
    at: Option<Time>,
    body: &EventBody,
    terms: &Terms,
) -> Result<Arc<Event>> {
    let (id, subject, occurred_at) = (id.to_string(), subject.to_string(), at.map(Into::into));
    Ok(Event { id, subject, occurred_at, ..body.to_event(terms)? }.into())
}
