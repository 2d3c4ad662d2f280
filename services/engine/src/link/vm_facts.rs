use model::{At, Grace, Intervals, Segments, Span, Standing, segments};

use super::expectation::Expectation;
use super::linked_vm::LinkedVm;
use super::node_wait::NodeWait;
use super::termination::OutsideEnd;
use super::unclaimed::UnclaimedInterval;
use crate::load::Loader;

/// All that a rule about a VM looks at.
pub struct VmFacts {
    pub vm: LinkedVm,
    pub unmet_expectations: Segments<Expectation>,
    pub unclaimed_intervals: Vec<UnclaimedInterval>,
    pub node_waits: Vec<NodeWait>,
    pub node_losses: Vec<NodeWait>,
    pub outside_end: Option<OutsideEnd>,
}

/// Neighbours are loaded only once a condition has outlasted its grace period. So a healthy VM does not depend on them.
pub struct Graces<'a> {
    pub unclaimed: &'a Grace,
    pub node_wait: &'a Grace,
    pub node_loss: &'a Grace,
}

impl VmFacts {
    pub async fn load(loader: &Loader, vm: LinkedVm, graces: &Graces<'_>) -> Self {
        let unmet_expectations = vm.unmet_expectations();
        let mut unclaimed_intervals = Vec::new();
        for (span, expectation) in &unmet_expectations {
            // A bastion's owner keeps no claim on it. Nor does a scaling group, but its tag ends with its cluster.
            if let Expectation::Controller { owner, cluster } = expectation
                && (owner.claims.is_some() || span.from.has_reached(vm.group_ended_at))
            {
                unclaimed_intervals
                    .push(UnclaimedInterval::load(loader, &vm, *span, *owner, cluster, graces.unclaimed).await);
            }
        }
        let node_waits = NodeWait::for_first_node(loader, &vm, graces.node_wait).await;
        let node_losses = NodeWait::for_lost_node(loader, &vm, graces.node_loss).await;
        let outside_end = OutsideEnd::load(loader, &vm).await;
        Self { vm, unmet_expectations, unclaimed_intervals, node_waits, node_losses, outside_end }
    }

    /// For all the time that it is alive.
    pub fn standings(&self, orphaned: &Intervals) -> Segments<Standing> {
        let covered: Intervals = self.unmet_expectations.iter().filter_map(|unmet| self.covered_part(unmet)).collect();
        segments(self.vm.life.alive(), |now| {
            Some(match self.unmet_expectations.iter().find(|(span, _)| now.is_within(*span)) {
                Some(_) if orphaned.contains(now) => Standing::Orphaned,
                // The rule is itself the claim, until a listing shows that it has expired.
                Some((_, Expectation::Rule(_))) => Standing::Claimed,
                Some(_) if covered.contains(now) => Standing::Pending,
                Some(_) => Standing::Uncovered,
                None if self.vm.is_owned(now) || self.vm.bindings_at(now).next().is_some() => Standing::Claimed,
                None => Standing::Unowned,
            })
        })
    }

    /// The part in which something that can vouch for the VM has been read.
    fn covered_part(&self, (span, expectation): &(Span, Expectation)) -> Option<Span> {
        let from = match expectation {
            Expectation::Controller { owner, .. } if owner.claims.is_none() => self.vm.group_ended_at,
            _ => self.unclaimed_intervals.iter().find(|interval| interval.span == *span)?.covered_from(),
        };
        Some(span.starting(from?))
    }
}
