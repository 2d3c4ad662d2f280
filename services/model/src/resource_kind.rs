use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use utoipa::ToSchema;

/// What a VM or a cluster can leave behind.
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
pub enum ResourceKind {
    Disk,
    Address,
    Interface,
    LoadBalancer,
}

impl ResourceKind {
    /// The kind of the listings that hold them.
    pub fn listed_as(self) -> &'static str {
        match self {
            Self::Disk => "disks",
            Self::Address => "addresses",
            Self::Interface => "interfaces",
            Self::LoadBalancer => "load-balancers",
        }
    }

    /// A provider with two APIs for one kind puts a word before it, as in `classic-load-balancers`.
    pub fn of_listing(kind: &str) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|own| kind.ends_with(own.listed_as()))
    }

    /// `None` for a sort that this version does not know.
    pub fn of_attachment(attachment: &proto::Attachment) -> Option<Self> {
        match attachment.kind() {
            proto::attachment::Kind::Unspecified => None,
            proto::attachment::Kind::Disk => Some(Self::Disk),
            proto::attachment::Kind::Interface => Some(Self::Interface),
            proto::attachment::Kind::Address => Some(Self::Address),
        }
    }

    /// As in a sentence.
    pub fn noun(self) -> &'static str {
        if self == Self::LoadBalancer { "load balancer" } else { self.into() }
    }
}
