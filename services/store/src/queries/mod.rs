//! What can be asked of the store. Lists come from its tables, and details from the engine, on demand.

mod bills;
mod blind_spots;
mod counts;
mod filter;
mod findings;
mod history;
mod inventory;
mod notices;
mod resources;
mod snapshot;
mod sources;
mod unaccounted;

pub use bills::{Bill, DailyCharge};
pub use blind_spots::{Deferred, RefusedDelivery, RuleFailure};
pub use counts::{Census, FilterValues, StandingCounts, Tally};
pub use filter::Filter;
pub use findings::FindingFilter;
pub use history::Episode;
pub use inventory::{ClusterSample, VmFilter};
pub use resources::{ResourceFacets, ResourceFilter};
pub use snapshot::{Lag, Snapshot};
pub use sources::{BatchRecord, LastListing, LastPoll};
