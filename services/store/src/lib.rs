//! Folds the log into tables, and answers questions from them.
//!
//! The rules are the engine's. This crate fetches what that loads, stores what it returns, and knows no provider.

mod balance;
mod catch_up;
mod configs;
mod database;
mod duty;
mod encoding;
mod error;
mod follow;
mod limits;
mod listing_times;
mod listings;
mod loader;
mod opening;
mod policy;
mod progress;
mod projector;
mod queries;
mod rebuild;
mod recovery;
mod sql;
mod steps;
mod store;
mod verify;

pub use duty::Duty;
pub use error::{Error, Result};
pub use limits::SMALLEST_STEP;
use limits::STEP;
pub use opening::Checkpoints;
pub use policy::Configured;
pub use queries::{
    BatchRecord, Census, ClusterSample, Deferred, Episode, Filter, FindingFilter, Lag, LastListing, LastPoll,
    RefusedDelivery, Snapshot, StandingCounts, Tally, VmFilter,
};
pub use store::Store;
pub use verify::Verification;
