//! Which taints were read after the grace period, and whether their VM was running then.

use std::time::Duration;

use model::classify::TaintClass;
use model::{Observation, Segments, Time};

use super::node::running_since;
use crate::fold::ActiveTaint;
use crate::link::{Claim, Placement, SKEW};

pub struct OverdueTaint<'a> {
    pub taint: &'a ActiveTaint,
    pub seen: Observation,
    pub dated_at: Option<Time>,
    /// From when it is known not to be the mere sign of a stopped VM.
    pub running_at: Option<Time>,
}

/// The oldest first.
pub fn overdue_taints<'a>(node: &Claim, placement: &'a Placement, grace: Duration) -> Segments<OverdueTaint<'a>> {
    let mut overdue = Vec::new();
    for (span, taint) in &placement.transient_taints {
        let Some(seen) = node.seen(span.starting(taint.since + grace)) else { continue };
        let running_at = match taint.class {
            TaintClass::Silent => {
                placement.shown_vm().and_then(|vm| running_since(node, vm, span.starting(taint.since + SKEW)))
            }
            _ => Some(seen.at),
        };
        let open = span.starting(seen.at);
        overdue.push((open, OverdueTaint { taint, seen, dated_at: node.dated(open), running_at }));
    }
    overdue.sort_by_key(|(_, overdue)| overdue.taint.since);
    overdue
}
