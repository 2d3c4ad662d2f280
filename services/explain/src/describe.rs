use proto::cloud_resource::Usage;
use proto::cloud_resource_changed::Action;
use proto::sighted::What;
use proto::{Change, CloudResource, CloudResourceChanged, Completeness, Event, State};
use text::{count, list};

/// What happened, in a few words.
pub fn describe(event: &Event) -> String {
    let state = |state: State| model::State::from(state).to_string();
    let Some(change) = &event.change else { return "a kind of change that this version does not know".into() };
    match change {
        Change::Allocated(vm) if vm.instance_type.is_empty() => "launched".into(),
        Change::Allocated(vm) => format!("launched as {}", vm.instance_type),
        Change::StateChanged(change) if !change.lifecycle.is_empty() => format!("now {}", change.lifecycle),
        Change::StateChanged(change) if change.state() == State::Unspecified => "made or changed".into(),
        Change::StateChanged(change) => format!("now {}", state(change.state())),
        Change::Tagged(tagged) if tagged.whole && tagged.tags.is_empty() => "all tags removed".into(),
        Change::Tagged(tagged) => {
            format!("tagged {}", list(tagged.tags.iter().map(|(key, value)| format!("{key}={value}"))))
        }
        Change::Untagged(untagged) if untagged.all => "all tags removed".into(),
        Change::Untagged(untagged) => format!("untagged {}", list(untagged.tags.iter().map(|tag| tag.key.clone()))),
        Change::Terminated(end) if end.reason.is_empty() && end.in_progress => "began to terminate".into(),
        Change::Terminated(end) if end.reason.is_empty() => "terminated".into(),
        Change::Terminated(end) => format!("terminated: {}", end.reason),
        Change::Claimed(record) => format!("{} {} written", record.kind, record.name),
        Change::Released(_) => "removed".into(),
        Change::Tainted(taint) => format!("tainted {}:{}", taint.key, taint.effect),
        Change::Untainted(taint) => format!("untainted {}", taint.key),
        Change::Sighted(sighted) => match &sighted.what {
            Some(What::Vm(vm)) => format!("listed as {}", state(vm.state())),
            Some(What::Resource(record)) => format!("{} {} listed", record.kind, record.name),
            Some(What::CloudResource(record)) => describe_listed(record),
            None => "listed".into(),
        },
        Change::Manifest(manifest) if manifest.parts.is_empty() => {
            format!("{} of a listing", count(manifest.members.len(), "member"))
        }
        Change::Manifest(manifest) => format!("a listing in {}", count(manifest.parts.len(), "part")),
        Change::Listing(listing) if listing.completeness() == Completeness::Complete => {
            format!("complete listing of {}: {}", listing.kind, listing.members)
        }
        Change::Listing(listing) => format!("listing of {}, not complete: {}", listing.kind, listing.members),
        Change::Retired(_) => "declared gone for good".into(),
        Change::Acknowledged(word) if word.withdrawn => "acknowledgement withdrawn".into(),
        Change::Acknowledged(word) => format!("acknowledged: {}", word.reason),
        Change::Retracted(_) => "retracted".into(),
        Change::Polled(poll) if poll.problem.is_empty() => "polled".into(),
        Change::Polled(poll) => format!("failed: {}", poll.problem),
        Change::Failed(_) => "an operation failed, and changed nothing".into(),
        Change::Refused(refusal) if refusal.cause.is_empty() => format!("{} was read after all", refusal.delivery),
        Change::Refused(refusal) => format!("refused {}: {}", refusal.delivery, refusal.cause),
        Change::SignedOut(_) => "signed out".into(),
        Change::Charges(part) => format!("{} of a bill", count(part.charges.len(), "charge")),
        Change::Billed(bill) => format!("billed {:.2} for VMs and their resources", bill.micros as f64 / 1e6),
        Change::ResourceChanged(change) => describe_change(change),
        Change::Forgotten(_) => "no longer missed".into(),
        Change::Notice(notice) => match (notice.settled, notice.problem.as_str()) {
            (false, _) => format!("queued for {}: {}", notice.destination, notice.title),
            (true, "") => format!("sent to {}: {}", notice.destination, notice.title),
            (true, problem) => format!("not sent to {}, since {problem}: {}", notice.destination, notice.title),
        },
    }
}

pub fn describe_listed(record: &CloudResource) -> String {
    match record.usage() {
        _ if !record.vms.is_empty() => format!("listed as in use by {}", vms(record)),
        Usage::InUse => "listed as in use".into(),
        Usage::Unused => "listed as unused".into(),
        Usage::Unspecified => "listed".into(),
    }
}

fn describe_change(change: &CloudResourceChanged) -> String {
    let named = change.resource.as_deref().filter(|record| !record.vms.is_empty()).map(vms);
    match (change.action(), named) {
        (Action::Created, _) => "created".into(),
        (Action::Attached, Some(vms)) => format!("attached to {vms}"),
        (Action::Attached, None) => "attached".into(),
        (Action::Detached, Some(vms)) => format!("detached from {vms}"),
        (Action::Detached, None) => "detached".into(),
        (Action::Deleted, _) => "deleted".into(),
        (Action::Unspecified, _) => "changed".into(),
    }
}

fn vms(record: &CloudResource) -> String {
    list(record.vms.iter().map(|attached| attached.vm.clone()))
}
