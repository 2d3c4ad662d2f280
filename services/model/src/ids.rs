//! Each kind of id has its own type, so that no name or address can pass for one, and no claim for a VM.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::ResourceKind;
use crate::event::digest;

/// What begins the subjects that are not VMs, and the keys that the engine gives to what it works out.
const RESERVED_PREFIXES: [&str; 9] =
    ["claim", "cluster", "scope", "batch", "manifest", "poller", "holdings", "launches", "group"];

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> Self {
                id.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

id! {
    /// Such as `aws:i-0abc`.
    VmId
}

impl VmId {
    /// `None` for an empty id, or all the Machines that still wait for a VM would seem to share one.
    pub fn new(provider: &str, local: &str) -> Option<Self> {
        let is_valid = !provider.is_empty()
            && !local.is_empty()
            && !RESERVED_PREFIXES.contains(&provider)
            && split_kind(local).is_none();
        is_valid.then(|| Self([provider, ":", local].concat()))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (provider, local) = text.split_once(':')?;
        Self::new(provider, local)
    }

    pub fn provider(&self) -> &str {
        self.0.split_once(':').map_or("", |(provider, _)| provider)
    }

    /// The provider's own id.
    pub fn local(&self) -> &str {
        after_prefix(&self.0)
    }

    /// The same, less any site, project or path before it.
    pub fn last_part(&self) -> &str {
        self.local().rsplit('/').next().unwrap_or_default()
    }
}

id! {
    /// A disk, an address, an interface or a load balancer, such as `aws:disk/vol-0abc`.
    ResourceId
}

impl ResourceId {
    /// `None` for an empty id.
    pub fn new(provider: &str, kind: ResourceKind, provider_id: &str) -> Option<Self> {
        Self::parse(&format!("{provider}:{kind}/{provider_id}"))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (provider, local) = text.split_once(':')?;
        let (_, provider_id) = split_kind(local)?;
        let is_valid = !provider.is_empty() && !provider_id.is_empty() && !RESERVED_PREFIXES.contains(&provider);
        is_valid.then(|| Self(text.into()))
    }

    pub fn provider(&self) -> &str {
        self.0.split_once(':').map_or("", |(provider, _)| provider)
    }

    pub fn kind(&self) -> ResourceKind {
        split_kind(after_prefix(&self.0)).map_or(ResourceKind::Disk, |(kind, _)| kind)
    }

    pub fn provider_id(&self) -> &str {
        self.0.split_once('/').map_or("", |(_, provider_id)| provider_id)
    }

    /// The provider's id, less any path before it.
    pub fn last_part(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }
}

fn split_kind(local: &str) -> Option<(ResourceKind, &str)> {
    let (kind, provider_id) = local.split_once('/')?;
    Some((kind.parse().ok()?, provider_id))
}

id! {
    /// An orchestrator's record, such as `claim:<uid>`.
    ClaimId
}

impl ClaimId {
    pub fn new(local: &str) -> Self {
        Self(["claim:", local].concat())
    }

    /// A cluster's entry in its controller's list.
    pub fn of_cluster(cluster: &str) -> Self {
        Self(format!("claim:cluster/{cluster}"))
    }

    pub fn parse(text: &str) -> Option<Self> {
        text.strip_prefix("claim:").filter(|local| !local.is_empty()).map(Self::new)
    }

    /// The orchestrator's own id.
    pub fn local(&self) -> &str {
        after_prefix(&self.0)
    }
}

id! {
    /// What one listing covers, such as `aws:011122223333/us-west-2` or `kubernetes:prod`.
    Scope
}

impl Scope {
    pub fn new(scope: impl Into<String>) -> Self {
        Self(scope.into())
    }

    /// What follows its prefix. For a cluster, that is the name that the user gave it.
    pub fn label(&self) -> &str {
        after_prefix(&self.0)
    }
}

id! {
    /// A cluster or a model as VMs' tags name it. Two clusters can share one.
    ClusterId
}

impl ClusterId {
    pub fn new(tag: impl Into<String>) -> Self {
        Self(tag.into())
    }
}

id! {
    /// Such as `f-7c2a91d04e5b`.
    FindingId
}

impl FindingId {
    /// It has no time in it, so it survives late events and rebuilds.
    pub fn new(kind: &str, subject: &str) -> Self {
        Self(format!("f-{}", &digest(&[kind.as_bytes(), subject.as_bytes()])[..12]))
    }

    /// Any subject without a prefix is taken for one.
    pub fn parse(text: &str) -> Option<Self> {
        let (prefix, local) = text.split_once(':').unwrap_or(("", text));
        (prefix.is_empty() && !local.is_empty()).then(|| Self(text.into()))
    }
}

id! {
    /// What the findings of one cause share, such as `c-41d0e7b2a9c6`.
    CauseId
}

impl CauseId {
    pub const PREFIX: &str = "c-";

    pub fn new(parts: &[&str]) -> Self {
        let parts: Vec<&[u8]> = parts.iter().map(|part| part.as_bytes()).collect();
        Self(format!("{}{}", Self::PREFIX, &digest(&parts)[..12]))
    }
}

fn after_prefix(text: &str) -> &str {
    text.split_once(':').map_or(text, |(_, rest)| rest)
}
