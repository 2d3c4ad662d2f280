use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use crate::Time;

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
    /// For a reader who has not met it.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Orphan => "A VM is alive, and the controller that should keep a record of it has none.",
            Self::Ghost => "An orchestrator still counts on a VM that has ended.",
            Self::DoubleClaim => "An orchestrator has handed out one VM twice.",
            Self::StuckProvisioning => "An orchestrator waits for a VM, and has not been given one.",
            Self::NeverJoined => "A VM was launched to be a Node, and has not become one.",
            Self::StuckTaint => "A Node keeps a taint that should have cleared, and that keeps Pods off it.",
            Self::StuckDeleting => "A deletion was asked for, and has not happened.",
            Self::LaunchStorm => "A group launched far more VMs than it kept.",
        }
    }

    /// Whether it shows that a launch was for nothing.
    pub(crate) fn is_waste(self) -> bool {
        matches!(self, Self::Orphan | Self::NeverJoined)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Reason {
    Expired,
    OwnerGone,
    Duplicate,
    Released,
    NeverClaimed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Confidence {
    Confirmed,
    Suspected,
}

/// One thing that must be shown before a finding is confirmed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Check {
    pub name: CheckName,
    pub passed: bool,
    /// What shows it; else what is in doubt, and what would settle that.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum CheckName {
    Listed,
    SameOwner,
    AccountedFor,
    Idle,
    OwnTags,
    Ended,
    Linked,
    InService,
    Wasted,
}

impl CheckName {
    pub(crate) fn passes(self, detail: impl Into<String>) -> Check {
        Check { name: self, passed: true, detail: detail.into() }
    }

    pub(crate) fn fails(self, detail: impl Into<String>) -> Check {
        Check { name: self, passed: false, detail: detail.into() }
    }
}

impl Confidence {
    /// It is earned by checks that all pass, and never given for want of a doubt.
    pub(crate) fn of(checks: &[Check]) -> Self {
        if !checks.is_empty() && checks.iter().all(|check| check.passed) { Self::Confirmed } else { Self::Suspected }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ClaimRef {
    pub id: String,
    pub kind: String,
    pub name: String,
}
