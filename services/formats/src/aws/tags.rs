//! What an instance's tags and launch say of its owner.

use ledger::vocabulary::{Description, Origin};

use crate::kubernetes::CLUSTER_API;
use crate::owners::{BASTION, Marks, owning_cluster, stated};

pub const AUTO_SCALING_GROUP: &str = "aws:autoscaling:groupName";
pub const EKS: &str = "EKS";
/// EKS's own tags for a cluster's name, and then those that other clusters have too.
const EKS_NAMES: [&str; 3] = ["eks:cluster-name", "aws:eks:cluster-name", "eks:eks-cluster-name"];
const OTHER_NAMES: [&str; 2] = ["karpenter.sh/managed-by", "KubernetesCluster"];
const AUTO_MODE_POOL: &str = "eks:kubernetes-node-pool-name";

/// No user can set or remove such a tag.
pub fn is_reserved(key: &str) -> bool {
    key.starts_with("aws:")
}

pub fn origin(vm: &Description) -> Origin {
    let machine = vm.tag("MachineName").map(|name| name.rsplit_once('/').unwrap_or(("", name)));
    let marks = Marks {
        name: vm.tag("Name"),
        owned_by: owning_cluster(vm.tags, "kubernetes.io/cluster/"),
        member_of: EKS_NAMES.into_iter().chain(OTHER_NAMES).find_map(|key| vm.tag(key)),
        node_pool: vm.tag("karpenter.sh/nodepool").or(vm.tag(AUTO_MODE_POOL)),
        node_claim: vm.tag("karpenter.sh/nodeclaim"),
        cluster_api: owning_cluster(vm.tags, "sigs.k8s.io/cluster-api-provider-aws/cluster/"),
        machine: machine.map(|(_, name)| name),
        namespace: machine.map(|(namespace, _)| namespace).filter(|namespace| !namespace.is_empty()),
        role: vm.tag("sigs.k8s.io/cluster-api-provider-aws/role"),
        user_agent: vm.launcher.map(|actor| actor.user_agent.as_str()),
        kept_by: vm.tag(AUTO_SCALING_GROUP).map(|name| ("Auto Scaling", stated("AutoScalingGroup", name))),
    };
    let mut origin = marks.origin();
    origin.in_reserve = vm.lifecycle.starts_with("Warmed") || vm.lifecycle.ends_with("Standby");
    origin.roles.extend(vm.tags.keys().filter_map(|key| key.strip_prefix("k8s.io/role/")).map(String::from));
    origin.is_bastion |= origin.roles.iter().any(|role| role == BASTION);
    origin.service = EKS_NAMES.into_iter().any(|key| vm.tag(key).is_some()).then_some(EKS);
    // An account can hide the instances that a service manages.
    origin.may_be_unlisted = vm.tag(AUTO_MODE_POOL).is_some()
        || vm.tag("aws:ec2:managed-launch").is_some()
        || vm.launcher.is_some_and(|actor| actor.invoked_by == "eks.amazonaws.com");
    if origin.owner == Some(CLUSTER_API) && machine.is_none() && origin.held_by.is_none() {
        origin.oddity = Some("lacks the tag MachineName, which Cluster API sets on the VM of every Machine");
    }
    origin
}

#[cfg(test)]
mod tests {
    use proto::Actor;

    use super::*;
    use crate::kubernetes::{KARPENTER, OPENSHIFT};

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
            let vm =
                Description { vm: &"aws:i-1".into(), name: "", tags: &tags, lifecycle: "", launcher: Some(&launcher) };
            assert_eq!(origin(&vm).owner, owner, "{tags:?}");
        }
    }
}
