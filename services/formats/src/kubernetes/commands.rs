//! The `kubectl` commands that clean up, and their guards.

use ledger::Subject;
use ledger::vocabulary::{Act, ClaimKind, Reuse, Script, Whereabouts};
use proto::Resource;

use super::UNNAMED;
use super::kinds::{self, Kind};
use crate::VOCABULARY;
use crate::shell::{command, flag, omits, prints};

const VM_AND_NODE: &str = "{.spec.providerID}{.status.providerID},{.status.nodeRef.name}{.status.nodeName}";
const READY: &str = r#"{.status.conditions[?(@.type=="Ready")].status}"#;
const EVERY_VM: &str =
    "{.items[*].spec.providerID} {.items[*].status.providerID} {.items[*].status.providerStatus.instanceId}";

/// Names repeat from cluster to cluster, so it is never left to the current context.
fn kubectl(label: &str, words: &[&str]) -> String {
    let is_named = !label.is_empty() && !label.starts_with(UNNAMED);
    let context = if is_named { command(&[label]) } else { r#""${KUBE_CONTEXT:?}""#.into() };
    format!("kubectl --context {context} {}", command(words))
}

pub fn act(act: Act, record: &Resource, Whereabouts { claim, label, .. }: Whereabouts) -> Option<Script> {
    let kind = kinds::kind(&record.api_group, &record.kind)?;
    let (resource, name) = (kinds::listed_as(&record.api_group, &record.kind), record.name.as_str());
    let in_namespace = |words: &[&str]| kubectl(label, &[&flag("-n", &record.namespace), words].concat());
    let get = |fields: &str| in_namespace(&["get", &resource, name, "-o", &format!("jsonpath={fields}")]);

    // No other cluster has an object of this uid. One from a trimmed file goes by its scope and name instead.
    let state = format!("{},{}", record.provider_id, record.node_name);
    let mut guards = vec![if claim.local().contains('/') {
        prints(&get(VM_AND_NODE), &state)
    } else {
        prints(&get(&format!("{{.metadata.uid}},{VM_AND_NODE}")), &format!("{},{state}", claim.local()))
    }];
    if (act, kind) == (Act::Remove, Kind::Node) {
        guards.push(omits(&get(READY), "True"));
    }
    let command = match act {
        Act::Drain => in_namespace(&["drain", name, "--ignore-daemonsets", "--delete-emptydir-data"]),
        Act::Remove => in_namespace(&["delete", &resource, name, "--ignore-not-found"]),
    };
    Some(Script { guards, commands: vec![command] })
}

pub fn holds_no(kind: ClaimKind, label: &str, vm: &Subject) -> Option<String> {
    // A `providerID` knows nothing of the user's name for a site.
    let has_site = matches!((VOCABULARY.provider)(vm).reuse, Reuse::Slot(_));
    let id = if has_site { vm.last_part() } else { vm.local() };
    let listed = kubectl(label, &["get", kind.listed_as, "-A", "-o", &format!("jsonpath={EVERY_VM}")]);
    (!kinds::kinds_named(kind.listed_as).is_empty()).then(|| omits(&listed, id))
}
