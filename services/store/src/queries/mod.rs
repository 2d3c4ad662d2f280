//! What can be asked of the store. Lists come from its tables, and details from the engine, on demand.

mod blind_spots;
mod filter;
mod findings;
mod history;
mod inventory;
mod snapshot;
mod sources;

pub use blind_spots::{Deferred, RefusedDelivery};
pub use filter::Filter;
pub use findings::FindingFilter;
pub use history::{Census, Episode, StandingCounts};
pub use inventory::{ClusterSample, Tally, VmFilter};
pub use snapshot::{Lag, Snapshot};
pub use sources::{BatchRecord, LastListing, LastPoll};
