//! A VM that is meant to be a Node has had none, in a complete listing of its cluster's Nodes from after the grace period.

use std::time::Duration;

use model::classify::Group;
use model::{Fact, Grace, Segments, VmSummary, segments};
use serde::{Deserialize, Serialize};

use super::rule::{Condition, Remedy, Rule};
use crate::index::WasteKind;
use crate::link::VmFacts;
use crate::proof::MissingNode;

pub const RULE: Rule = Rule {
    name: "never-joined",
    grace: Some(Duration::from_mins(20)),
    rank: Some(4),
    remedy: Remedy::ReplaceVm,
    waste: Some(WasteKind::NeverJoined),
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NeverJoined {
    pub vm: VmSummary,
    /// What holds it, where no claim does.
    pub group: Option<Group>,
}

pub fn check(VmFacts { vm, node_waits, .. }: &VmFacts, grace: &Grace) -> Segments<Condition<NeverJoined>> {
    let mut found = Vec::new();
    for wait in node_waits {
        let proof = MissingNode::new(vm, wait, grace);
        found.extend(segments(wait.span, |now| {
            let (listing, checks) = proof.best(now)?;
            let claim = vm.node_owner(now);
            let group = if claim.is_none() { vm.group(now).cloned() } else { None };
            Some(Condition {
                since: wait.since,
                cause: NeverJoined { vm: vm.life.summary(now), group },
                vms: vec![vm.life.id.clone()],
                claims: claim.iter().map(|claim| claim.summary()).collect(),
                checks,
                evidence: vm.life.launch_evidence().into_iter().chain([listing.shows(Fact::NoNode)]).collect(),
            })
        }));
    }
    found
}

#[cfg(test)]
mod tests {
    use proto::State;

    use crate::rules::Kind;
    use crate::testing::{History, assert_cases, machine, node, record};

    #[test]
    fn cases() {
        let (alone, joined) = ([machine("m", "a")], [machine("m", "a"), node("a")]);
        let held = || History::of("a").list_all("08:01", &["a"], &alone);
        let stuck = || held().list_all("08:20", &["a"], &alone);
        let left = held().list_cluster("08:05", &joined).list_all("09:00", &["a"], &alone);
        let unplaced = held().list_all("08:20", &["a"], &[machine("m", "a"), record("Node", "unknown")]);
        assert_cases(
            Kind::NeverJoined,
            [
                ("it is read within the grace", held().list_all("08:19", &["a"], &alone), ""),
                ("it is read after the grace", stuck(), "confirmed 08:20"),
                (
                    "it closes when its Node comes",
                    stuck().list_cluster("08:30", &joined),
                    "confirmed 08:20, closed 08:30",
                ),
                ("it has been a Node", left, ""),
                ("it is stopped", held().in_state("a", State::Stopped).list_all("08:20", &["a"], &alone), ""),
                ("a Node on no known VM may be its own", unplaced, "suspected 08:20"),
            ],
        );
    }
}
