use model::classify::{Description, Group, Origin};

use crate::owner_tags::{OwnerTags, gardeners_cluster};

pub const PREFIXES: &[&str] = &["openshiftClusterID", "kubernetes.io-", "Kops", "k8s"];

/// Cluster API puts no tag on a server, and only calls it after its Machine. kOps keeps no record of its servers.
pub fn origin(vm: &Description) -> Origin {
    let (kops_group, kops_role) = (vm.tag("KopsInstanceGroup"), vm.tag("KopsRole").map(str::to_lowercase));
    let tags = OwnerTags {
        name: vm.name,
        owned_by: vm.tag("openshiftClusterID"),
        member_of: kops_group.and(vm.tag("k8s")),
        gardener: gardeners_cluster(vm.tags, "kubernetes.io-cluster-", "kubernetes.io-role-node"),
        role: kops_role.as_deref(),
        ..OwnerTags::default()
    };
    let origin = tags.origin(vm);
    let group = kops_group.map(|name| Group::stated("InstanceGroup", name)).or(origin.group);
    Origin { claim_name: vm.name.map(String::from), group, ..origin }
}
