//! The events that tell of one object. A watch and an audit log give the same write the same id.

use formats::Stamp;
use model::{ClaimId, Time, event, listing};
use proto::sighted::What;
use proto::{Change, Event, Evidence, Released};

use super::object::Object;

pub const WATCH: &str = "kubernetes-watch";

/// The events for one write. An object's last state is kept even when it is gone, since that names its VM.
pub fn changes(object: &Object, is_gone: bool, stamp: &Stamp) -> impl Iterator<Item = Event> {
    let mut events = Vec::new();
    for (subject, record) in object.records(&stamp.scope, stamp.at.unwrap_or(Time::MIN)) {
        let mut write = stamp.event(subject.clone(), Change::Claimed(record.into()));
        if !object.version.is_empty() {
            let said = event::content_id(&Event { change: write.change.clone(), ..Event::default() });
            write.id = event::digest(&[&write.subject, &object.version, &said].map(|part| part.as_bytes()));
        }
        events.push(write);
        if is_gone {
            events.push(removal(subject, stamp));
        }
    }
    if events.is_empty() && is_gone && !object.uid.is_empty() {
        events.push(removal(ClaimId::new(&object.uid), stamp));
    }
    events.into_iter()
}

pub fn removal(subject: ClaimId, stamp: &Stamp) -> Event {
    // An object that has no uid goes by its scope and name, and so can come again.
    let is_final = stamp.scope.is_empty() || !subject.local().starts_with(&stamp.scope);
    let removal = stamp.event(subject, Change::Released(Released {}));
    if is_final { Event { id: event::digest(&[removal.subject.as_bytes(), b"released"]), ..removal } } else { removal }
}

pub fn sightings(
    object: &Object,
    evidence: &Evidence,
    scope: &str,
    at: Time,
) -> impl Iterator<Item = (ClaimId, Event)> {
    object.records(scope, at).map(|(subject, record)| {
        let sighting = listing::sighting(subject.clone().into(), None, What::Resource(record.into()));
        (subject, Event { source: "kubernetes".into(), evidence: Some(evidence.clone()), ..sighting })
    })
}
