//! Folds the log into tables, and answers questions from them.
//!
//! The rules are the engine's. This crate fetches what that loads, stores what it returns, and knows no provider.

mod catch_up;
mod configs;
mod database;
mod deltas;
mod duty;
mod encoding;
mod error;
mod fetch;
mod follow;
pub mod meters;
mod opening;
mod ownership;
mod past;
mod policy;
mod progress;
mod projector;
mod queries;
mod rebuild;
mod recovery;
mod sorter;
mod sql;
mod steps;
mod store;
mod tables;
mod threads;
mod verify;
mod views;

pub use database::QueryAnswer;
pub use duty::Duty;
pub use error::{Error, Result};
pub use opening::Checkpoints;
pub use ownership::give_files_to_folder_owner;
pub use policy::Configured;
pub use queries::{
    BatchRecord, Bill, Census, ClusterSample, DailyCharge, Deferred, Episode, Filter, FilterValues, FindingFilter, Lag,
    LastListing, LastPoll, RefusedDelivery, ResourceFacets, ResourceFilter, RuleFailure, Snapshot, StandingCounts,
    Tally, VmFilter,
};
pub use store::Store;
pub use verify::Verification;
