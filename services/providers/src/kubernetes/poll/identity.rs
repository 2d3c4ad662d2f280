//! What tells one cluster from another.

use std::collections::{BTreeMap, BTreeSet};

use model::Time;
use serde::{Deserialize, Serialize};

/// By label.
pub type Identities = BTreeMap<String, ClusterIdentity>;

#[derive(Clone, Serialize, Deserialize)]
pub struct ClusterIdentity {
    /// Of the namespace `kube-system`. `None` if the login may not read it.
    pub uid: Option<String>,
    /// A hash of each certificate that the server's is checked against. A rotation has both the old and the new for a time.
    pub authorities: BTreeSet<String>,
    pub seen_at: Time,
}

impl ClusterIdentity {
    /// What the key `identity` takes. `None` if nothing tells the cluster from another.
    pub fn name(&self) -> Option<&String> {
        self.uid.as_ref().or(self.authorities.first())
    }

    pub fn is_called(&self, name: &String) -> bool {
        self.uid.as_ref() == Some(name) || self.authorities.contains(name)
    }

    /// What shows that they are of two clusters.
    pub fn difference(&self, other: &Self) -> Option<&'static str> {
        if let (Some(own), Some(other)) = (&self.uid, &other.uid) {
            return (own != other).then_some("`kube-system` has another UID");
        }
        let are_known = !self.authorities.is_empty() && !other.authorities.is_empty();
        (are_known && self.authorities.is_disjoint(&other.authorities)).then_some("its server has another CA")
    }
}
