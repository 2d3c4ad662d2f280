//! A Node keeps a blocking birth or health taint after the grace period, and its VM is not stopped. There is one finding for the Node.

use std::time::Duration;

use model::check::{Check, InService, Listed};
use model::{At, ClaimSummary, Fact, Grace, Segments, segments, values_at};
use serde::{Deserialize, Serialize};

use super::rule::{Condition, Remedy, Rule};
use crate::link::ClaimFacts;
use crate::proof::overdue_taints;

pub const RULE: Rule = Rule {
    name: "stuck-taint",
    grace: Some(Duration::from_mins(15)),
    rank: Some(4),
    remedy: Remedy::Manual,
    waste: None,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StuckTaint {
    /// The oldest first.
    pub keys: Vec<String>,
    /// The workloads that wait because of them.
    pub blocked: Vec<ClaimSummary>,
}

pub fn check(facts: &ClaimFacts, grace: &Grace) -> Segments<Condition<StuckTaint>> {
    let node = &facts.claim;
    let mut found = Vec::new();
    for placement in &facts.placements {
        let all_overdue = overdue_taints(node, placement, grace.for_tags(&placement.tags));
        found.extend(segments(placement.span, |now| {
            let overdue = values_at(&all_overdue, now);
            let oldest = overdue.first()?;
            // Once its VM has ended, the Node is a ghost or soon will be.
            if placement.has_outlived_vm(node, now) {
                return None;
            }
            let mut keys: Vec<String> = overdue.iter().map(|overdue| overdue.taint.key.clone()).collect();
            keys.dedup();
            let blocked = facts.blocked_by(&keys, now).map(|workload| workload.summary()).collect();
            let is_dated = overdue.iter().any(|overdue| now.has_reached(overdue.dated_at));
            let is_running = overdue.iter().any(|overdue| now.has_reached(overdue.running_at));
            let in_service = if is_running { InService::NotStopped } else { InService::MayBeStopped };
            Some(Condition {
                since: oldest.taint.since,
                cause: StuckTaint { keys, blocked },
                vms: placement.vm.iter().map(|vm| vm.life.id.clone()).collect(),
                claims: vec![node.summary()],
                checks: vec![Listed::if_dated(is_dated), Check::InService(in_service)],
                evidence: vec![oldest.seen.shows(Fact::TaintRemains(node.summary()))],
            })
        }));
    }
    found
}

#[cfg(test)]
mod tests {
    use proto::State;

    use crate::rules::Kind;
    use crate::testing::{History, assert_cases, machine, node, tainted};

    #[test]
    fn cases() {
        let with = |key| [machine("m", "a"), tainted(node("a"), key, "08:05")];
        let read = |time, key| History::of("a").list_cluster(time, &with(key));
        let cleared = read("08:20", "starting").list_cluster("08:30", &[machine("m", "a"), node("a")]);
        let stopped = History::of("a").in_state("a", State::Stopped).list_all("08:20", &["a"], &with("unreachable"));
        let running =
            read("08:20", "unreachable").list_vms("08:25", &["a"]).list_cluster("08:35", &with("unreachable"));
        let ended = History::of("a").terminate("08:10", "a").list_cluster("08:30", &with("unreachable"));
        assert_cases(
            Kind::StuckTaint,
            [
                ("it is read within the grace", read("08:19", "starting"), ""),
                ("it is read after the grace", read("08:20", "starting"), "confirmed 08:20"),
                ("it closes when the taint clears", cleared, "confirmed 08:20, closed 08:30"),
                ("the taint is intended", read("12:00", "gpu"), ""),
                ("its VM is stopped", stopped, ""),
                ("a silent Node's VM must be seen running", running, "suspected 08:20, confirmed 08:35"),
                ("its VM has ended, so it is a ghost", ended, ""),
            ],
        );
    }
}
