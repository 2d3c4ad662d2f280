//! Folds events into facts, links those to their neighbours, and applies the rules.
//!
//! ```text
//! events ─► fold ─► link ─► rules ─► rows
//! ```
//!
//! [`fold`] works out one VM, claim or resource from its own events. [`link`] loads its neighbours, which gives the facts that
//! [`rules`] are plain functions of. [`pipeline`] has the order in which a store does that for whatever has changed.
//!
//! This crate does no I/O, reads no clock, writes no English and knows no provider's spelling.

mod entity;
pub mod fold;
pub mod index;
mod kind;
pub mod link;
pub mod load;
pub mod pipeline;
mod policy;
mod proof;
pub mod rules;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
mod user_rule;

pub use entity::Entity;
pub use policy::{GracePolicy, Policy, ProjectionConfig};
pub use user_rule::{RESOURCE, UserRule, VM};

/// Raise it whenever the same events would fold differently. Adding a rule needs no change here.
const REVISION: u32 = 10;

/// A store of another version rebuilds itself.
pub const FOLD_VERSION: u32 = REVISION * 100 + rules::Kind::ALL.len() as u32;
