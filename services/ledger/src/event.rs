//! What every part of the ledger needs to know about a single event.

use prost::Message;
use proto::sighted::What;
use proto::{Change, Completeness, Event, State};

use crate::Time;
use crate::wording::{count, list};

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
    event.occurred_at.map_or(Time::DAWN, Time::from)
}

/// Whether listings share the event. Such an event has no time and belongs to no batch.
pub fn is_shared(event: &Event) -> bool {
    matches!(event.change, Some(Change::Sighted(_) | Change::Manifest(_)))
}

pub fn is_retractable(event: &Event) -> bool {
    !is_shared(event) && !is_bookkeeping(event) && !matches!(event.change, Some(Change::Retracted(_)))
}

/// Whether it tells of the ledger's own work, and so is for no other system to send.
pub fn is_bookkeeping(event: &Event) -> bool {
    matches!(event.change, Some(Change::Polled(_) | Change::Refused(_) | Change::SignedOut(_)))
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
    event.actor.as_ref().map(|actor| actor.principal.as_str()).filter(|principal| !principal.is_empty())
}

pub(crate) fn vm_record(event: &Event) -> Option<&proto::Vm> {
    match event.change.as_ref()? {
        Change::Allocated(vm) | Change::Sighted(proto::Sighted { what: Some(What::Vm(vm)) }) => Some(vm),
        Change::StateChanged(proto::StateChanged { vm, .. }) | Change::Terminated(proto::Terminated { vm, .. }) => {
            vm.as_deref()
        }
        _ => None,
    }
}

pub(crate) fn resource(event: &Event) -> Option<&proto::Resource> {
    match event.change.as_ref()? {
        Change::Claimed(it) | Change::Sighted(proto::Sighted { what: Some(What::Resource(it)) }) => Some(it),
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
        None => "unknown",
    }
}

/// What happened, in a few words.
pub fn describe(event: &Event) -> String {
    let state = |state: State| crate::terms::State::from(state).to_string();
    let Some(change) = &event.change else { return "a kind of change that this version does not know".into() };
    match change {
        Change::Allocated(vm) if vm.instance_type.is_empty() => "launched".into(),
        Change::Allocated(vm) => format!("launched as {}", vm.instance_type),
        Change::StateChanged(change) if !change.lifecycle.is_empty() => format!("now {}", change.lifecycle),
        Change::StateChanged(change) if change.state() == State::Unspecified => "made or changed".into(),
        Change::StateChanged(change) => format!("now {}", state(change.state())),
        Change::Tagged(it) if it.whole && it.tags.is_empty() => "all tags removed".into(),
        Change::Tagged(it) => format!("tagged {}", list(it.tags.iter().map(|(key, value)| format!("{key}={value}")))),
        Change::Untagged(it) if it.all => "all tags removed".into(),
        Change::Untagged(it) => format!("untagged {}", list(it.tags.iter().map(|tag| tag.key.clone()))),
        Change::Terminated(it) if it.reason.is_empty() && it.in_progress => "began to terminate".into(),
        Change::Terminated(it) if it.reason.is_empty() => "terminated".into(),
        Change::Terminated(it) => format!("terminated: {}", it.reason),
        Change::Claimed(it) => format!("{} {} written", it.kind, it.name),
        Change::Released(_) => "removed".into(),
        Change::Tainted(taint) => format!("tainted {}:{}", taint.key, taint.effect),
        Change::Untainted(taint) => format!("untainted {}", taint.key),
        Change::Sighted(sighted) => match &sighted.what {
            Some(What::Vm(vm)) => format!("listed as {}", state(vm.state())),
            Some(What::Resource(it)) => format!("{} {} listed", it.kind, it.name),
            None => "listed".into(),
        },
        Change::Manifest(it) if it.parts.is_empty() => format!("{} of a listing", count(it.members.len(), "member")),
        Change::Manifest(it) => format!("a listing in {}", count(it.parts.len(), "part")),
        Change::Listing(it) if it.completeness() == Completeness::Complete => {
            format!("complete listing of {}: {}", it.kind, it.members)
        }
        Change::Listing(it) => format!("listing of {}, not complete: {}", it.kind, it.members),
        Change::Retired(_) => "declared gone for good".into(),
        Change::Acknowledged(it) if it.withdrawn => "acknowledgement withdrawn".into(),
        Change::Acknowledged(it) => format!("acknowledged: {}", it.reason),
        Change::Retracted(_) => "retracted".into(),
        Change::Polled(it) if it.problem.is_empty() => "polled".into(),
        Change::Polled(it) => format!("failed: {}", it.problem),
        Change::Failed(_) => "an operation failed, and changed nothing".into(),
        Change::Refused(it) if it.cause.is_empty() => format!("{} was read after all", it.delivery),
        Change::Refused(it) => format!("refused {}: {}", it.delivery, it.cause),
        Change::SignedOut(_) => "signed out".into(),
    }
}
