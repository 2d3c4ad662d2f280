//! The kinds of object that the ledger reads. `Machine` and `MachineSet` are in several groups.

use ledger::vocabulary::{ClaimKind, Owner};

pub const OPENSHIFT: Owner = Owner {
    // It is named after the project that it was forked from.
    user_agent: Some("openshift.io cluster-api-provider-aws"),
    ..owner("OpenShift Machine API", "Machine", "machines.machine.openshift.io", false)
};
pub const CLUSTER_API: Owner = Owner {
    user_agent: Some("cluster.x-k8s.io"),
    ..owner("Cluster API", "Machine", "machines.cluster.x-k8s.io", true)
};
pub const KARPENTER: Owner = Owner {
    user_agent: Some("karpenter"),
    builds_on: Some(CLUSTER_API.controller),
    ..owner("Karpenter", "NodeClaim", "nodeclaims.karpenter.sh", false)
};

const fn owner(
    controller: &'static str,
    name: &'static str,
    listed_as: &'static str,
    managed_from_afar: bool,
) -> Owner {
    Owner {
        claims: Some(ClaimKind { name, listed_as, managed_from_afar }),
        makes_nodes: true,
        ..Owner::named(controller)
    }
}

pub const OPENSHIFT_GROUP: &str = "machine.openshift.io";
pub const CLUSTER_API_GROUP: &str = "cluster.x-k8s.io";
pub const KARPENTER_GROUP: &str = "karpenter.sh";
const INFRASTRUCTURE_GROUP: &str = "infrastructure.cluster.x-k8s.io";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Node,
    Pod,
    Owner(Owner),
    /// Cluster API's record of the VM behind a Machine.
    InfrastructureMachine,
    MachinePool,
    Group,
}

const KINDS: &[(&str, &str, Kind)] = &[
    ("", "Node", Kind::Node),
    ("", "Pod", Kind::Pod),
    (OPENSHIFT_GROUP, "Machine", Kind::Owner(OPENSHIFT)),
    (OPENSHIFT_GROUP, "MachineSet", Kind::Group),
    (CLUSTER_API_GROUP, "Machine", Kind::Owner(CLUSTER_API)),
    (CLUSTER_API_GROUP, "MachineSet", Kind::Group),
    (CLUSTER_API_GROUP, "MachinePool", Kind::MachinePool),
    (KARPENTER_GROUP, "NodeClaim", Kind::Owner(KARPENTER)),
    (KARPENTER_GROUP, "NodePool", Kind::Group),
];

/// Each one's API group and name.
pub fn kinds_read() -> impl Iterator<Item = (&'static str, &'static str)> {
    KINDS.iter().map(|&(group, name, _)| (group, name))
}

/// Every resource's full name, for a message.
pub fn full_names() -> String {
    kinds_read().map(|(group, kind)| listed_as(group, kind)).collect::<Vec<_>>().join(", ")
}

pub fn kind(group: &str, name: &str) -> Option<Kind> {
    let listed = KINDS.iter().find(|kind| (kind.0, kind.1) == (group, name)).map(|kind| kind.2);
    listed.or((group == INFRASTRUCTURE_GROUP && name.ends_with("Machine")).then_some(Kind::InfrastructureMachine))
}

/// The resource's full name, such as `machines.cluster.x-k8s.io`.
pub fn listed_as(group: &str, kind: &str) -> String {
    format!("{}s.{group}", kind.to_lowercase()).trim_end_matches('.').into()
}

/// The resources that a word of `--kinds`, or of an audit event, can mean.
pub fn kinds_named(word: &str) -> Vec<String> {
    let word = word.trim().to_lowercase();
    let (resource, named_group) = word.split_once('.').map_or((word.as_str(), None), |(it, group)| (it, Some(group)));
    let is_meant = |group: &str, kind: &str| {
        kind.eq_ignore_ascii_case(resource.trim_end_matches('s')) && named_group.is_none_or(|named| named == group)
    };
    KINDS.iter().filter(|kind| is_meant(kind.0, kind.1)).map(|kind| listed_as(kind.0, kind.1)).collect()
}

pub fn group_of(api_version: &str) -> &str {
    api_version.rsplit_once('/').map_or("", |(group, _)| group)
}
