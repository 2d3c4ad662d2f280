//! What a finding rests on.

use proto::Event;
use serde::{Deserialize, Serialize};

use crate::listing::Series;
use crate::{ClaimSummary, ClusterSummary, Time, VmId, event};

/// One event, or one listing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Observation {
    pub at: Time,
    pub source: ObservedIn,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ObservedIn {
    Event {
        id: String,
        source: String,
        principal: Option<String>,
    },
    /// The listing that the series has at that time.
    Listing(Series),
}

impl Observation {
    pub fn of_event(event: &Event) -> Self {
        let principal = event::principal(event).map(String::from);
        let source = ObservedIn::Event { id: event.id.clone(), source: event.source.clone(), principal };
        Self { at: event::time(event), source }
    }

    pub fn shows(&self, fact: Fact) -> Evidence {
        Evidence { observation: self.clone(), fact, vm: None }
    }
}

/// An observation, and what it shows.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Evidence {
    pub observation: Observation,
    pub fact: Fact,
    /// Which VM that is about, where the finding has several.
    pub vm: Option<VmId>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Fact {
    Launched,
    StillAlive,
    VmGone,
    /// No claim of this kind holds the VM.
    NoClaim(String),
    NoNode,
    StillDeleting,
    ClusterGone(ClusterSummary),
    ClaimEnded(ClaimSummary),
    ClaimRemains(ClaimSummary),
    ClaimHoldsVm(ClaimSummary),
    ClaimHasNoVm(ClaimSummary),
    TaintRemains(ClaimSummary),
    GroupWantsFewer(ClaimSummary),
    Created,
    StillUnused,
    /// The expression of one of the user's rules is true of it.
    FitsRule,
}
