//! What an instance's tags and launch say of its owner.

use ledger::vocabulary::{Description, Origin};

use crate::owners::{Marks, owning_cluster, stated};

pub const AUTO_SCALING_GROUP: &str = "aws:autoscaling:groupName";
const CLUSTER_NAMES: [&str; 5] = [
    "eks:cluster-name",
    "aws:eks:cluster-name",
    "eks:eks-cluster-name",
    "karpenter.sh/managed-by",
    "KubernetesCluster",
];

pub fn origin(vm: &Description) -> Origin {
    let marks = Marks {
        name: vm.tag("Name"),
        owned_by: owning_cluster(vm.tags, "kubernetes.io/cluster/"),
        member_of: CLUSTER_NAMES.into_iter().find_map(|key| vm.tag(key)),
        node_pool: vm.tag("karpenter.sh/nodepool"),
        node_claim: vm.tag("karpenter.sh/nodeclaim"),
        cluster_api: owning_cluster(vm.tags, "sigs.k8s.io/cluster-api-provider-aws/cluster/"),
        machine: vm.tag("MachineName").and_then(|name| name.rsplit('/').next()),
        role: vm.tag("sigs.k8s.io/cluster-api-provider-aws/role"),
        // Its user agent is named after the project that it was forked from.
        is_by_machine_api: vm
            .launcher
            .is_some_and(|it| it.user_agent.contains("openshift.io cluster-api-provider-aws")),
        kept_by: vm.tag(AUTO_SCALING_GROUP).map(|name| ("Auto Scaling", stated("AutoScalingGroup", name))),
    };
    let mut origin = marks.origin();
    origin.in_reserve = vm.lifecycle.starts_with("Warmed") || vm.lifecycle.ends_with("Standby");
    origin.roles.extend(vm.tags.keys().filter_map(|key| key.strip_prefix("k8s.io/role/")).map(String::from));
    origin
}

#[cfg(test)]
mod tests {
    use proto::Actor;

    use super::*;
    use crate::kubernetes::{CLUSTER_API, KARPENTER, OPENSHIFT};

    #[test]
    fn the_first_owner_that_fits_applies() {
        let cluster = ("kubernetes.io/cluster/prod", "owned");
        let capa = ("sigs.k8s.io/cluster-api-provider-aws/cluster/prod", "owned");
        for (tags, agent, owner) in [
            (vec![cluster, capa, ("karpenter.sh/nodepool", "gpu")], "", Some(KARPENTER)),
            (vec![cluster, capa, ("Name", "prod-md-x7k2p")], "", Some(CLUSTER_API)),
            (vec![cluster, ("Name", "prod-worker-x7k2p")], "", Some(OPENSHIFT)),
            (vec![cluster], "aws-sdk-go/1 openshift.io cluster-api-provider-aws/4.9", Some(OPENSHIFT)),
            (vec![cluster, ("Name", "prod-egress-proxy")], "", None),
            (vec![cluster, ("Name", "production-worker-x7k2p")], "", None),
            (vec![cluster, ("Name", "prod-worker-x7k2p"), (AUTO_SCALING_GROUP, "workers")], "", None),
            (vec![("kubernetes.io/cluster/prod", "shared"), ("Name", "prod-worker-x7k2p")], "", None),
        ] {
            let launcher = Actor { user_agent: agent.into(), ..Actor::default() };
            let tags = tags.into_iter().collect();
            let vm = Description { vm: &"aws:i-1".into(), tags: &tags, lifecycle: "", launcher: Some(&launcher) };
            assert_eq!(origin(&vm).owner, owner, "{tags:?}");
        }
    }
}
