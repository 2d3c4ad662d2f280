use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use model::Time;
use serde_json::{Map, Value, json};

use super::named::{Act, CALLER, Vm};
use crate::harness::Json;

const API: &str = "https://www.googleapis.com/compute/v1";

pub fn zone(vm: &Vm) -> String {
    format!("{}-{}", vm.region, vm.zone)
}

fn path(vm: &Vm) -> String {
    format!("projects/{}/zones/{}/instances/{}", vm.account, zone(vm), vm.name)
}

/// Juju's tags go in the metadata, beside a secret that must not be kept.
fn labels_and_metadata(vm: &Vm) -> (Vec<(String, String)>, Value) {
    let (mut metadata, labels): (Vec<_>, _) = vm.tags.iter().cloned().partition(|(key, _)| key.starts_with("juju-"));
    metadata.push(("user-data".into(), "hush".into()));
    metadata.extend(
        vm.group.iter().map(|group| ("created-by".into(), format!("projects/1/zones/z/instanceGroupManagers/{group}"))),
    );
    (labels, json!({"items": pairs(metadata)}))
}

fn pairs(pairs: Vec<(String, String)>) -> Value {
    pairs.into_iter().map(|(key, value)| json!({"key": key, "value": value})).collect()
}

pub fn instance(vm: &Vm) -> Value {
    let (labels, metadata) = labels_and_metadata(vm);
    json!({
        "kind": "compute#instance",
        "id": vm.serial.to_string(),
        "name": vm.name,
        "selfLink": format!("{API}/{}", path(vm)),
        "machineType": format!("{API}/projects/{}/zones/{}/machineTypes/e2-small", vm.account, zone(vm)),
        "status": if vm.is_stopped { "TERMINATED" } else { "RUNNING" },
        "creationTimestamp": vm.launched_at,
        "lastStartTimestamp": vm.restarted_at.unwrap_or(vm.launched_at),
        "networkInterfaces": [{"network": format!("global/networks/{}", vm.network), "networkIP": vm.address}],
        "labels": Value::from_iter(labels),
        "metadata": metadata,
    })
}

pub fn aggregated(project: &str, vms: &[&Vm]) -> Value {
    let mut zones = Map::from_iter([("zones/empty1-a".into(), json!({"warning": {"code": "NO_RESULTS_ON_PAGE"}}))]);
    for vm in vms {
        let in_zone = vms.iter().filter(|other| zone(other) == zone(vm)).map(|it| instance(it));
        zones.entry(format!("zones/{}", zone(vm))).or_insert_with(|| json!({"instances": Value::from_iter(in_zone)}));
    }
    let id = format!("projects/{project}/aggregated/instances");
    json!({"kind": "compute#instanceAggregatedList", "id": id, "items": zones, "selfLink": format!("{API}/{id}")})
}

/// An entry that is the whole of its operation.
pub fn entry(vm: &Vm, method: &str, at: Time) -> Value {
    let agent = if vm.group.is_some() { "GCE Managed Instance Group" } else { "google-api-go-client/0.5,gzip(gfe)" };
    json!({
        "insertId": format!("{method}-{}", vm.id()),
        "logName": format!("projects/{}/logs/cloudaudit.googleapis.com%2Factivity", vm.account),
        "timestamp": at,
        "resource": {"type": "gce_instance", "labels": {"instance_id": vm.serial.to_string(), "project_id": vm.account}},
        "protoPayload": {
            "methodName": format!("v1.compute.instances.{method}"),
            "resourceName": path(vm).replacen(vm.account, "4711", 1),
            "authenticationInfo": {"principalEmail": CALLER},
            "requestMetadata": {"callerSuppliedUserAgent": agent},
        },
    })
}

pub fn operation(vm: &Vm, act: Act, at: Time) -> [Value; 2] {
    let (labels, metadata) = labels_and_metadata(vm);
    let network = json!([{"network": format!("global/networks/{}", vm.network)}]);
    let (method, request) = match act {
        Act::Create => (
            "insert",
            json!({"machineType": "machineTypes/e2-small", "labels": pairs(labels), "metadata": metadata, "networkInterfaces": network}),
        ),
        Act::Stop => ("stop", json!({})),
        Act::Start => ("start", json!({})),
        Act::Delete => ("delete", json!({})),
    };
    let [first, last] = act.times(at).map(|at| entry(vm, method, at));
    [
        first.with(json!({"operation": {"first": true}, "protoPayload": {"request": request, "response": {"status": "RUNNING"}}})),
        last.with(json!({"operation": {"last": true}})),
    ]
}

pub fn pushed(entry: &Value) -> Value {
    let message = json!({"data": STANDARD.encode(entry.to_string()), "messageId": "1", "message_id": "1"});
    json!({"message": message, "subscription": "projects/shop/subscriptions/vmledger"})
}
