//! Objects, lists, watches, audit logs and bundles.

mod audit;
mod bundle;
mod dump;
mod mirror;
mod object;
mod resource_holders;
mod statements;

use formats::{Cause, Context, Format, Lenient, Screen, Verdict};
use serde_json::Value;

use crate::kubernetes::kinds;
use dump::Dump;
pub use mirror::Mirror;
pub use resource_holders::{INGRESS_GROUP, KEEP_ADDRESS};

pub const FORMAT: Format = Format {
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
    bundle: Some(bundle::BUNDLE),
    kinds: kinds::full_names,
    kinds_named: kinds::kinds_named,
    place: dump::place,
    ..Format::NONE
};

fn read(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    let kind = record.text("kind");
    Some(if record.has("auditID") {
        audit::read(record, context)
    } else if record.has("type") && record.has("object") {
        dump::read_watch_event(record, context)
    } else if kind == "Status" {
        let text = format!("{} {} {}", record.scalar("code"), record.text("reason"), record.text("message"));
        context.draft.unplaced::<Dump>().is_list = true;
        Err(Cause::ErrorBody(text.trim().into()))
    } else if kind == "Table" {
        Err(record.unexpected("kind", "the objects themselves, as `kubectl get -o json` prints them"))
    } else if dump::is_list_of_other_kind(record) && context.has_only_unknown_records() {
        // Such as the API's own index, which `oc` saves. Its items are no objects, and it is not a damaged listing.
        return None;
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
