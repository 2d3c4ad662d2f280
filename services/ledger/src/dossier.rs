//! All that the log says about one subject, in a form that is the same whatever the order of arrival.

use std::cmp::Reverse;
use std::collections::HashSet;

use prost::Message;
use proto::{Change, Event};

use crate::listing::Series;
use crate::{Time, event};

#[derive(Clone, PartialEq, Message)]
pub struct Dossier {
    #[prost(message, repeated, tag = "1")]
    entries: Vec<Entry>,
    #[prost(message, repeated, tag = "2")]
    marks: Vec<Mark>,
}

/// An event, and the batches that carried it and still stand.
#[derive(Clone, PartialEq, Message)]
struct Entry {
    #[prost(message, required, tag = "1")]
    event: Event,
    #[prost(message, repeated, tag = "2")]
    carriers: Vec<Carrier>,
}

#[derive(Clone, PartialEq, Eq, Message)]
pub struct Carrier {
    #[prost(string, tag = "1")]
    pub batch: String,
    /// Where in the log the event is, with its evidence.
    #[prost(int64, tag = "2")]
    pub position: i64,
}

/// A read at which the subject differed from the read before it in its series. A scope is marked at each read that had
/// nothing in common with the one before.
#[derive(Clone, PartialEq, Message)]
struct Mark {
    #[prost(string, tag = "1")]
    scope: String,
    #[prost(string, tag = "2")]
    kind: String,
    #[prost(int32, tag = "3")]
    grade: i32,
    #[prost(int64, tag = "4")]
    at: i64,
    /// `None` where the read lacks the subject.
    #[prost(message, optional, tag = "5")]
    sighting: Option<Event>,
}

impl Mark {
    fn key(&self) -> (&str, &str, i32, i64) {
        (&self.scope, &self.kind, self.grade, self.at)
    }
}

impl Dossier {
    /// Files an event, and tells whether its id is new.
    pub fn add(&mut self, event: Event, carrier: Carrier) -> bool {
        let mut event =
            Event { subject: String::new(), batch: String::new(), recorded_at: None, evidence: None, ..event };
        // Only a launch's user agent says anything of an owner.
        if let Some(actor) = event.actor.as_mut().filter(|_| !matches!(event.change, Some(Change::Allocated(_)))) {
            actor.user_agent = String::new();
        }
        let key = order(&event);
        let start = self.entries.partition_point(|entry| order(&entry.event) < key);
        let namesakes = self.entries[start..].iter().take_while(|entry| order(&entry.event) == key).count();

        // Of two bodies under one id, the fuller comes first and counts.
        let body = |event: &Event| (Reverse(event.encoded_len()), event.encode_to_vec());
        match self.entries[start..start + namesakes].binary_search_by(|entry| body(&entry.event).cmp(&body(&event))) {
            Ok(index) => {
                let carriers = &mut self.entries[start + index].carriers;
                match carriers.binary_search_by(|known| known.batch.cmp(&carrier.batch)) {
                    Ok(index) => carriers[index].position = carriers[index].position.min(carrier.position),
                    Err(index) => carriers.insert(index, carrier),
                }
            }
            Err(index) => self.entries.insert(start + index, Entry { event, carriers: vec![carrier] }),
        }
        namesakes == 0
    }

    /// Drops the events that only this batch carried.
    pub fn retract(&mut self, batch: &str) {
        self.entries.retain_mut(|entry| {
            entry.carriers.retain(|carrier| carrier.batch != batch);
            !entry.carriers.is_empty()
        });
    }

    /// Records that the read of `series` at `at` differs from the one before: it has this sighting, or none.
    pub fn mark(&mut self, series: &Series, at: Time, sighting: Option<Event>) {
        let (scope, kind) = (series.scope.clone(), series.kind.clone());
        let mark = Mark { scope, kind, grade: series.grade(), at: at.millis(), sighting };
        match self.marks.binary_search_by(|other| other.key().cmp(&mark.key())) {
            Ok(index) => self.marks[index] = mark,
            Err(index) => self.marks.insert(index, mark),
        }
    }

    pub fn unmark(&mut self, series: &Series, at: Time) {
        self.marks.retain(|mark| mark.key() != (&series.scope, &series.kind, series.grade(), at.millis()));
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.marks.is_empty()
    }

    /// Where in the log the subject's own events are.
    pub fn positions(&self) -> impl Iterator<Item = i64> {
        self.entries.iter().flat_map(|entry| &entry.carriers).map(|carrier| carrier.position)
    }

    /// Every event and sighting of it, whether that counts or not.
    pub fn statements(&self) -> impl Iterator<Item = &Event> {
        let sightings = self.marks.iter().filter_map(|mark| mark.sighting.as_ref());
        self.entries.iter().map(|entry| &entry.event).chain(sightings)
    }

    /// The scopes that its events name or whose listings have shown it, with repeats.
    pub fn scopes(&self) -> impl Iterator<Item = &str> {
        let named = self.entries.iter().map(|entry| entry.event.scope.as_str());
        named.chain(self.marks.iter().map(|mark| mark.scope.as_str())).filter(|scope| !scope.is_empty())
    }

    /// The events in order of time, less those of operations that failed.
    ///
    /// There is one for each id: the first that says who acted, else the first.
    pub(crate) fn events(&self) -> impl Iterator<Item = &Event> {
        let is_failure = |event: &Event| matches!(event.change, Some(Change::Failed(_)));
        let stated = || self.entries.iter().map(|entry| &entry.event);
        let failed: HashSet<&str> = stated().filter(|it| is_failure(it)).map(|it| it.operation.as_str()).collect();
        let counts =
            move |it: &&Event| !is_failure(it) && (it.operation.is_empty() || !failed.contains(&*it.operation));
        let signed: HashSet<&str> = stated().filter(|event| event.actor.is_some()).map(|it| it.id.as_str()).collect();
        let mut seen = HashSet::new();
        stated()
            .filter(counts)
            .filter(move |it| (it.actor.is_some() || !signed.contains(it.id.as_str())) && seen.insert(it.id.as_str()))
    }

    /// The marks of each series together, in order of time.
    pub fn marks(&self) -> impl Iterator<Item = (Series, Time, Option<&Event>)> {
        self.marks.iter().map(|mark| {
            let series = Series::of_grade(&mark.scope, &mark.kind, mark.grade);
            (series, Time::from_millis(mark.at), mark.sighting.as_ref())
        })
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    fn launch(instance_type: &str) -> Event {
        let vm = proto::Vm { instance_type: instance_type.into(), ..Default::default() };
        Event { id: "e1".into(), change: Some(Change::Allocated(vm.into())), ..Event::default() }
    }

    fn by(batch: &str) -> Carrier {
        Carrier { batch: batch.into(), position: 1 }
    }

    #[test]
    fn the_fuller_of_two_bodies_counts_until_its_batch_is_retracted() {
        for arrivals in [[("", "thin"), ("large", "full")], [("large", "full"), ("", "thin")]] {
            let mut dossier = Dossier::default();
            let new = arrivals.map(|(instance_type, batch)| dossier.add(launch(instance_type), by(batch)));
            assert_eq!(new, [true, false]);
            assert_eq!(dossier.events().collect::<Vec<_>>(), [&launch("large")]);

            dossier.retract("full");
            assert_eq!(dossier.events().collect::<Vec<_>>(), [&launch("")]);
        }
    }
}
