//! One Kubernetes object, cut down to what the ledger uses.

use std::time::Duration;

use formats::{Cause, Lenient, Limit, Options};
use model::{ClaimId, Time, footprint, known};
use proto::{Resource, Taint, resource};
use serde_json::Value;

use super::resource_holders;
use crate::kubernetes::kinds::{self, ObjectKind};
use crate::maas::site;
use crate::owners::{CLUSTER_API, GARDENER, KARPENTER, NodeKey, OPENSHIFT, OWNERS};
use crate::resource_owners::{SERVICE, VOLUME};

/// A healthy kubelet writes its status every five minutes.
const HEARTBEAT_DUE: Duration = Duration::from_mins(6);

/// `clusterctl move` sets these before it deletes a Machine that it has made anew elsewhere.
const PAUSES: [&str; 2] = ["cluster.x-k8s.io/paused", "clusterctl.cluster.x-k8s.io/delete-for-move"];

pub const EVIDENCE: &[&str] = &[
    "apiVersion",
    "kind",
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "metadata.creationTimestamp",
    "metadata.deletionTimestamp",
    "metadata.finalizers",
    "metadata.ownerReferences",
    "spec.providerID",
    "spec.infrastructureRef.kind",
    "spec.nodeClassRef",
    "spec.replicas",
    "spec.taints",
    "spec.persistentVolumeReclaimPolicy",
    "spec.csi.driver",
    "spec.csi.volumeHandle",
    "status.phase",
    "status.currentStatus.phase",
    "status.conditions",
    "status.addresses",
    "status.providerID",
    "status.providerStatus.instanceId",
    "status.nodeRef.name",
    "status.nodeName",
    "status.errorMessage",
    "status.failureMessage",
    "status.nodeInfo.systemUUID",
    "status.loadBalancer",
];

pub struct Object {
    /// Empty in a trimmed file.
    pub uid: String,
    pub version: String,
    pub kind: ObjectKind,
    pub listed_as: String,
    /// One, except for a MachinePool, which has one for each VM, and for a Pod that does not wait
    /// or a Service without a load balancer, which have none.
    records: Vec<Resource>,
    /// A Node's last heartbeat.
    pub heartbeat: Option<Time>,
    /// Empty if it is in none.
    pub namespace: String,
    /// The last time that it mentions, before which it cannot have been read.
    pub latest: Option<Time>,
}

impl Object {
    /// `None` for a kind that the ledger does not read, and for a manifest, which is a wish and no observation.
    pub fn read(object: &Value, options: &Options) -> Result<Option<Self>, Cause> {
        let (group, kind_name) = match object.text("kind") {
            "" => kind_by_shape(object).ok_or_else(|| object.unexpected("kind", "a kind such as Node"))?,
            kind => (kinds::group_of(object.text("apiVersion")), kind),
        };
        let is_observed = ["metadata.uid", "metadata.creationTimestamp", "status", "spec.providerID"]
            .iter()
            .any(|field| object.has(field));
        let Some(kind) = kinds::kind(group, kind_name).filter(|_| is_observed) else { return Ok(None) };
        if object.scalar("metadata.name").is_empty() {
            return Err(object.unexpected("metadata.name", "a name"));
        }

        let record =
            Resource { api_group: group.into(), kind: kind_name.into(), site: site(options), ..identity(object) };
        let records = match kind {
            ObjectKind::Node => vec![node(object, record)],
            ObjectKind::Pod => waiting_pod(object, record).into_iter().collect(),
            ObjectKind::Owner(owner) if owner == GARDENER.owner => vec![gardeners_machine(object, record)],
            ObjectKind::Owner(_) | ObjectKind::InfrastructureMachine => vec![machine(object, record)],
            ObjectKind::Volume => vec![resource_holders::volume(object, record)],
            ObjectKind::Service if object.text("spec.type") != "LoadBalancer" => Vec::new(),
            ObjectKind::Service | ObjectKind::Ingress => vec![resource_holders::balanced(object, record)],
            ObjectKind::Group => {
                vec![Resource {
                    replicas: object.number("spec.replicas").and_then(|replicas| replicas.try_into().ok()),
                    ..record
                }]
            }
            ObjectKind::MachinePool => {
                let (ids, largest) = (object.list("spec.providerIDList").iter(), options.limits.record_size);
                if (ids.len() * footprint::of_resource(&record)) as u64 > largest.as_u64() {
                    return Err(Limit::ParsedSize(largest).into());
                }
                ids.map(|id| Resource { provider_id: id.text("").into(), created_at: None, ..record.clone() }).collect()
            }
        };
        let conditions = object.list("status.conditions");
        let heartbeat = conditions
            .iter()
            .filter_map(|condition| condition.time("lastHeartbeatTime"))
            .max()
            .filter(|_| kind == ObjectKind::Node);
        let changes = conditions.iter().map(|condition| condition.time("lastTransitionTime"));
        let changes = changes.chain(object.list("spec.taints").iter().map(|taint| taint.time("timeAdded")));
        // A Pod's deletion time lies ahead by its grace period.
        let deletion = object.time("metadata.deletionTimestamp").filter(|_| kind != ObjectKind::Pod);
        let latest = changes
            .chain([object.time("metadata.creationTimestamp"), object.time("status.lastUpdated"), heartbeat, deletion])
            .max()
            .flatten();
        let (uid, listed_as) = (object.text("metadata.uid").into(), kinds::listed_as(group, kind_name));
        let version = object.scalar("metadata.resourceVersion");
        Ok(Some(Self {
            uid,
            version,
            kind,
            listed_as,
            records,
            heartbeat,
            namespace: object.scalar("metadata.namespace"),
            latest,
        }))
    }

    /// Its records as of a time. A uid is unique everywhere, so a cluster that is read under two labels has one set of claims.
    pub fn records(&self, scope: &str, at: Time) -> impl Iterator<Item = (ClaimId, Resource)> {
        self.records.iter().map(move |record| {
            let id = match self.uid.as_str() {
                "" => format!("{scope}/{}/{}/{}", self.listed_as, record.namespace, record.name),
                uid => uid.into(),
            };
            let id = if self.kind == ObjectKind::MachinePool { format!("{id}/{}", record.provider_id) } else { id };
            let overdue = self.heartbeat.filter(|&heartbeat| record.ready && at > heartbeat + HEARTBEAT_DUE);
            (ClaimId::new(&id), Resource { overdue_heartbeat_at: overdue.map(Into::into), ..record.clone() })
        })
    }

    /// Whether the ledger would see no difference.
    pub fn is_like(&self, other: &Self) -> bool {
        self.records == other.records
    }

    /// What its records take in memory, each with evidence of this length.
    pub fn footprint(&self, evidence: usize) -> usize {
        self.records.iter().map(|record| footprint::of_resource(record) + evidence).sum()
    }

    pub fn record(&self) -> Option<&Resource> {
        self.records.first()
    }
}

/// The API's own lists leave out their items' kind.
fn kind_by_shape(object: &Value) -> Option<(&'static str, &'static str)> {
    let shapes = [
        ("spec.containers", ("", "Pod")),
        ("spec.providerSpec", (OPENSHIFT.api_group, "Machine")),
        ("spec.template.spec.providerSpec", (OPENSHIFT.api_group, "MachineSet")),
        ("spec.nodeClassRef", (KARPENTER.api_group, "NodeClaim")),
        ("spec.bootstrap", (CLUSTER_API.api_group, "Machine")),
        ("spec.class", (GARDENER.api_group, "Machine")),
        ("spec.persistentVolumeReclaimPolicy", ("", VOLUME.name)),
        ("spec.sessionAffinity", ("", SERVICE.name)),
        ("status.nodeInfo", ("", "Node")),
        ("status.daemonEndpoints", ("", "Node")),
    ];
    let known = shapes.into_iter().find(|(field, _)| object.has(field)).map(|(_, kind)| kind);
    // Of the rest, only what might be a Node is worth a refusal.
    let might_be_node = ["spec.providerID", "spec.podCIDR", "status.addresses"].iter().any(|field| object.has(field));
    known.or((!might_be_node).then_some(("", "")))
}

/// Other annotations can hold whole manifests, with their secrets.
fn is_kept_annotation(key: &str) -> bool {
    key == "cluster.x-k8s.io/cluster-name"
        || OWNERS.iter().any(|row| matches!(row.node_key, NodeKey::Annotation(own) if own == key))
}

fn identity(object: &Value) -> Resource {
    let mut annotations = object.map("metadata.annotations");
    annotations.retain(|key, _| is_kept_annotation(key));
    let mut labels = object.map("metadata.labels");
    if let Some(cluster) = object.at("spec.clusterName").as_str() {
        labels.entry("cluster.x-k8s.io/cluster-name".into()).or_insert_with(|| cluster.into());
    }
    let owners = object.list("metadata.ownerReferences");
    let parent = owners.iter().find(|owner| owner.at("controller") == true).or(owners.first());
    Resource {
        namespace: object.scalar("metadata.namespace"),
        name: object.scalar("metadata.name"),
        created_at: object.time("metadata.creationTimestamp").map(Into::into),
        deletion_requested_at: object.time("metadata.deletionTimestamp").map(Into::into),
        labels,
        annotations,
        parent: parent.map(|parent| resource::Parent { kind: parent.text("kind").into(), name: parent.scalar("name") }),
        ..Resource::default()
    }
}

fn node(object: &Value, record: Resource) -> Resource {
    let taint = |taint: &Value| Taint {
        key: taint.scalar("key"),
        value: taint.scalar("value"),
        effect: taint.text("effect").into(),
        added_at: taint.time("timeAdded").map(Into::into),
    };
    let provided = &object.at("metadata.annotations")["alpha.kubernetes.io/provided-node-ip"];
    let addresses = addresses(object).chain(provided.as_str());
    Resource {
        provider_id: object.text("spec.providerID").into(),
        instance_id: Some(object.text("spec.externalID"))
            .filter(|id| crate::aws::vm(id).is_some())
            .unwrap_or_default()
            .into(),
        taints: object.list("spec.taints").iter().map(taint).collect(),
        addresses: addresses.map(String::from).collect(),
        system_uuid: object.text("status.nodeInfo.systemUUID").into(),
        ready: condition(object, "Ready").is_some_and(is_true),
        ..record
    }
}

fn machine(object: &Value, record: Resource) -> Resource {
    let keys = |path| object.list(path).iter().map(|taint| taint.scalar("key")).collect();
    let failure = object.first_text(&[
        "status.errorMessage",
        "status.failureMessage",
        "status.deprecated.v1beta1.failureMessage",
    ]);
    let conditions = object.list("status.providerStatus.conditions").iter().chain(object.list("status.conditions"));
    let stages = [
        "MachineCreation",
        "Launched",
        "InfrastructureReady",
        "BootstrapReady",
        "BootstrapConfigReady",
        "InstanceReady",
        "Registered",
    ];
    let unmet = conditions
        .filter(|condition| stages.contains(&condition.text("type")) && !is_true(condition))
        .map(|condition| condition.text("message"));
    let is_paused = PAUSES.iter().any(|key| object.at("metadata.annotations").get(key).is_some())
        || ["status.conditions", "status.v1beta2.conditions"]
            .iter()
            .flat_map(|path| object.list(path))
            .any(|condition| condition.text("type") == "Paused" && is_true(condition));
    let infrastructure_kind = match object.at("spec.nodeClassRef") {
        Value::Null => object.text("spec.infrastructureRef.kind").into(),
        class => format!("{}.{}", class.text("kind"), class.text("group")),
    };
    Resource {
        paused: is_paused,
        infrastructure_kind,
        addresses: addresses(object).map(String::from).collect(),
        provider_id: object.first_text(&["spec.providerID", "status.providerID"]).into(),
        instance_id: object
            .first_text(&["status.providerStatus.instanceId", "spec.instanceID", "status.instanceID"])
            .into(),
        node_name: object.first_text(&["status.nodeRef.name", "status.nodeName"]).into(),
        phase: object.text("status.phase").into(),
        message: [failure].into_iter().chain(unmet).find(|message| !message.is_empty()).unwrap_or_default().into(),
        intended_taints: keys("spec.taints"),
        startup_taints: keys("spec.startupTaints"),
        ..record
    }
}

fn gardeners_machine(object: &Value, record: Resource) -> Resource {
    let operation = object.at("status.lastOperation");
    Resource {
        provider_id: object.text("spec.providerID").into(),
        node_name: record.labels.get("node").cloned().unwrap_or_default(),
        // It has none while its VM is being made.
        phase: known(object.text("status.currentStatus.phase")).unwrap_or("Pending").into(),
        message: if operation.text("state") == "Failed" { operation.text("description").into() } else { String::new() },
        ..record
    }
}

fn addresses(object: &Value) -> impl Iterator<Item = &str> {
    object.list("status.addresses").iter().map(|address| address.text("address"))
}

/// Only a Pod that the scheduler cannot place for a taint is kept.
fn waiting_pod(object: &Value, record: Resource) -> Option<Resource> {
    let message = condition(object, "PodScheduled").filter(|scheduled| !is_true(scheduled))?.text("message");
    let is_waiting = object.text("status.phase") == "Pending"
        && object.text("spec.nodeName").is_empty()
        && message.contains("taint");
    is_waiting.then(|| Resource {
        message: message.into(),
        // Every Pod is given a short toleration of `NoExecute`, which does not let it be scheduled.
        tolerations: object
            .list("spec.tolerations")
            .iter()
            .filter(|toleration| toleration.text("effect") != "NoExecute")
            .map(|toleration| toleration.scalar("key"))
            .collect(),
        labels: Default::default(),
        ..record
    })
}

fn condition<'a>(object: &'a Value, kind: &str) -> Option<&'a Value> {
    object.list("status.conditions").iter().find(|condition| condition.text("type") == kind)
}

fn is_true(condition: &Value) -> bool {
    condition.scalar("status").eq_ignore_ascii_case("true")
}
