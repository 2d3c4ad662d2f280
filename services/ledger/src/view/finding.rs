use proto::Change;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use super::ClaimRef;
use crate::{Inquiry, Known, Span, Time, event};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    /// A hash of its kind and subject. Episodes share it.
    pub id: String,
    pub kind: Kind,
    /// Why an orphan is one. Null for the other kinds.
    pub reason: Option<Reason>,
    pub confidence: Confidence,
    /// When the condition began.
    pub since: Time,
    /// The first read that showed the condition after its grace period.
    pub opened_at: Time,
    pub closed_at: Option<Time>,
    pub vms: Vec<String>,
    pub claims: Vec<ClaimRef>,
    pub account: Option<String>,
    pub cluster: Option<String>,
    pub team: Option<String>,
    /// The launch storm that it is a part of.
    pub parent: Option<String>,
    pub acknowledged: bool,
    pub summary: String,
    pub next_step: String,
    /// The ids of the events that it rests on.
    pub evidence: Vec<String>,
    /// What each of those events shows.
    pub grounds: Vec<Ground>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct Ground {
    pub at: Time,
    pub event: String,
    pub text: String,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    Orphan,
    Ghost,
    DoubleClaim,
    StuckProvisioning,
    NeverJoined,
    StuckTaint,
    StuckDeleting,
    LaunchStorm,
}

impl Kind {
    /// Whether it shows that a launch was for nothing.
    pub(crate) fn is_waste(self) -> bool {
        matches!(self, Self::Orphan | Self::NeverJoined)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Reason {
    Expired,
    OwnerGone,
    Duplicate,
    Released,
    NeverClaimed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Confidence {
    Confirmed,
    Suspected,
}

impl Finding {
    /// Whether the last word on this episode, or on the episode of its parent, that was said by `at` still silences it.
    pub fn is_acknowledged(&self, inquiry: &Inquiry, at: Time, parent: Option<&Self>) -> Known<bool> {
        let episode = Span::new(self.opened_at, self.closed_at.unwrap_or(at.next()));
        let last =
            inquiry.dossier(&self.id.as_str().into())?.events().filter(|it| episode.contains(event::time(it))).last();
        let silences = |it: &proto::Acknowledged| !it.withdrawn && it.until.is_none_or(|until| at < Time::from(until));
        match (last.and_then(|event| event.change.as_ref()), parent) {
            (Some(Change::Acknowledged(it)), _) if silences(it) => Ok(true),
            (_, Some(parent)) => parent.is_acknowledged(inquiry, at, None),
            _ => Ok(false),
        }
    }
}
