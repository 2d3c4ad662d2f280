//! The ways by which events reach the log: files, pollers, webhooks, and events that other systems send ready-made.

mod authority;
mod batch;
mod files;
mod impact;
pub mod live;
mod memory;
pub mod meters;
mod native;
pub mod providers;
mod refusals;
mod report;

use std::sync::Arc;

pub use files::{Input, OpenFile, Progress, import};
pub use memory::Reservation;
pub use native::{Encoding, Submission, record};
pub use report::{Refused, Report};

/// The ledger that live sources write to.
#[derive(Clone)]
pub struct Destination {
    pub log: log::Log,
    pub store: Arc<store::Store>,
    pub limits: formats::Limits,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Log(#[from] log::Error),
    #[error("the log has the events, as batch {batch}, but queries do not see them yet: {cause}")]
    Unseen { batch: String, cause: store::Error },
    #[error("the import was interrupted: {0}")]
    Interrupted(#[from] tokio::task::JoinError),
    #[error("event {number}: {cause}")]
    Invalid { number: usize, cause: String },
    #[error("{0}")]
    Malformed(String),
    #[error("event {number}: {cause}")]
    Forbidden { number: usize, cause: String },
    #[error("{0} is another source's, so this sender cannot speak for it")]
    Foreign(String),
    #[error("too much is being sent at once; try again shortly")]
    Busy,
    #[error(transparent)]
    Store(#[from] store::Error),
}

/// How far events must have come before their sender is answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    /// They are only read: a dry run.
    Read,
    Logged,
    Visible,
}
