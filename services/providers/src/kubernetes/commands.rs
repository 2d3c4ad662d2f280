//! The `kubectl` commands that clean up, and their guards.

use model::classify::ClaimKind;
use model::commands::{ClaimAction, ClaimTarget, Script};
use model::{ClaimSummary, known};

use super::ids::UNNAMED;
use super::kinds::{self, ObjectKind};
use crate::shell::{command, flag, omits, prints};

const VM_AND_NODE: &str = "{.spec.providerID}{.status.providerID},{.status.nodeRef.name}{.status.nodeName}";
const READY: &str = r#"{.status.conditions[?(@.type=="Ready")].status}"#;
const EVERY_VM: &str =
    "{.items[*].spec.providerID} {.items[*].status.providerID} {.items[*].status.providerStatus.instanceId}";

/// Names repeat from cluster to cluster, so it is never left to the current context.
fn kubectl(label: Option<&str>, words: &[&str]) -> String {
    let context = match label.and_then(known) {
        Some(label) if !label.starts_with(UNNAMED) => command(&[label]),
        _ => r#""${KUBE_CONTEXT:?}""#.into(),
    };
    format!("kubectl --context {context} {}", command(words))
}

pub fn inspect(claim: &ClaimSummary) -> Option<String> {
    kinds::kind(&claim.api_group, &claim.kind)?;
    let object = format!("{}/{}", kinds::listed_as(&claim.api_group, &claim.kind), claim.name);
    Some(command(&[vec!["kubectl", "describe", &object], flag("-n", claim.namespace.as_deref())].concat()))
}

pub fn script(action: ClaimAction, ClaimTarget { id: claim, record, label, .. }: ClaimTarget) -> Option<Script> {
    let kind = kinds::kind(&record.api_group, &record.kind)?;
    let (resource, name) = (kinds::listed_as(&record.api_group, &record.kind), record.name.as_str());
    let in_namespace = |words: &[&str]| kubectl(label, &[&flag("-n", known(&record.namespace)), words].concat());
    let get = |fields: &str| in_namespace(&["get", &resource, name, "-o", &format!("jsonpath={fields}")]);

    // No other cluster has an object of this uid. One from a trimmed file goes by its scope and name instead.
    let state = format!("{},{}", record.provider_id, record.node_name);
    let mut guards = vec![if claim.local().contains('/') {
        prints(&get(VM_AND_NODE), &state)
    } else {
        prints(&get(&format!("{{.metadata.uid}},{VM_AND_NODE}")), &format!("{},{state}", claim.local()))
    }];
    if (action, kind) == (ClaimAction::Remove, ObjectKind::Node) {
        guards.push(omits(&get(READY), "True"));
    }
    let command = match action {
        ClaimAction::Drain => in_namespace(&["drain", name, "--ignore-daemonsets", "--delete-emptydir-data"]),
        ClaimAction::Remove => in_namespace(&["delete", &resource, name, "--ignore-not-found"]),
    };
    Some(Script { guards, commands: vec![command] })
}

pub fn is_unclaimed(kind: ClaimKind, label: &str, id: &str) -> Option<String> {
    let listed = kubectl(Some(label), &["get", kind.listed_as, "-A", "-o", &format!("jsonpath={EVERY_VM}")]);
    (!kinds::kinds_named(kind.listed_as).is_empty()).then(|| omits(&listed, id))
}

pub fn is_resource_unclaimed(listed_as: &str, label: &str, handle: &str) -> Option<String> {
    let listed = kubectl(
        Some(label),
        &["get", listed_as, "-A", "-o", "jsonpath={.items[*].metadata.name} {.items[*].spec} {.items[*].status}"],
    );
    (!kinds::kinds_named(listed_as).is_empty()).then(|| omits(&listed, handle))
}
