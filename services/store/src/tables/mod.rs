//! What the tables hold, and how it is read and written. `migrations/sqlite/store` describes each column.

pub mod balance;
pub mod charges;
pub mod dependencies;
pub mod entities;
pub mod event_body;
pub mod event_id;
pub mod events;
pub mod facets;
pub mod listing_times;
pub mod listings;
pub mod manifests;
pub mod outputs;
pub mod periods;
pub mod retractions;
pub mod search;
pub mod search_filter;
pub mod spans;
pub mod terms;
pub mod vm_changes;
