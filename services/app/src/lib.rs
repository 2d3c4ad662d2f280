//! What the product does: each question that it answers and each correction that it takes, as a method of [`Service`].
//!
//! This crate knows nothing of HTTP or of a terminal.

mod ack;
mod appraisal;
mod balance;
mod coverage;
mod diff;
mod error;
mod events;
mod forget;
mod import;
mod inventory;
mod leaks;
mod lookup;
mod notices;
mod overview;
mod paging;
mod params;
mod plan;
mod record;
mod refinement;
mod replay;
mod retire;
mod retract;
mod service;
mod show;
mod sources;
mod upkeep;
mod waste;
mod worth_a_look;

pub use ack::{AckParams, AckRecord, AckTarget, Acknowledged, Expiry, Signature};
pub use appraisal::TeamCost;
pub use balance::{Balance, Headcount};
pub use coverage::{Coverage, Gap, GapKind, PollerStatus, SourceCoverage};
pub use diff::Diff;
pub use error::Error;
pub use events::{EventPage, EventParams, LoggedEvent};
pub use forget::{ForgetParams, Forgotten};
pub use import::ImportParams;
pub use inventory::{ResourceParams, VmParams, VmTotal};
pub use leaks::{LeakParams, Leaks};
pub use notices::{NotifyTest, TestOutcome};
pub use overview::{Gauges, Glance, Overview};
pub use paging::{Page, Paging};
pub use params::{View, When, Window};
pub use plan::{Action, Plan, PlanParams, PlanStep, Survivor, Withheld};
pub use refinement::{Refinement, Sort};
pub use replay::{LauncherSummary, Replay};
pub use retire::{RetireParams, RetirementReceipt};
pub use retract::{RetractParams, Retraction};
pub use service::{Location, Service, Settings};
pub use show::Shown;
pub use sources::{BillSummary, ImportSummary, Sources};
pub use upkeep::{Rebuilt, Verified};
pub use waste::{Grouping, Waste, WasteParams, WasteRow};
pub use worth_a_look::{UnusedResources, WorthALook};
