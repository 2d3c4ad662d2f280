//! Kubernetes: Nodes and waiting Pods, OpenShift's Machine API, Cluster API and Karpenter.

mod audit;
pub mod bundle;
mod commands;
mod dump;
mod kinds;
mod mirror;
mod object;
mod provider_id;
mod reading;
mod statements;
mod taints;

use serde_json::Value;

use crate::context::{Context, Verdict};
use crate::lenient::Lenient;
use crate::source::{Screen, Source};
use crate::{Cause, Options};
pub use commands::holds_no;
pub use dump::Dump;
pub use kinds::{CLUSTER_API, KARPENTER, OPENSHIFT, full_names, kinds_named, kinds_read, listed_as};
pub use mirror::Mirror;
pub use provider_id::pointer;
pub use taints::taint_meaning;

pub const SOURCE: Source = Source {
    lists: &["items"],
    read,
    screens: &[
        Screen { words: &["NAME", "STATUS", "ROLES"], command: "kubectl get nodes -o json" },
        Screen { words: &["Roles:"], command: "kubectl get nodes -o json" },
        Screen { words: &["NAME", "READY", "RESTARTS"], command: "kubectl get pods -A -o json" },
        Screen {
            words: &["NAME", "PHASE", "AGE"],
            command: "kubectl get machines.machine.openshift.io -A -o json, or the same for machines.cluster.x-k8s.io",
        },
        Screen {
            words: &["NAME", "DESIRED", "CURRENT"],
            command: "kubectl get machinesets.machine.openshift.io -A -o json, or the same for machinesets.cluster.x-k8s.io",
        },
        Screen { words: &["NAME", "NODE", "READY"], command: "kubectl get nodeclaims.karpenter.sh -o json" },
    ],
    reading: reading::of,
    command: commands::act,
    ..Source::SILENT
};

const FAMILY: &str = "kubernetes";
/// How the label begins of a cluster that the user has not named.
const UNNAMED: &str = "unnamed-";

fn read(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    let kind = record.text("kind");
    Some(if record.has("auditID") {
        audit::read(record, context)
    } else if record.has("type") && record.has("object") {
        dump::read_watch_event(record, context)
    } else if kind == "Status" {
        let text = format!("{} {} {}", record.scalar("code"), record.text("reason"), record.text("message"));
        context.draft.dump.is_list = true;
        Err(Cause::ErrorBody(text.trim().into()))
    } else if kind == "Table" {
        Err(record.unexpected("kind", "the objects themselves, as `kubectl get -o json` prints them"))
    } else if record.get("items").is_some()
        && (kind.ends_with("List") || record.has("metadata") || record.has("apiVersion"))
    {
        dump::end_list(record, context)
    } else if record.has("metadata") && (record.has("apiVersion") || record.has("spec") || record["status"].is_object())
    {
        dump::read_object(record, context)
    } else {
        return None;
    })
}

/// The scope that the user named, since no object says which cluster it was read from.
fn named_scope(options: &Options) -> Option<String> {
    options.loose_scope_in(FAMILY).filter(|scope| !scope.contains('/')).or(options.cluster.as_deref()).map(scope)
}

pub fn scope(label: &str) -> String {
    format!("{FAMILY}:{label}")
}
