//! What an instance's tags and launch say of its owner.

use model::classify::{Description, Group, Oddity, Origin};

use crate::owner_tags::{BASTION, OwnerTags, gardeners_cluster, owning_cluster};
use crate::owners::CLUSTER_API;

pub const AUTO_SCALING_GROUP: &str = "aws:autoscaling:groupName";
pub const EKS: &str = "EKS";
/// EKS's own tags for a cluster's name, and then those that other clusters have too.
pub const EKS_NAMES: [&str; 3] = ["eks:cluster-name", "aws:eks:cluster-name", "eks:eks-cluster-name"];
/// Karpenter puts the third of those on the instances of any cluster, so it does not show that EKS should have it.
pub const NAMES_GIVEN_BY_EKS: [&str; 2] = ["aws:eks:cluster-name", "eks:cluster-name"];
const OTHER_NAMES: [&str; 2] = ["karpenter.sh/managed-by", "KubernetesCluster"];
const AUTO_MODE_POOL: &str = "eks:kubernetes-node-pool-name";

/// No user can set or remove such a tag.
pub fn is_reserved(key: &str) -> bool {
    key.starts_with("aws:")
}

pub const PREFIXES: &[&str] = &[
    "Name",
    "MachineName",
    "KubernetesCluster",
    "kubernetes.io/",
    "sigs.k8s.io/",
    "k8s.io/",
    "karpenter.sh/",
    "eks:",
    "aws:",
];

pub fn origin(vm: &Description) -> Origin {
    let machine = vm.tag("MachineName").map(|name| name.rsplit_once('/').unwrap_or(("", name)));
    let tags = OwnerTags {
        name: vm.tag("Name"),
        owned_by: owning_cluster(vm.tags, "kubernetes.io/cluster/"),
        member_of: EKS_NAMES.into_iter().chain(OTHER_NAMES).find_map(|key| vm.tag(key)),
        cluster_api: owning_cluster(vm.tags, "sigs.k8s.io/cluster-api-provider-aws/cluster/"),
        gardener: gardeners_cluster(vm.tags, "kubernetes.io/cluster/", "kubernetes.io/role/node"),
        machine: machine.map(|(_, name)| name),
        namespace: machine.map(|(namespace, _)| namespace).filter(|namespace| !namespace.is_empty()),
        role: vm.tag("sigs.k8s.io/cluster-api-provider-aws/role"),
        user_agent: vm.launcher.map(|actor| actor.user_agent.as_str()),
        kept_by: vm.tag(AUTO_SCALING_GROUP).map(|name| ("Auto Scaling", Group::stated("AutoScalingGroup", name))),
    };
    let mut origin = tags.origin(vm);
    origin.in_reserve = vm.lifecycle.is_some_and(|state| state.starts_with("Warmed") || state.ends_with("Standby"));
    origin.is_leaving = vm.lifecycle.is_some_and(|state| state.starts_with("Terminat") || state.starts_with("Detach"));
    origin.roles.extend(vm.tags.with_prefix("k8s.io/role/").map(|(role, _)| role.into()));
    origin.is_bastion |= origin.roles.iter().any(|role| role == BASTION);
    origin.service = EKS_NAMES.into_iter().any(|key| vm.tag(key).is_some()).then_some(EKS);
    // An account can hide the instances that a service manages.
    origin.may_be_unlisted = vm.tag(AUTO_MODE_POOL).is_some()
        || vm.tag("aws:ec2:managed-launch").is_some()
        || vm.launcher.is_some_and(|actor| actor.invoked_by == "eks.amazonaws.com");
    if origin.owner == Some(CLUSTER_API.owner) && machine.is_none() && origin.held_by.is_none() {
        origin.oddity = Some(Oddity::MissingTag("MachineName"));
    }
    origin
}

#[cfg(test)]
mod tests {
    use proto::Actor;

    use super::*;
    use crate::owners::{KARPENTER, OPENSHIFT};

    #[test]
    fn the_first_owner_that_fits_applies() {
        let cluster = ("kubernetes.io/cluster/prod", "owned");
        let capa = ("sigs.k8s.io/cluster-api-provider-aws/cluster/prod", "owned");
        for (tags, agent, owner) in [
            (vec![cluster, capa, ("karpenter.sh/nodepool", "gpu")], "", Some(KARPENTER)),
            (vec![cluster, capa, ("Name", "prod-md-x7k2p")], "", Some(CLUSTER_API)),
            (vec![cluster, ("Name", "prod-worker-x7k2p")], "", Some(OPENSHIFT)),
            (vec![cluster], "aws-sdk-go/1 openshift.io cluster-api-provider-aws/4.9", Some(OPENSHIFT)),
            (vec![cluster, capa, ("Name", "prod-master-0")], "", Some(OPENSHIFT)),
            (vec![cluster, ("Name", "prod-bootstrap")], "", Some(OPENSHIFT)),
            (vec![("eks:eks-cluster-name", "prod"), (AUTO_MODE_POOL, "system")], "", Some(KARPENTER)),
            (vec![cluster, ("Name", "prod-egress-proxy")], "", None),
            (vec![cluster, ("Name", "production-worker-x7k2p")], "", None),
            (vec![cluster, ("Name", "prod-worker-x7k2p"), (AUTO_SCALING_GROUP, "workers")], "", None),
            (vec![("kubernetes.io/cluster/prod", "shared"), ("Name", "prod-worker-x7k2p")], "", None),
        ] {
            let launcher = Actor { user_agent: agent.into(), ..Actor::default() };
            let tags = tags.into_iter().collect();
            let vm = Description {
                id: &model::VmId::parse("aws:i-1").unwrap(),
                name: None,
                tags: &tags,
                lifecycle: None,
                launcher: Some(&launcher),
            };
            assert_eq!(origin(&vm).owner, owner.map(|row| row.owner), "{tags:?}");
        }
    }
}
