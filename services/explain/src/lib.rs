//! What users are shown: the public JSON, and all the English about findings and histories.
//!
//! Fields and values may be added to these types, and none may go. This crate does no I/O, and reads no clock.

mod acknowledgement;
mod biography;
mod cause;
mod change;
mod claim;
mod describe;
mod finding;
mod lanes;
mod lineage;
mod resource;
mod resource_history;
mod story;
mod timeline;
mod vm;
pub mod wording;

pub use acknowledgement::{Acknowledgement, acknowledgements};
pub use biography::{Biography, biography};
pub use cause::{Cause, by_cause, worst_first};
pub use change::{ChangeKind, FleetChange, changes, finding_changes};
pub use claim::{ClaimView, TaintView, claims_of};
pub use describe::describe;
pub use finding::{
    CheckName, CheckView, ClaimRef, Confidence, EvidenceView, Finding, Reason, ResourceRef, StoredFinding,
};
pub use lanes::{Bar, LaneKind, bars, states};
pub use lineage::{Ancestor, LineagePart, LinkBasis, lineage};
pub use resource::{Attached, ResourceView, attached_to, resources_of_vm};
pub use resource_history::ResourceHistory;
pub use story::{Repeats, Scene, StoryItem, finding_story, story, tell};
pub use timeline::{Moment, timeline};
pub use vm::{Keeping, VmView, short_principal};
