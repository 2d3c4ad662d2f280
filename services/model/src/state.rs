//! A VM's state, which its provider gives, and its standing, which the ledger works out.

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

    pub fn is_gone(self) -> bool {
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
    Hash,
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
