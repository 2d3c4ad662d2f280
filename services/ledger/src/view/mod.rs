//! What users are shown. These types are the public JSON: fields and values may be added, and none may go.

mod biography;
mod change;
mod claim;
mod cluster;
mod finding;
mod lanes;
mod lineage;
mod remedy;
mod story;
mod timeline;
mod vm;
mod waste;

pub use biography::biography;
pub use change::{Change, ChangeKind, changes, finding_changes};
pub use claim::{Claim, Taint, claims_on};
pub use cluster::{
    Retirable, clusters_read_as, has_been_of, is_accounted_for, is_retired, last_read_of, retirable_by_scope,
    retirable_by_tag,
};
pub use finding::{Acknowledgement, Finding, causes};
pub use lanes::{Bar, LaneKind, bars};
pub use lineage::{Ancestor, LinkBasis, Part, lineage};
pub use remedy::{Action, Obstacle, Remedy, group_removal, remedy};
pub use story::{Repeats, Scene, finding_happenings, happenings, tell};
pub use timeline::{Moment, timeline};
pub use vm::{Vm, last_held};
pub use waste::{Wasted, wasted};

pub use crate::terms::{Check, CheckName, ClaimRef, Confidence, Ground, Kind, Reason, Standing, State};
use crate::{Inquiry, Known, Subject, SubjectKind, Topic, fold};

/// The VMs and claims that ever had this name or address.
pub fn known_as(inquiry: &Inquiry, alias: &str) -> Known<Vec<Subject>> {
    Ok(inquiry.members(Topic::alias(alias))?.cloned().collect())
}

/// Of the ids of some listings, that of the one that ended a VM or a claim by lacking it.
pub fn ended_by<'a>(inquiry: &Inquiry, subject: &Subject, listings: &[&'a str]) -> Known<Option<&'a str>> {
    let ends = match subject.kind() {
        SubjectKind::Claim => Vec::from_iter(fold::Claim::load(inquiry, subject)?.and_then(|claim| claim.end)),
        _ => fold::Case::lives(inquiry, subject)?.into_iter().filter_map(|case| case.vm.end).collect(),
    };
    Ok(listings.iter().copied().find(|listing| ends.iter().any(|end| !end.stated && end.evidence.is_event(listing))))
}
