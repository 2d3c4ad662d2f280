//! An instance's labels, with the few keys of its metadata and the network tags that name an owner; and what they say of that owner.

use std::collections::BTreeMap;

use formats::Lenient;
use model::classify::{Description, Group, Origin};
use serde_json::Value;

use super::ids::last_part;
use crate::owner_tags::{BASTION, OwnerTags, gardeners_cluster, owning_cluster};

/// No label can have a colon in it.
pub const CREATED_BY: &str = "metadata:created-by";
/// Gardener names its cluster in a network tag, which is kept under this prefix with the value `1`.
const NETWORK_TAG: &str = "network:";
const JUJU: [&str; 5] =
    ["juju-model-uuid", "juju-controller-uuid", "juju-machine-id", "juju-units-deployed", "juju-is-controller"];

pub fn is_metadata(key: &str) -> bool {
    key == CREATED_BY || key.starts_with(NETWORK_TAG) || JUJU.contains(&key)
}

/// Labels are a map in a listing, and pairs in a request. The rest of the metadata can hold secrets.
pub fn of(instance: &Value) -> BTreeMap<String, String> {
    let pair = |entry: &Value| (entry.scalar("key"), entry.scalar("value"));
    let mut labels = instance["labels"]
        .as_array()
        .map_or_else(|| instance.map("labels"), |labels| labels.iter().map(pair).collect());
    for (key, value) in instance.list("metadata.items").iter().map(pair) {
        let key = if key == "created-by" { CREATED_BY.into() } else { key };
        if is_metadata(&key) {
            labels.insert(key, value);
        }
    }
    let network_tags = instance.list("tags.items").iter().chain(instance.list("tags.tags")).map(|tag| tag.text(""));
    labels.extend(
        network_tags
            .filter(|tag| tag.starts_with("kubernetes-io-"))
            .map(|tag| (format!("{NETWORK_TAG}{tag}"), "1".into())),
    );
    labels
}

pub const PREFIXES: &[&str] =
    &[CREATED_BY, NETWORK_TAG, "goog-k8s-cluster-", "kubernetes-io-cluster-", "capg-", "k8s-io-"];

pub fn origin(vm: &Description) -> Origin {
    let name = last_part(vm.id.local());
    let group = vm
        .tag(CREATED_BY)
        .filter(|creator| creator.contains("/instanceGroupManagers/"))
        .map(|creator| Group::stated("InstanceGroup", last_part(creator)));
    // The log leaves out the metadata, but names the group's agent. A group calls its members after itself.
    let is_by_group = vm.launcher.is_some_and(|actor| actor.user_agent.starts_with("GCE Managed Instance Group"));
    let guessed =
        || name.rsplit_once('-').filter(|_| is_by_group).map(|(group, _)| Group::inferred("InstanceGroup", group));
    // GKE lets two clusters have one name if their locations differ.
    let cluster = vm.tag("goog-k8s-cluster-name");
    let located = cluster.zip(vm.tag("goog-k8s-cluster-location")).map(|(name, location)| format!("{location}/{name}"));
    let tags = OwnerTags {
        name: Some(name),
        owned_by: owning_cluster(vm.tags, "kubernetes-io-cluster-"),
        member_of: located.as_deref().or(cluster).or(vm.tag("k8s-io-cluster-name")),
        gardener: gardeners_cluster(vm.tags, "network:kubernetes-io-cluster-", "network:kubernetes-io-role-node"),
        cluster_api: owning_cluster(vm.tags, "capg-cluster-"),
        machine: Some(name),
        role: vm.tag("capg-role").or(vm.tags.get("k8s-io-role-bastion").is_some().then_some(BASTION)),
        kept_by: group.or_else(guessed).map(|group| ("Managed Instance Groups", group)),
        ..OwnerTags::default()
    };
    let origin = tags.origin(vm);
    let goes_by_location = located.is_some() && origin.cluster.as_deref() == located.as_deref();
    Origin { cluster_name: if goes_by_location { cluster.map(String::from) } else { None }, ..origin }
}
