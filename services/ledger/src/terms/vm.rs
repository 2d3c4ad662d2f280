use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use utoipa::ToSchema;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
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
pub enum State {
    Provisioning,
    Running,
    Stopped,
    Failed,
    #[default]
    Unknown,
    Terminating,
    Terminated,
    /// A machine that nobody holds, and that can be handed out again.
    Free,
}

impl State {
    pub fn is_alive(self) -> bool {
        self != Self::Terminating && !self.is_gone()
    }

    pub(crate) fn is_gone(self) -> bool {
        matches!(self, Self::Terminated | Self::Free)
    }
}

impl From<proto::State> for State {
    fn from(state: proto::State) -> Self {
        match state {
            proto::State::Unspecified => Self::Unknown,
            proto::State::Provisioning => Self::Provisioning,
            proto::State::Running => Self::Running,
            proto::State::Stopped => Self::Stopped,
            proto::State::Failed => Self::Failed,
            proto::State::Terminating => Self::Terminating,
            proto::State::Terminated => Self::Terminated,
            proto::State::Free => Self::Free,
        }
    }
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
pub enum Standing {
    /// An owner claim holds it, or a Node does and no owner claim is expected.
    Claimed,
    Orphaned,
    /// Its owner is read and does not hold it, but the grace period has not been seen to pass.
    Pending,
    /// An owner is named, but nothing that the ledger reads can vouch for it.
    Uncovered,
    Unowned,
}

impl Standing {
    /// For a reader who has not met it.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Claimed => "An orchestrator holds it.",
            Self::Orphaned => "Its owner was read, and does not hold it.",
            Self::Pending => "Its owner does not hold it, and may still.",
            Self::Uncovered => "It names an owner that the ledger has not read.",
            Self::Unowned => "Nothing names an owner.",
        }
    }
}
