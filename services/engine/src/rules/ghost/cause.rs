use model::{ClaimSummary, State, Time, VmSummary};
use serde::{Deserialize, Serialize};

use crate::fold::{End, Life};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ghost {
    pub vm: VmSummary,
    pub ended_at: Time,
    pub fate: Fate,
    /// A layer is never removed: it goes with its owner, or is a pool of many VMs.
    pub removable: Vec<ClaimSummary>,
    pub has_owner_claim: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fate {
    TerminatedBy(String),
    Freed,
    Ended,
    Reassigned,
    Unlisted,
}

pub fn fate(life: &Life, end: &End) -> Fate {
    match &end.by {
        Some(principal) => Fate::TerminatedBy(principal.clone()),
        None if life.state_at(end.at) == State::Free => Fate::Freed,
        None if end.is_stated => Fate::Ended,
        None if end.at == life.window.until => Fate::Reassigned,
        None => Fate::Unlisted,
    }
}
