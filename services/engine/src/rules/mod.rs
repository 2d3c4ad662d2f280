//! The rules for findings, one to a file. Each is a plain function of facts that have been loaded.
//!
//! Evidence opens and closes a finding, so no rule reads the clock.

pub mod churn;
pub mod custom;
pub mod double_claim;
pub mod ghost;
pub mod launch_storm;
pub mod leftover;
pub mod lost_node;
pub mod never_joined;
pub mod orphan;
pub mod outside_termination;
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
    LostNode in lost_node,
    Leftover in leftover,
    Custom in custom,
    Churn in churn,
    OutsideTermination in outside_termination,
}

impl FindingCause {
    /// The one that it is about, if it is about a resource.
    pub fn resource(&self) -> Option<&model::ResourceSummary> {
        match self {
            Self::Leftover(leftover) => Some(&leftover.resource),
            Self::Custom(custom) if let custom::RuleSubject::Resource(resource) = &custom.subject => Some(resource),
            _ => None,
        }
    }

    /// The name of the user's rule, if it is of one.
    pub fn user_rule(&self) -> Option<&str> {
        if let Self::Custom(custom) = self { Some(&custom.rule) } else { None }
    }
}
