//! What a VM's tags say of its owner. Their names ignore case, and have `_` where AWS's have `/`.

use ledger::vocabulary::{Description, Origin};

use super::Id;
use crate::owners::{BASTION, Marks, owning_cluster, stated};

/// The flexible scale set that a VM says it is in. No tag's name can have a slash in it.
pub const SCALE_SET: &str = "azure/scale-set";

pub fn origin(vm: &Description) -> Origin {
    let Some(id) = Id::parse(vm.vm.local()) else { return Origin::default() };
    let keys: Vec<String> = vm.tags.keys().map(|key| key.to_lowercase()).collect();
    let vm = Description { tags: &keys.iter().map(String::as_str).zip(vm.tags.values().copied()).collect(), ..*vm };
    let scale_set = id.scale_set.as_deref().or(vm.tag(SCALE_SET));
    Marks {
        name: Some(&id.name),
        owned_by: ["kubernetes.io_cluster.", "kubernetes.io-cluster-"]
            .into_iter()
            .find_map(|it| owning_cluster(vm.tags, it)),
        member_of: vm.tag("karpenter.azure.com_cluster").or(vm.tag("aks-managed-cluster-name")),
        node_pool: vm.tag("karpenter.sh_nodepool"),
        cluster_api: owning_cluster(vm.tags, "sigs.k8s.io_cluster-api-provider-azure_cluster_"),
        machine: Some(&id.name),
        role: vm
            .tag("sigs.k8s.io_cluster-api-provider-azure_role")
            .or(vm.tag("k8s.io_role_bastion").and(Some(BASTION))),
        kept_by: scale_set.map(|set| ("Virtual Machine Scale Sets", stated("ScaleSet", set))),
        ..Marks::default()
    }
    .origin()
}
