//! The rules for findings, one to a file. Each is a plain function of facts that have been loaded.
//!
//! Evidence opens and closes a finding, so no rule reads the clock.

pub mod double_claim;
pub mod ghost;
pub mod launch_storm;
pub mod never_joined;
pub mod orphan;
#[macro_use]
mod registry;
mod rule;
pub mod stuck_deleting;
pub mod stuck_provisioning;
pub mod stuck_taint;

pub use rule::{AnyFacts, Condition, Remedy, Rule};

register! {
    Orphan in orphan,
    Ghost in ghost,
    DoubleClaim in double_claim,
    StuckProvisioning in stuck_provisioning,
    NeverJoined in never_joined,
    StuckTaint in stuck_taint,
    StuckDeleting in stuck_deleting,
    LaunchStorm in launch_storm,
}
