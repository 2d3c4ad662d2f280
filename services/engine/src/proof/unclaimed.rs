use std::time::Duration;

use model::{Observation, Span};

use crate::link::{Binding, Claim, LinkedVm, UnclaimedInterval};

/// A VM, for one span in which it is unclaimed.
#[derive(Clone, Copy)]
pub struct UnclaimedVm<'a> {
    pub vm: &'a LinkedVm,
    pub interval: &'a UnclaimedInterval,
    pub grace: Duration,
}

/// The first evidence that its cluster is gone.
pub struct ClusterEnd {
    pub observation: Observation,
    pub is_stated: bool,
}

impl<'a> UnclaimedVm<'a> {
    /// The part of the span after the grace period.
    pub fn due(self) -> Span {
        self.interval.after(self.grace)
    }

    pub fn last_ownership(self) -> Option<&'a Binding> {
        self.interval.last_ownership(self.vm)
    }

    /// Whether the claims that held it were last seen paused, as they are for a move.
    pub fn was_paused(self) -> bool {
        let mut earlier = self.vm.bindings_by(self.interval.span.from);
        earlier.any(|binding| binding.is_ownership() && binding.last_version().record.paused)
    }

    /// The claim that was seen being deleted while it held the VM, unless that was for a move.
    pub fn deleted_claim(self) -> Option<&'a Claim> {
        let binding = self.last_ownership()?;
        (binding.last_version().deleting_since.is_some() && !self.was_paused()).then_some(&binding.claim)
    }

    pub fn cluster_end(self) -> Option<ClusterEnd> {
        let stated = self.interval.retirement.iter().map(|(retirement, _)| ClusterEnd {
            observation: Observation::of_event(&retirement.event),
            is_stated: true,
        });
        let unlistings = self.interval.unlistings.iter();
        let unlisted =
            unlistings.map(|unlisting| ClusterEnd { observation: unlisting.end.evidence.clone(), is_stated: false });
        stated.chain(unlisted).min_by_key(|end| end.observation.at)
    }
}
