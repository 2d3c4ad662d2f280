use model::{Observation, Time, event};
use proto::Event;
use serde::{Deserialize, Serialize};

/// The end of a VM, a claim or a cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct End {
    pub at: Time,
    /// The last time that the subject is known to have been there. For a stated end, the end itself.
    pub last_sign: Time,
    pub evidence: Observation,
    /// Otherwise it is inferred from absence.
    pub is_stated: bool,
    pub by: Option<String>,
}

impl End {
    pub fn stated(event: &Event) -> Self {
        let at = event::time(event);
        let by = event::principal(event).map(String::from);
        Self { at, last_sign: at, evidence: Observation::of_event(event), is_stated: true, by }
    }

    pub fn inferred(evidence: Observation, last_sign: Time) -> Self {
        Self { at: evidence.at, last_sign, evidence, is_stated: false, by: None }
    }

    pub fn earliest(ends: impl IntoIterator<Item = Self>) -> Option<Self> {
        ends.into_iter().min_by_key(|end| end.at)
    }

    /// The latest of several, if none of them is missing.
    pub fn of_all(ends: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        let ends: Vec<Self> = ends.into_iter().collect::<Option<_>>()?;
        ends.into_iter().max_by_key(|end| end.at)
    }
}
