//! The sentences of findings. A store keeps causes, so these can change with no new fold.

mod checks;
mod churn;
mod custom;
mod double_claim;
mod evidence;
mod ghost;
mod launch_storm;
mod leftover;
mod lost_node;
mod never_joined;
mod orphan;
mod outside_termination;
mod phrases;
mod stuck_deleting;
mod stuck_provisioning;
mod stuck_taint;
mod voice;

use engine::rules::{Condition, FindingCause, Kind};
use model::Standing;
use model::commands::Commands;

pub(crate) use checks::check;
pub(crate) use evidence::{evidence, shown_by};
pub use phrases::{claim_label, resource_label, series_label, vm_label};
use voice::Voice;
pub use voice::{Tense, Wording};

/// Each line names a rule's wording: a module with its `MEANING` and its `words`.
macro_rules! register {
    ($($name:ident in $module:ident,)*) => {
        /// For a reader who has not met this kind of finding.
        pub fn kind_meaning(kind: Kind) -> &'static str {
            match kind {
                $(Kind::$name => $module::MEANING,)*
            }
        }

        pub fn of(condition: &Condition<FindingCause>, tense: Tense, commands: &dyn Commands) -> Wording {
            let voice = Voice { condition, tense, commands };
            match &condition.cause {
                $(FindingCause::$name(cause) => $module::words(cause, &voice),)*
            }
        }
    };
}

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

/// For a reader who has not met it.
pub fn standing_meaning(standing: Standing) -> &'static str {
    match standing {
        Standing::Claimed => "An orchestrator holds it.",
        Standing::Orphaned => "Its owner was read, and does not hold it.",
        Standing::Pending => "Its owner does not hold it, and may still.",
        Standing::Uncovered => "It names an owner that the ledger has not read.",
        Standing::Unowned => "Nothing names an owner.",
    }
}

/// The same, of a resource.
pub fn resource_standing_meaning(standing: Standing) -> &'static str {
    match standing {
        Standing::Claimed => "A VM, a service or a claim holds it.",
        Standing::Orphaned => "Its owner has ended, or was read and does not hold it.",
        other => standing_meaning(other),
    }
}
