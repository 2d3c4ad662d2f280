//! The ways by which events reach the log: files, and events that other systems send ready-made.

mod batch;
mod import;
mod inputs;
mod native;
mod outbox;
mod report;
mod unpack;

pub use import::import;
pub use inputs::{Input, Progress};
pub use native::append;
pub use report::{Refused, Report};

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
}

/// How far events must have come before their sender is answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    /// They are only read: a dry run.
    Read,
    Logged,
    Visible,
}
