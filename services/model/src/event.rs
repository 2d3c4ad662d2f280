//! What every part of the ledger needs to know about a single event.

use prost::Message;
use proto::sighted::What;
use proto::{Change, Event};

use crate::{Subject, Time};

/// `None` for the empty text by which events say "unknown".
pub fn known(text: &str) -> Option<&str> {
    if text.is_empty() { None } else { Some(text) }
}

/// A 128-bit hash of the parts, in hexadecimal.
pub fn digest(parts: &[&[u8]]) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
    }
    hasher.finalize().to_hex()[..32].to_owned()
}

/// A hash of what the event says, whoever carried it and whenever.
pub fn content_id(event: &Event) -> String {
    let said = Event {
        subject: event.subject.clone(),
        occurred_at: event.occurred_at,
        actor: event.actor.clone(),
        place: event.place.clone(),
        scope: event.scope.clone(),
        change: event.change.clone(),
        ..Event::default()
    };
    digest(&[&said.encode_to_vec()])
}

pub fn time(event: &Event) -> Time {
    event.occurred_at.map_or(Time::MIN, Time::from)
}

/// Whether listings or bills share the event. Such an event has no time and belongs to no batch.
pub fn is_shared(event: &Event) -> bool {
    matches!(event.change, Some(Change::Sighted(_))) || is_part(event)
}

/// Whether it only holds some of a listing's or a bill's content. Nobody counts or reads such an event by itself.
pub fn is_part(event: &Event) -> bool {
    matches!(event.change, Some(Change::Manifest(_) | Change::Charges(_)))
}

/// The event that holds a part of a listing or a bill.
pub fn part(content: Change) -> Event {
    let event = Event { change: Some(content), ..Event::default() };
    let id = content_id(&event);
    Event { subject: Subject::Manifest(id.clone()).into(), id, ..event }
}

pub fn is_launch(event: &Event) -> bool {
    matches!(event.change, Some(Change::Allocated(_)))
}

pub fn is_taint(event: &Event) -> bool {
    matches!(event.change, Some(Change::Tainted(_) | Change::Untainted(_)))
}

pub fn is_retractable(event: &Event) -> bool {
    !is_shared(event) && !is_bookkeeping(event) && !matches!(event.change, Some(Change::Retracted(_)))
}

/// Whether it tells of the ledger's own work, and so is for no other system to send.
pub fn is_bookkeeping(event: &Event) -> bool {
    matches!(event.change, Some(Change::Polled(_) | Change::Refused(_) | Change::SignedOut(_) | Change::Notice(_)))
}

/// Supplies what another system may leave out, and cuts its time to the millisecond.
pub fn fill_in(event: &mut Event, source: &str) {
    event.occurred_at = event.occurred_at.map(|at| Time::from(at).into());
    if event.source.is_empty() {
        event.source = source.into();
    }
    if event.id.is_empty() {
        event.id = content_id(event);
    }
}

pub fn principal(event: &Event) -> Option<&str> {
    known(&event.actor.as_ref()?.principal)
}

pub fn vm_record(event: &Event) -> Option<&proto::Vm> {
    match event.change.as_ref()? {
        Change::Allocated(vm) | Change::Sighted(proto::Sighted { what: Some(What::Vm(vm)) }) => Some(vm),
        Change::StateChanged(proto::StateChanged { vm, .. }) | Change::Terminated(proto::Terminated { vm, .. }) => {
            vm.as_deref()
        }
        _ => None,
    }
}

pub fn resource(event: &Event) -> Option<&proto::Resource> {
    match event.change.as_ref()? {
        Change::Claimed(record) | Change::Sighted(proto::Sighted { what: Some(What::Resource(record)) }) => {
            Some(record)
        }
        _ => None,
    }
}

pub fn cloud_resource(event: &Event) -> Option<&proto::CloudResource> {
    match event.change.as_ref()? {
        Change::Sighted(proto::Sighted { what: Some(What::CloudResource(record)) }) => Some(record),
        Change::ResourceChanged(change) => change.resource.as_deref(),
        _ => None,
    }
}

/// The name of the event's field in the contract.
pub fn kind(event: &Event) -> &'static str {
    match event.change {
        Some(Change::Allocated(_)) => "allocated",
        Some(Change::StateChanged(_)) => "state_changed",
        Some(Change::Tagged(_)) => "tagged",
        Some(Change::Untagged(_)) => "untagged",
        Some(Change::Terminated(_)) => "terminated",
        Some(Change::Claimed(_)) => "claimed",
        Some(Change::Released(_)) => "released",
        Some(Change::Tainted(_)) => "tainted",
        Some(Change::Untainted(_)) => "untainted",
        Some(Change::Sighted(_)) => "sighted",
        Some(Change::Manifest(_)) => "manifest",
        Some(Change::Listing(_)) => "listing",
        Some(Change::Retired(_)) => "retired",
        Some(Change::Acknowledged(_)) => "acknowledged",
        Some(Change::Retracted(_)) => "retracted",
        Some(Change::Polled(_)) => "polled",
        Some(Change::Failed(_)) => "failed",
        Some(Change::Refused(_)) => "refused",
        Some(Change::SignedOut(_)) => "signed_out",
        Some(Change::Charges(_)) => "charges",
        Some(Change::Billed(_)) => "billed",
        Some(Change::Forgotten(_)) => "forgotten",
        Some(Change::Notice(_)) => "notice",
        Some(Change::ResourceChanged(_)) => "resource_changed",
        None => "unknown",
    }
}
