//! The types that every other crate speaks in: ids, time, timelines, events, and the terms of findings.
//!
//! This crate does no I/O, reads no clock, words no finding and knows no provider's spelling.

pub mod bill;
pub mod check;
pub mod classify;
pub mod commands;
pub mod event;
mod event_set;
mod evidence;
pub mod footprint;
mod ids;
mod intervals;
pub mod listing;
mod place;
mod policy;
mod recorded;
mod required_holder;
mod resource_kind;
mod selector;
mod state;
mod subject;
mod summary;
mod tags;
mod time;
mod timeline;
pub mod validity;

pub use event::known;
pub use event_set::{EventSet, ListingDelta};
pub use evidence::{Evidence, Fact, Observation, ObservedIn};
pub use ids::{CauseId, ClaimId, ClusterId, FindingId, ResourceId, Scope, VmId};
pub use intervals::Intervals;
pub use place::Place;
pub use policy::{Grace, KEEP_TAG, KeepRule, OwnerRule, RuleInput, Team, end_of_keeping};
pub use recorded::Recorded;
pub use required_holder::RequiredHolder;
pub use resource_kind::ResourceKind;
pub use selector::Selector;
pub use state::{Standing, State};
pub use subject::Subject;
pub use summary::{ClaimSummary, ClusterSummary, ResourceSummary, VmSummary};
pub use tags::Tags;
pub use time::{Span, Time};
pub use timeline::{At, Cursor, Segments, Timeline, segments, values_at};
