//! What users are shown. These types are the public JSON: fields and values may be added, and none may go.

mod claim;
mod cluster;
mod finding;
mod lineage;
mod timeline;
mod vm;

pub use claim::{Claim, ClaimRef, Taint, claims_on};
pub use cluster::{Retirable, clusters_read_as, is_accounted_for, is_retired, retirable_by_scope, retirable_by_tag};
pub use finding::{Confidence, Finding, Ground, Kind, Reason};
pub use lineage::{Ancestor, LinkBasis, lineage};
pub use timeline::{Moment, timeline};
pub use vm::{Standing, State, Vm};

use crate::{Inquiry, Known, Subject, Topic};

/// The VMs and claims that ever had this name or address.
pub fn known_as(inquiry: &Inquiry, alias: &str) -> Known<Vec<Subject>> {
    Ok(inquiry.members(Topic::alias(alias))?.cloned().collect())
}
