//! A VM had a Node, and a complete listing of its cluster's Nodes from after the grace period lacks one.

use std::time::Duration;

use model::classify::Group;
use model::{ClaimSummary, Fact, Grace, Segments, VmSummary, segments};
use serde::{Deserialize, Serialize};

use super::rule::{Condition, Remedy, Rule};
use crate::link::VmFacts;
use crate::proof::MissingNode;

pub const RULE: Rule = Rule {
    name: "lost-node",
    grace: Some(Duration::from_mins(20)),
    rank: Some(4),
    remedy: Remedy::ReplaceVm,
    waste: None,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LostNode {
    pub vm: VmSummary,
    /// `None` if only its owner has told of it.
    pub node: Option<ClaimSummary>,
    /// What holds it, where no claim does.
    pub group: Option<Group>,
}

pub fn check(VmFacts { vm, node_losses, .. }: &VmFacts, grace: &Grace) -> Segments<Condition<LostNode>> {
    let mut found = Vec::new();
    for loss in node_losses {
        let proof = MissingNode::new(vm, loss, grace);
        found.extend(segments(loss.span, |now| {
            let (listing, checks) = proof.best(now)?;
            let claim = vm.node_owner(now);
            let group = if claim.is_none() { vm.group(now).cloned() } else { None };
            Some(Condition {
                since: loss.since,
                cause: LostNode { vm: vm.life.summary(now), node: loss.former_node.clone(), group },
                vms: vec![vm.life.id.clone()],
                claims: claim.iter().map(|claim| claim.summary()).collect(),
                checks,
                evidence: vec![listing.shows(Fact::NoNode)],
            })
        }));
    }
    found
}

#[cfg(test)]
mod tests {
    use proto::{Resource, State};

    use crate::rules::Kind;
    use crate::testing::{History, assert_cases, at, machine, node, record};

    #[test]
    fn cases() {
        let (alone, joined) = ([machine("m", "a")], [machine("m", "a"), node("a")]);
        let lost = || History::of("a").list_all("08:05", &["a"], &joined).list_all("09:00", &["a"], &alone);
        let deleting = Resource { deletion_requested_at: Some(at("08:59").into()), ..machine("m", "a") };
        let stopped = || lost().in_state("a", State::Stopped).list_all("09:10", &["a"], &alone);
        assert_cases(
            Kind::LostNode,
            [
                ("it is read within the grace", lost().list_all("09:19", &["a"], &alone), ""),
                ("it is read after the grace", lost().list_all("09:20", &["a"], &alone), "confirmed 09:20"),
                (
                    "it ends",
                    lost().list_all("09:20", &["a"], &alone).terminate("09:30", "a"),
                    "confirmed 09:20, closed 09:30",
                ),
                (
                    "it never had one",
                    History::of("a").list_all("08:05", &["a"], &alone).list_all("10:00", &["a"], &alone),
                    "",
                ),
                ("its Machine is being deleted", lost().list_all("09:20", &["a"], &[deleting]), ""),
                ("it is stopped", stopped().list_all("10:00", &["a"], &alone), ""),
                (
                    "it has just been started",
                    stopped().in_state("a", State::Running).list_all("10:00", &["a"], &alone),
                    "",
                ),
                (
                    "a Node on no known VM may be its own",
                    lost().list_all("09:20", &["a"], &[machine("m", "a"), record("Node", "unknown")]),
                    "suspected 09:20",
                ),
            ],
        );
    }
}
