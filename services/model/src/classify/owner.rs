use serde::{Deserialize, Serialize};

/// A controller that is expected to keep a claim on each of its VMs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner {
    pub controller: &'static str,
    /// `None` where it keeps no claim on such a VM, as on a bastion.
    pub claims: Option<ClaimKind>,
    /// Each VM that it holds is meant to become a Node.
    pub makes_nodes: bool,
    /// A part of the user agent of its launches, in lower case.
    pub user_agent: Option<&'static str>,
    /// It may get its VMs through another owner, whose claim is then a layer of its own chain.
    pub builds_on: Option<&'static str>,
    /// It keeps VMs that a person has declared, and may be told to forget one and leave it running. Another controller can
    /// hold the same VM, and its "cluster" is no cluster of that VM's.
    pub is_declarative: bool,
    /// What it calls a cluster.
    pub cluster_kind: &'static str,
}

impl Owner {
    pub const fn named(controller: &'static str) -> Self {
        Self {
            controller,
            claims: None,
            makes_nodes: false,
            user_agent: None,
            builds_on: None,
            is_declarative: false,
            cluster_kind: "Cluster",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClaimKind {
    /// Such as `Machine`.
    pub name: &'static str,
    /// The kind of the listings that hold them.
    pub listed_as: &'static str,
    /// They may live in a management cluster, and not in the one that they belong to.
    pub is_managed_remotely: bool,
}

impl ClaimKind {
    pub const NODE: Self = Self { name: "Node", listed_as: "nodes", is_managed_remotely: false };
}

/// What launches VMs of one sort: a MachineSet, a NodePool, a scaling group.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Group {
    pub kind: String,
    pub name: String,
    /// It was only guessed, from a name.
    pub is_inferred: bool,
}

impl Group {
    pub fn stated(kind: &str, name: &str) -> Self {
        Self { kind: kind.into(), name: name.into(), is_inferred: false }
    }

    pub fn inferred(kind: &str, name: &str) -> Self {
        Self { is_inferred: true, ..Self::stated(kind, name) }
    }
}
