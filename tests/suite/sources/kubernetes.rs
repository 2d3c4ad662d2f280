use model::Time;
use serde_json::{Value, json};

use crate::harness::Json;

/// Nodes, and every kind of owner's record, for `--kinds`.
pub const KINDS: &str = "nodes,nodeclaims.karpenter.sh,machines.machine.openshift.io,machines.cluster.x-k8s.io";

pub const RESOURCE_HOLDERS: &str = "persistentvolumes,services";

pub fn list(objects: &[&Value]) -> Value {
    json!({"apiVersion": "v1", "items": objects, "kind": "List", "metadata": {"resourceVersion": ""}})
}

pub fn object(api_version: &str, kind: &str, name: &str, created_at: Time) -> Value {
    let uid = format!("{kind}-{name}-{}", created_at.millis());
    json!({
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"name": name, "uid": uid, "creationTimestamp": created_at},
    })
}

/// An empty `provider_id` is one that has not been set.
pub fn node(name: &str, created_at: Time, provider_id: &str) -> Value {
    object("v1", "Node", name, created_at).with(json!({
        "spec": {"providerID": provider_id},
        "status": {"conditions": [{"type": "Ready", "status": "True"}]},
    }))
}

/// Cluster API annotates each Node that it has matched to a Machine.
pub fn of_cluster_api(node: &Value, cluster: &str, machine: &str) -> Value {
    let annotations = json!({"cluster.x-k8s.io/cluster-name": cluster, "cluster.x-k8s.io/machine": machine});
    node.clone().with(json!({"metadata": {"annotations": annotations}}))
}

pub fn not_ready(node: &Value) -> Value {
    node.clone().with(json!({"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}))
}

pub fn tainted(node: &Value, key: &str) -> Value {
    node.clone().with(json!({"spec": {"taints": [{"key": key, "effect": "NoSchedule"}]}}))
}

pub fn deleting(object: &Value, since: Time) -> Value {
    object.clone().with(json!({"metadata": {"deletionTimestamp": since, "finalizers": ["example.com/drain"]}}))
}

pub fn node_claim(name: &str, created_at: Time, provider_id: &str) -> Value {
    object("karpenter.sh/v1", "NodeClaim", name, created_at).with(json!({
        "metadata": {"labels": {"karpenter.sh/nodepool": "default"}},
        "status": {"providerID": provider_id},
    }))
}

/// An OpenShift Machine of the cluster `prod`, in the MachineSet that its name begins with.
pub fn machine(name: &str, created_at: Time, provider_id: &str) -> Value {
    let set = name.rsplit_once('-').unwrap().0;
    openshift("Machine", name, created_at).with(json!({
        "metadata": {"ownerReferences": [{"kind": "MachineSet", "name": set, "controller": true}]},
        "spec": {"providerID": provider_id},
    }))
}

pub fn machine_set(name: &str, created_at: Time, replicas: usize) -> Value {
    openshift("MachineSet", name, created_at).with(json!({"spec": {"replicas": replicas}}))
}

fn openshift(kind: &str, name: &str, created_at: Time) -> Value {
    object("machine.openshift.io/v1beta1", kind, name, created_at).with(json!({"metadata": {
        "namespace": "openshift-machine-api",
        "labels": {"machine.openshift.io/cluster-api-cluster": "prod"},
    }}))
}

/// A Cluster API Machine of the cluster `prod`.
pub fn cluster_api_machine(name: &str, created_at: Time, provider_id: &str) -> Value {
    object("cluster.x-k8s.io/v1beta1", "Machine", name, created_at).with(json!({
        "metadata": {"namespace": "default"},
        "spec": {"clusterName": "prod", "providerID": provider_id},
    }))
}

pub fn waiting_pod(name: &str, created_at: Time, taint: &str) -> Value {
    let message = format!("0/1 nodes are available: 1 node(s) had untolerated taint {{{taint}: true}}.");
    object("v1", "Pod", name, created_at).with(json!({
        "metadata": {"namespace": "kube-system"},
        "status": {"phase": "Pending", "conditions": [{"type": "PodScheduled", "status": "False", "message": message}]},
    }))
}

/// A write that succeeded, at the level RequestResponse.
pub fn audit(verb: &str, at: Time, object: &Value) -> Value {
    let group = object["apiVersion"].text().rsplit_once('/').map(|(group, _)| group);
    json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Event",
        "auditID": format!("{verb}-{}-{at}", object["metadata"]["uid"].text()),
        "stage": "ResponseComplete",
        "stageTimestamp": at,
        "verb": verb,
        "user": {"username": "system:serviceaccount:kube-system:controller"},
        "objectRef": {"resource": format!("{}s", object["kind"].text().to_lowercase()), "apiGroup": group},
        "responseStatus": {"code": 200},
        "responseObject": object,
    })
}

/// It is bound, and its storage driver knows its disk by the handle.
pub fn volume(name: &str, created_at: Time, handle: &str, policy: &str) -> Value {
    object("v1", "PersistentVolume", name, created_at).with(json!({
        "spec": {"csi": {"volumeHandle": handle}, "persistentVolumeReclaimPolicy": policy, "claimRef": {"namespace": "shop", "name": "data"}},
        "status": {"phase": "Bound"},
    }))
}

/// Of the type LoadBalancer, in the namespace `shop`.
pub fn service(name: &str, created_at: Time, address: &str) -> Value {
    let key = if address.parse::<std::net::IpAddr>().is_ok() { "ip" } else { "hostname" };
    object("v1", "Service", name, created_at).with(json!({
        "metadata": {"namespace": "shop"},
        "spec": {"type": "LoadBalancer"},
        "status": {"loadBalancer": {"ingress": [{key: address}]}},
    }))
}

/// A Gardener Machine, in the namespace that its shoot has in the seed.
pub fn gardeners_machine(shoot: &str, name: &str, created_at: Time, provider_id: &str) -> Value {
    object("machine.sapcloud.io/v1alpha1", "Machine", name, created_at).with(json!({
        "metadata": {"namespace": shoot},
        "spec": {"class": {"kind": "MachineClass"}, "providerID": provider_id},
        "status": {"currentStatus": {"phase": if provider_id.is_empty() { "" } else { "Running" }}},
    }))
}
