//! Loading in bulk, for code that is written for one entity.
//!
//! Each entity's task awaits its [`Loader`]. A [`Batch`] runs thousands of tasks until all of them wait, and hands their
//! requests to the store at once. Then each goes on from where it was, so nothing is ever worked out twice.

mod batch;
mod loader;
mod shared;

pub use batch::{Batch, Undecodable};
pub use loader::{Dependencies, Loader};
pub use shared::{Entries, Fetched, LinkConfig, Lookup, Requests};
