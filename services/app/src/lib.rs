//! What the product does: each question that it answers and each correction that it takes, as a method of [`Service`].
//!
//! This crate knows nothing of HTTP or of a terminal.

mod ack;
mod balance;
mod coverage;
mod diff;
mod error;
mod events;
mod import;
mod inventory;
mod leaks;
mod lookup;
mod overview;
mod paging;
mod params;
mod plan;
mod prices;
mod record;
mod replay;
mod retire;
mod retract;
mod service;
mod show;
mod sources;
mod upkeep;
mod waste;

pub use ack::{AckParams, Expiry, Signature};
pub use balance::{Balance, Headcount};
pub use coverage::{Coverage, Gap, GapKind, PollerStatus, SourceCoverage};
pub use diff::Diff;
pub use error::Error;
pub use events::{EventPage, EventParams, LoggedEvent};
pub use import::ImportParams;
pub use inventory::VmParams;
pub use leaks::{LeakParams, Leaks};
pub use overview::{Gauges, Overview};
pub use paging::{Page, Paging};
pub use params::{View, When, Window};
pub use plan::{Action, Plan, PlanParams, PlanStep, Withheld};
pub use prices::Prices;
pub use replay::{LauncherSummary, Replay};
pub use retire::{RetireParams, RetirementReceipt};
pub use retract::{RetractParams, Retraction};
pub use service::{Location, Service, Settings};
pub use show::Shown;
pub use sources::{ImportSummary, Sources};
pub use upkeep::{Rebuilt, Verified};
pub use waste::{Grouping, Waste, WasteParams, WasteRow};
