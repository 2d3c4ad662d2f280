//! What an event must be like to be in a log. It is the same for every log, so that any export can be restored.

use std::time::Duration;

use prost::Message;
use proto::sighted::What;
use proto::{Change, Event, Sighted};

use crate::event::{is_shared, kind, time};
use crate::{Subject, Time};

/// In bytes. It is well within one Kafka message.
pub const LARGEST: usize = 768 * 1024;
/// Keys must fit in PostgreSQL's indexes.
const LONGEST_ID: usize = 128;
/// How far a source's clock may be ahead of the ledger's.
pub const CLOCK_SKEW: Duration = Duration::from_mins(5);
/// How far any time zone is from UTC.
pub const LARGEST_OFFSET: Duration = Duration::from_hours(14);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    #[error("it has no change, such as `allocated` or `tagged`")]
    NoChange,
    #[error("`occurred_at` is missing, or is not between the years 1970 and 9999")]
    NoTime,
    #[error("the subject of `{kind}` must be {expected}, and {subject:?} is not")]
    WrongSubject { kind: &'static str, expected: &'static str, subject: String },
    #[error("`claimed` needs the record's `kind` and `name`")]
    Nameless,
    #[error("its {0} is longer than {1} bytes")]
    TooLong(&'static str, usize),
    #[error("as an event it is larger than {} KiB", LARGEST >> 10)]
    TooLarge,
    #[error("it is dated {at}, which is {} in the future; {}", text::duration(*ahead), likely_cause(*ahead))]
    InTheFuture { at: Time, ahead: Duration },
}

/// Unlike [`check`], this is asked only on arrival: what a log has taken stays valid.
pub fn check_time(at: Time, now: Time) -> Result<(), Invalid> {
    if at > now + CLOCK_SKEW { Err(Invalid::InTheFuture { at, ahead: at.since(now) }) } else { Ok(()) }
}

/// Why a time may be so far ahead.
pub fn likely_cause(ahead: Duration) -> &'static str {
    if ahead <= LARGEST_OFFSET + CLOCK_SKEW {
        "a local time may have been written as UTC, with a Z or with no offset, or a clock may be wrong"
    } else {
        "its date may be mistyped, or a clock may be wrong"
    }
}

pub fn check(event: &Event) -> Result<(), Invalid> {
    let change = event.change.as_ref().ok_or(Invalid::NoChange)?;
    check_sizes(event, change)?;
    if matches!(change, Change::Claimed(record) if record.kind.is_empty() || record.name.is_empty()) {
        return Err(Invalid::Nameless);
    }
    if let Some(expected) = other_subject_expected(change, Subject::parse(&event.subject)) {
        return Err(Invalid::WrongSubject { kind: kind(event), expected, subject: event.subject.clone() });
    }
    if !is_shared(event) && !(Time::from_millis(0)..Time::LATEST).contains(&time(event)) {
        return Err(Invalid::NoTime);
    }
    Ok(())
}

fn other_subject_expected(change: &Change, subject: Option<Subject>) -> Option<&'static str> {
    use Subject::{Batch, Claim, Cluster, Finding, Manifest, Poller, Resource, Scope, Vm};
    let (fits, expected) = match change {
        Change::Claimed(_) | Change::Released(_) => (matches!(subject, Some(Claim(_))), "`claim:<id>`"),
        Change::Tainted(_) | Change::Untainted(_) => {
            (matches!(subject, Some(Claim(_) | Vm(_))), "a Node's `claim:<id>`, or a VM")
        }
        Change::Sighted(Sighted { what: Some(What::CloudResource(_)) }) | Change::ResourceChanged(_) => {
            (matches!(subject, Some(Resource(_))), "a resource, such as `aws:disk/vol-0abc`")
        }
        Change::Tagged(_) | Change::Untagged(_) if matches!(subject, Some(Resource(_))) => return None,
        Change::Sighted(_) => (matches!(subject, Some(Claim(_) | Vm(_))), "`claim:<id>`, or a VM"),
        Change::Manifest(_) | Change::Charges(_) => (matches!(subject, Some(Manifest(_))), "`manifest:<id>`"),
        Change::Listing(_) | Change::SignedOut(_) | Change::Billed(_) | Change::Notice(_) => {
            (matches!(subject, Some(Scope(_))), "`scope:<scope>`")
        }
        Change::Forgotten(_) => (matches!(subject, Some(Scope(_) | Poller(_))), "`scope:<scope>` or `poller:<name>`"),
        Change::Retired(_) => (matches!(subject, Some(Cluster(_) | Scope(_))), "`cluster:<name>`"),
        Change::Acknowledged(_) => (matches!(subject, Some(Finding(_))), "a finding's id"),
        Change::Retracted(_) => (matches!(subject, Some(Batch(_))), "`batch:<batch>`"),
        Change::Polled(_) | Change::Refused(_) => (matches!(subject, Some(Poller(_))), "`poller:<name>`"),
        _ => (matches!(subject, Some(Vm(_))), "a VM, such as `aws:i-0abc`"),
    };
    (!fits).then_some(expected)
}

fn check_sizes(event: &Event, change: &Change) -> Result<(), Invalid> {
    let within = |name, text: &str, most| if text.len() > most { Err(Invalid::TooLong(name, most)) } else { Ok(()) };
    within("subject", &event.subject, Subject::LONGEST)?;
    within("id", &event.id, LONGEST_ID)?;
    within("batch", &event.batch, LONGEST_ID)?;
    within("source", &event.source, LONGEST_ID)?;
    within("operation", &event.operation, Subject::LONGEST)?;
    match change {
        Change::Listing(listing) => {
            within("scope", &listing.scope, Subject::LONGEST)?;
            within("kind", &listing.kind, LONGEST_ID)?;
        }
        Change::Manifest(manifest) => {
            manifest.members.iter().try_for_each(|member| within("member", &member.subject, Subject::LONGEST))?
        }
        Change::Refused(refusal) => within("id", &refusal.id, LONGEST_ID)?,
        Change::SignedOut(sign_out) => within("session", &sign_out.session, LONGEST_ID)?,
        Change::Notice(notice) => {
            within("destination", &notice.destination, Subject::LONGEST)?;
            within("cause", &notice.cause, LONGEST_ID)?;
        }
        _ => {}
    }
    if size(event, change) > LARGEST { Err(Invalid::TooLarge) } else { Ok(()) }
}

/// What the ledger fills in does not count, so an event that has passed once passes again.
fn size(event: &Event, change: &Change) -> usize {
    let (actor, place, evidence) = (event.actor.as_ref(), event.place.as_ref(), event.evidence.as_ref());
    let parts = [actor.map(Message::encoded_len), place.map(Message::encoded_len), evidence.map(Message::encoded_len)];
    change.encoded_len() + event.scope.len() + parts.into_iter().flatten().sum::<usize>()
}
