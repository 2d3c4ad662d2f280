//! What a VM's tags say of its owner. Their names ignore case, and have `_` where AWS's have `/`.

use model::classify::{Description, Group, Origin};

use super::ids::VmPath;
use crate::owner_tags::{BASTION, OwnerTags, gardeners_cluster, owning_cluster};

/// The flexible scale set that a VM says it is in. No tag's name can have a slash in it.
pub const SCALE_SET: &str = "azure/scale-set";

pub const PREFIXES: &[&str] = &[
    "kubernetes.io",
    "sigs.k8s.io",
    "k8s.io",
    "karpenter.azure.com",
    "aks-managed-cluster-name",
    "KubernetesCluster",
    SCALE_SET,
];

pub fn origin(vm: &Description) -> Origin {
    let Some(id) = VmPath::parse(vm.id.local()) else { return Origin::default() };
    let vm = Description { tags: &vm.tags.iter().map(|(key, value)| (key.to_lowercase(), value)).collect(), ..*vm };
    let scale_set = id.scale_set.as_deref().or(vm.tag(SCALE_SET));
    OwnerTags {
        name: Some(&id.name),
        owned_by: ["kubernetes.io_cluster.", "kubernetes.io-cluster-"]
            .into_iter()
            .find_map(|prefix| owning_cluster(vm.tags, prefix)),
        member_of: vm
            .tag("karpenter.azure.com_cluster")
            .or(vm.tag("aks-managed-cluster-name"))
            .or(vm.tag("kubernetescluster")),
        cluster_api: owning_cluster(vm.tags, "sigs.k8s.io_cluster-api-provider-azure_cluster_"),
        gardener: gardeners_cluster(vm.tags, "kubernetes.io-cluster-", "kubernetes.io-role-node"),
        machine: Some(&id.name),
        role: vm
            .tag("sigs.k8s.io_cluster-api-provider-azure_role")
            .or(vm.tag("k8s.io_role_bastion").and(Some(BASTION))),
        kept_by: scale_set.map(|set| ("Virtual Machine Scale Sets", Group::stated("ScaleSet", set))),
        ..OwnerTags::default()
    }
    .origin(&vm)
}
