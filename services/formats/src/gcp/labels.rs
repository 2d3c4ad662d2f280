//! An instance's labels, with the few keys of its metadata that name an owner; and what they say of that owner.

use std::collections::BTreeMap;

use ledger::vocabulary::{Description, Group, Origin};
use serde_json::Value;

use super::last_part;
use crate::lenient::Lenient;
use crate::owners::{BASTION, Marks, owning_cluster, stated};

/// No label can have a colon in it.
pub const CREATED_BY: &str = "metadata:created-by";
const JUJU: [&str; 5] =
    ["juju-model-uuid", "juju-controller-uuid", "juju-machine-id", "juju-units-deployed", "juju-is-controller"];

pub fn is_metadata(key: &str) -> bool {
    key == CREATED_BY || JUJU.contains(&key)
}

/// Labels are a map in a listing, and pairs in a request. The rest of the metadata can hold secrets.
pub fn of(instance: &Value) -> BTreeMap<String, String> {
    let pair = |it: &Value| (it.scalar("key"), it.scalar("value"));
    let mut labels =
        instance["labels"].as_array().map_or_else(|| instance.map("labels"), |it| it.iter().map(pair).collect());
    for (key, value) in instance.list("metadata.items").iter().map(pair) {
        labels.extend(
            Some((if key == "created-by" { CREATED_BY.into() } else { key }, value))
                .filter(|(key, _)| is_metadata(key)),
        );
    }
    labels
}

pub fn origin(vm: &Description) -> Origin {
    let name = last_part(vm.vm.local());
    let group = vm
        .tag(CREATED_BY)
        .filter(|it| it.contains("/instanceGroupManagers/"))
        .map(|it| stated("InstanceGroup", last_part(it)));
    // The log leaves out the metadata, but names the group's agent. A group calls its members after itself.
    let is_by_group = vm.launcher.is_some_and(|it| it.user_agent.starts_with("GCE Managed Instance Group"));
    let guessed = || {
        name.rsplit_once('-')
            .filter(|_| is_by_group)
            .map(|(group, _)| Group { inferred: true, ..stated("InstanceGroup", group) })
    };
    // GKE lets two clusters have one name if their locations differ.
    let cluster = vm.tag("goog-k8s-cluster-name");
    let located = cluster.zip(vm.tag("goog-k8s-cluster-location")).map(|(name, location)| format!("{location}/{name}"));
    let marks = Marks {
        name: Some(name),
        owned_by: owning_cluster(vm.tags, "kubernetes-io-cluster-"),
        member_of: located.as_deref().or(cluster),
        node_pool: vm.tag("karpenter-sh-nodepool"),
        cluster_api: owning_cluster(vm.tags, "capg-cluster-"),
        machine: Some(name),
        role: vm.tag("capg-role").or(vm.tags.contains_key("k8s-io-role-bastion").then_some(BASTION)),
        kept_by: group.or_else(guessed).map(|group| ("Managed Instance Groups", group)),
        ..Marks::default()
    };
    let origin = marks.origin();
    Origin {
        cluster_name: cluster.filter(|_| located.is_some() && origin.cluster == located).map(String::from),
        ..origin
    }
}
