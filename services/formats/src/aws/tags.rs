//! What an instance's tags and launch say of its owner.

use ledger::vocabulary::{Description, Group, Origin, Owner, Tags};

use crate::kubernetes::{CLUSTER_API, KARPENTER, OPENSHIFT};

pub const AUTO_SCALING_GROUP: &str = "aws:autoscaling:groupName";

pub fn origin(vm: &Description) -> Origin {
    let tag = |key: &str| vm.tags.get(key).copied().filter(|value| !value.is_empty());
    let cluster_api = owning_cluster(vm.tags, "sigs.k8s.io/cluster-api-provider-aws/cluster/");
    let owning = owning_cluster(vm.tags, "kubernetes.io/cluster/");
    let named = [
        "eks:cluster-name",
        "aws:eks:cluster-name",
        "eks:eks-cluster-name",
        "karpenter.sh/managed-by",
        "KubernetesCluster",
    ];
    let cluster = cluster_api.or(owning).or_else(|| named.into_iter().find_map(tag));
    let scaling_group = tag(AUTO_SCALING_GROUP);
    let role = tag("sigs.k8s.io/cluster-api-provider-aws/role");
    let stated = |kind: &str, name: &str| Group { kind: kind.into(), name: name.into(), inferred: false };

    let (owner, claim_name, group) = if let Some(pool) = tag("karpenter.sh/nodepool") {
        (Some(KARPENTER), tag("karpenter.sh/nodeclaim"), Some(stated("NodePool", pool)))
    } else if cluster_api.is_some() && role == Some("bastion") {
        (Some(Owner { claims: None, ..CLUSTER_API }), None, None)
    } else if cluster_api.is_some() {
        let machine = tag("MachineName").and_then(|name| name.rsplit('/').next());
        (Some(CLUSTER_API), machine, machine.filter(|_| role != Some("control-plane")).and_then(machine_set_of))
    } else if scaling_group.is_none() && owning.is_some_and(|cluster| is_of_machine_api(vm, cluster)) {
        (Some(OPENSHIFT), tag("Name"), tag("Name").and_then(machine_set_of))
    } else {
        (None, None, None)
    };
    let roles = vm.tags.keys().filter_map(|key| key.strip_prefix("k8s.io/role/")).chain(role);
    Origin {
        name: tag("Name").map(String::from),
        cluster: cluster.map(String::from),
        owner,
        claim_name: claim_name.map(String::from),
        group: scaling_group.map(|name| stated("AutoScalingGroup", name)).or(group),
        held_by: scaling_group.map(|_| "Auto Scaling"),
        in_reserve: vm.lifecycle.starts_with("Warmed") || vm.lifecycle.ends_with("Standby"),
        roles: roles.map(String::from).collect(),
        ..Origin::default()
    }
}

/// The cluster's name is in the key. One that only shares the VM has no say over it.
fn owning_cluster<'a>(tags: &Tags<'a>, prefix: &str) -> Option<&'a str> {
    tags.iter().filter(|&(_, &value)| value == "owned").find_map(|(key, _)| key.strip_prefix(prefix))
}

/// No tag names OpenShift's Machine API. Its user agent does, although it reads like Cluster API's.
fn is_of_machine_api(vm: &Description, cluster: &str) -> bool {
    let set = vm.tags.get("Name").copied().and_then(machine_set_of);
    vm.launcher.is_some_and(|launcher| launcher.user_agent.contains("openshift.io cluster-api-provider-aws"))
        || set.is_some_and(|set| set.name.strip_prefix(cluster).is_some_and(|rest| rest.starts_with('-')))
}

/// Kubernetes ends a generated name with five of these, and leaves out vowels so that they spell no word like `proxy`.
fn machine_set_of(machine: &str) -> Option<Group> {
    let (set, suffix) = machine.rsplit_once('-')?;
    let is_generated = suffix.len() == 5 && suffix.chars().all(|c| "bcdfghjklmnpqrstvwxz2456789".contains(c));
    is_generated.then(|| Group { kind: "MachineSet".into(), name: set.into(), inferred: true })
}

#[cfg(test)]
mod tests {
    use proto::Actor;

    use super::*;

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
