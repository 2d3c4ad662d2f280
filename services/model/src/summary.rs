//! What a finding keeps of the things that it names: enough to word it later, without loading them.

use serde::{Deserialize, Serialize};

use crate::{ClaimId, ResourceId, VmId};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct VmSummary {
    pub id: VmId,
    pub name: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ClaimSummary {
    pub id: ClaimId,
    pub api_group: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    /// The name of the record that it belongs to.
    pub parent: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ClusterSummary {
    /// `Cluster` or `Model`.
    pub kind: String,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ResourceSummary {
    pub id: ResourceId,
    pub name: Option<String>,
}
