//! The controllers that own VMs through Kubernetes objects. Each is one row, which all the clouds and the watches go by.

use model::classify::{ClaimKind, Owner};

pub struct OwnerRow {
    /// Its `claims` are objects of `api_group`.
    pub owner: Owner,
    pub api_group: &'static str,
    /// The kind of the objects that say how many VMs it wants.
    pub group_kind: &'static str,
    /// The kind of those that hold many VMs themselves.
    pub pool_kind: Option<&'static str>,
    /// What it puts on the Node of each of its VMs.
    pub node_key: NodeKey,
    /// Any of these tags shows that a VM is this owner's, and names its group. Each cloud allows other characters.
    pub group_tags: &'static [&'static str],
    /// The tag that names the VM's claim.
    pub claim_tag: Option<&'static str>,
}

pub enum NodeKey {
    Label(&'static str),
    Annotation(&'static str),
}

pub const OWNERS: &[OwnerRow] = &[OPENSHIFT, CLUSTER_API, KARPENTER, GARDENER];

pub const OPENSHIFT: OwnerRow = OwnerRow {
    owner: Owner {
        claims: Some(ClaimKind {
            name: "Machine",
            listed_as: "machines.machine.openshift.io",
            is_managed_remotely: false,
        }),
        makes_nodes: true,
        // It is named after the project that it was forked from.
        user_agent: Some("openshift.io cluster-api-provider-aws"),
        ..Owner::named("OpenShift Machine API")
    },
    api_group: "machine.openshift.io",
    group_kind: "MachineSet",
    pool_kind: None,
    node_key: NodeKey::Annotation("machine.openshift.io/machine"),
    group_tags: &[],
    claim_tag: None,
};

pub const CLUSTER_API: OwnerRow = OwnerRow {
    owner: Owner {
        claims: Some(ClaimKind { name: "Machine", listed_as: "machines.cluster.x-k8s.io", is_managed_remotely: true }),
        makes_nodes: true,
        user_agent: Some("cluster.x-k8s.io"),
        ..Owner::named("Cluster API")
    },
    api_group: "cluster.x-k8s.io",
    group_kind: "MachineSet",
    pool_kind: Some("MachinePool"),
    node_key: NodeKey::Annotation("cluster.x-k8s.io/machine"),
    group_tags: &[],
    claim_tag: None,
};

pub const KARPENTER: OwnerRow = OwnerRow {
    owner: Owner {
        claims: Some(ClaimKind { name: "NodeClaim", listed_as: "nodeclaims.karpenter.sh", is_managed_remotely: false }),
        makes_nodes: true,
        user_agent: Some("karpenter"),
        builds_on: Some(CLUSTER_API.owner.controller),
        ..Owner::named("Karpenter")
    },
    api_group: "karpenter.sh",
    group_kind: "NodePool",
    pool_kind: None,
    node_key: NodeKey::Label("karpenter.sh/nodepool"),
    group_tags: &[
        "karpenter.sh/nodepool",
        "eks:kubernetes-node-pool-name",
        "karpenter-sh-nodepool",
        "karpenter.sh_nodepool",
    ],
    claim_tag: Some("karpenter.sh/nodeclaim"),
};

/// Its Machines are in a seed cluster, in a namespace whose name is the tag of their VMs.
pub const GARDENER: OwnerRow = OwnerRow {
    owner: Owner {
        claims: Some(ClaimKind {
            name: "Machine",
            listed_as: "machines.machine.sapcloud.io",
            is_managed_remotely: true,
        }),
        makes_nodes: true,
        ..Owner::named("Gardener")
    },
    api_group: "machine.sapcloud.io",
    group_kind: "MachineSet",
    pool_kind: None,
    node_key: NodeKey::Label("node.gardener.cloud/machine-name"),
    group_tags: &[],
    claim_tag: None,
};
