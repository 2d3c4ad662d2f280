//! What an object's labels and fields mean to the ledger.

use model::classify::{ClaimMeaning, Group, Owner, Reclaim, Role, VmPointer};
use model::{ClusterId, VmId};
use proto::{Resource, ResourceUse};

use super::kinds::{self, ObjectKind};
use super::parse::{INGRESS_GROUP, KEEP_ADDRESS};
use super::provider_id::pointer;
use crate::aws;
use crate::owners::{CLUSTER_API, GARDENER, NodeKey, OWNERS, OwnerRow};
use crate::provider::Providers;

/// The kinds of infrastructure by which a Machine takes in a host that someone else has made.
const HOSTS_BROUGHT_IN: [&str; 5] =
    ["CustomMachine", "ByoMachine", "RemoteMachine", "PreprovisionedMachine", "MachineInventorySelector"];

pub fn of(record: &Resource, providers: Providers) -> Option<ClaimMeaning> {
    let kind = kinds::kind(&record.api_group, &record.kind)?;
    let listed_as = kinds::listed_as(&record.api_group, &record.kind);
    let cluster_api_name =
        record.labels.get("cluster.x-k8s.io/cluster-name").or(record.annotations.get("cluster.x-k8s.io/cluster-name"));
    let shoot = (record.api_group == GARDENER.api_group).then_some(&record.namespace);
    let role = match kind {
        ObjectKind::Node => Role::Node,
        ObjectKind::Pod => blocked_by(&record.message),
        ObjectKind::Owner(owner) => Role::Owner(owner),
        ObjectKind::InfrastructureMachine | ObjectKind::MachinePool => Role::Layer,
        ObjectKind::Group => Role::Group,
        ObjectKind::Volume => return Some(ClaimMeaning::new(of_volume(record), &listed_as)),
        ObjectKind::Service | ObjectKind::Ingress => return Some(ClaimMeaning::new(of_balanced(record), &listed_as)),
    };
    Some(ClaimMeaning {
        vm: vm(record, providers),
        known_as: known_as(kind, record),
        is_adoptive: HOSTS_BROUGHT_IN.contains(&record.infrastructure_kind.as_str()),
        named_owner: if kind == ObjectKind::Node { named_owner(record) } else { None },
        is_reporting: record.ready && record.overdue_heartbeat_at.is_none(),
        is_unsettled: matches!(record.phase.as_str(), "Pending" | "Provisioning" | "Failed" | "CrashLoopBackOff"),
        may_be_unlisted: is_of_auto_mode(record),
        cluster: unique_cluster(record).or_else(|| shoot.or(cluster_api_name).cloned()).map(ClusterId::new),
        is_managed_remotely: shoot.is_some() || record.api_group.ends_with(CLUSTER_API.api_group),
        group: group(kind, record),
        roles: roles(record),
        ..ClaimMeaning::new(role, &listed_as)
    })
}

/// An owner claim knows the machine that it runs on only once that has become its Node.
fn known_as(kind: ObjectKind, record: &Resource) -> Vec<String> {
    let name = if kind == ObjectKind::Node { &record.name } else { &record.node_name };
    let all = [&record.system_uuid, name].into_iter().chain(&record.addresses);
    all.filter(|alias| !name.is_empty() && !alias.is_empty()).cloned().collect()
}

fn named_owner(node: &Resource) -> Option<Owner> {
    let is_named = |row: &&OwnerRow| match row.node_key {
        NodeKey::Label(key) => node.labels.contains_key(key),
        NodeKey::Annotation(key) => node.annotations.contains_key(key),
    };
    OWNERS.iter().find(is_named).map(|row| row.owner)
}

/// An account can hide the instances of EKS Auto Mode from its listings.
fn is_of_auto_mode(record: &Resource) -> bool {
    record.infrastructure_kind.ends_with(".eks.amazonaws.com")
        || record.labels.get("eks.amazonaws.com/compute-type").is_some_and(|kind| kind == "auto")
}

/// OpenShift's name for the cluster that the object is in, which ends in random letters and so has no namesake.
pub fn unique_cluster(record: &Resource) -> Option<String> {
    record.labels.get("machine.openshift.io/cluster-api-cluster").filter(|name| !name.is_empty()).cloned()
}

/// The bare id is written at launch, before `providerID` is, and it survives redaction.
fn vm(record: &Resource, providers: Providers) -> VmPointer {
    let bare = || match record.kind.as_str() {
        "OpenStackMachine" => VmId::new("openstack", &record.instance_id),
        _ => aws::vm(&record.instance_id),
    };
    match pointer(&record.provider_id, &record.site, providers) {
        VmPointer::Unset | VmPointer::Withheld if !record.instance_id.is_empty() => {
            bare().map_or_else(|| VmPointer::UniqueName(record.instance_id.clone()), VmPointer::Id)
        }
        // Gardener gives only the location and the name.
        VmPointer::Foreign if record.api_group == GARDENER.api_group && record.provider_id.starts_with("azure:") => {
            VmPointer::UniqueName(record.provider_id.rsplit('/').next().unwrap_or_default().into())
        }
        pointer => pointer,
    }
}

fn group(kind: ObjectKind, record: &Resource) -> Option<Group> {
    let labels = [
        ("MachineSet", "machine.openshift.io/cluster-api-machineset"),
        ("MachineSet", "cluster.x-k8s.io/set-name"),
        ("MachinePool", "cluster.x-k8s.io/pool-name"),
        ("NodePool", "karpenter.sh/nodepool"),
    ];
    let labelled = || labels.into_iter().find_map(|(kind, label)| Some((kind, record.labels.get(label)?)));
    let (kind, name) = match kind {
        ObjectKind::MachinePool => (record.kind.as_str(), &record.name),
        ObjectKind::Owner(_) => {
            record.parent.as_ref().map(|parent| (parent.kind.as_str(), &parent.name)).or_else(labelled)?
        }
        _ => return None,
    };
    Some(Group::stated(kind, name))
}

fn roles(record: &Resource) -> Vec<String> {
    let roles = record.labels.iter().filter_map(|(key, value)| match key.as_str() {
        "machine.openshift.io/cluster-api-machine-role" | "kubernetes.io/role" => Some(value.as_str()),
        "cluster.x-k8s.io/control-plane" => Some("control-plane"),
        key => key.strip_prefix("node-role.kubernetes.io/"),
    });
    let roles: std::collections::BTreeSet<&str> = roles.filter(|role| !role.is_empty()).collect();
    roles.into_iter().map(String::from).collect()
}

/// Reads the scheduler's message. The oldest and the newest versions do not name the taint.
fn blocked_by(message: &str) -> Role {
    let reasons = message.split("preemption:").next().unwrap_or(message);
    let named = reasons.split("taint {").skip(1).filter_map(|rest| rest.split_once(':'));
    Role::Workload {
        blocked_by: named.map(|(key, _)| key.to_owned()).collect(),
        blocked_by_unnamed: reasons.contains("had taints that") || reasons.contains("untolerated taint(s)"),
    }
}

fn of_volume(record: &Resource) -> Role {
    let ResourceUse { handles: spelled, reclaim_policy } = record.uses.clone().unwrap_or_default();
    let (mut handles, mut awaits) = (Vec::new(), vec![record.name.clone()]);
    for handle in spelled {
        let last_part = handle.rsplit('/').next().unwrap_or_default().to_owned();
        // The driver for GCP's older volumes does not know their projects, so all that it has is a name.
        awaits.push(last_part.clone());
        handles.push(if handle.starts_with("aws://") { last_part } else { handle });
    }
    let reclaim = match reclaim_policy.as_str() {
        "" => None,
        "Delete" => Some(Reclaim::Delete),
        _ => Some(Reclaim::Retain),
    };
    Role::ResourceHolder { handles, awaits, reclaim }
}

/// A Service that is made again gets a new load balancer, so its name holds one only until it has an address.
fn of_balanced(record: &Resource) -> Role {
    let names = [format!("{}/{}", record.namespace, record.name)]
        .into_iter()
        .chain(record.annotations.get(INGRESS_GROUP).cloned());
    let keeps_its_address = record.annotations.get(KEEP_ADDRESS).is_some_and(|value| value == "true");
    Role::ResourceHolder {
        handles: record.uses.clone().unwrap_or_default().handles,
        awaits: if record.addresses.is_empty() { names.collect() } else { Vec::new() },
        reclaim: keeps_its_address.then_some(Reclaim::Retain),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_wording_of_the_scheduler() {
        for (message, keys, unnamed) in [
            ("0/2 nodes are available: 2 node(s) had taints that the pod didn't tolerate.", vec![], true),
            (
                "0/2 nodes are available: 2 node(s) had taint {a/b: true}, that the pod didn't tolerate.",
                vec!["a/b"],
                false,
            ),
            (
                "0/3 nodes are available: 1 node(s) had untolerated taint {a: }, 2 node(s) had untolerated taint {b: c}. preemption: 0/3 taint {d: }",
                vec!["a", "b"],
                false,
            ),
            ("0/2 nodes are available: 2 node(s) had untolerated taint(s).", vec![], true),
        ] {
            let blocked = Role::Workload {
                blocked_by: keys.into_iter().map(String::from).collect(),
                blocked_by_unnamed: unnamed,
            };
            assert_eq!(blocked_by(message), blocked, "{message}");
        }
    }
}
