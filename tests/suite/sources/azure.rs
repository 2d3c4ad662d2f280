use model::Time;
use serde_json::{Value, json};

use super::named::{Act, CALLER, Vm};
use crate::harness::Json;

pub fn id(vm: &Vm) -> String {
    let set = vm.group.as_ref().map(|set| format!("virtualMachineScaleSets/{set}/")).unwrap_or_default();
    format!(
        "/subscriptions/{}/resourceGroups/{}/providers/Microsoft.Compute/{set}virtualMachines/{}",
        vm.account, vm.network, vm.name
    )
}

/// With its power state, and a secret that must not be kept.
pub fn machine(vm: &Vm) -> Value {
    let power = if vm.is_stopped { "PowerState/deallocated" } else { "PowerState/running" };
    json!({
        "id": id(vm),
        "name": vm.group.as_ref().map_or(vm.name.clone(), |set| format!("{set}_{}", vm.name)),
        "location": vm.region,
        "tags": Value::from_iter(vm.tags.clone()),
        "properties": {
            "vmId": uuid(vm),
            "timeCreated": vm.launched_at,
            "provisioningState": "Succeeded",
            "hardwareProfile": {"vmSize": "Standard_B2s"},
            "osProfile": {"customData": "hush"},
            "instanceView": {"statuses": [{"code": "ProvisioningState/succeeded"}, {"code": power}]},
        },
    })
}

pub fn uuid(vm: &Vm) -> String {
    format!("aaaaaaaa-0000-4000-8000-{:012x}", vm.serial % (1 << 48))
}

pub fn page(vms: &[&Vm]) -> Value {
    json!({"value": Value::from_iter(vms.iter().map(|vm| machine(vm)))})
}

/// As the Activity Log's API gives it.
pub fn entry(vm: &Vm, verb: &str, status: &str, at: Time) -> Value {
    json!({
        "eventDataId": format!("{verb}-{status}-{at}-{}", vm.id()),
        "eventTimestamp": at,
        "operationName": {"value": format!("Microsoft.Compute/virtualMachines/{verb}")},
        "resourceId": id(vm).replace("resourceGroups", "resourcegroups"),
        "status": {"value": status},
        "caller": CALLER,
        "claims": {"aio": "hush"},
    })
}

pub fn operation(vm: &Vm, act: Act, at: Time) -> [Value; 2] {
    let made = machine(vm).with(json!({"properties": {"provisioningState": "Creating", "instanceView": null}}));
    let (verb, details) = match act {
        Act::Create => {
            ("write", json!({"subStatus": {"value": "Created"}, "properties": {"responseBody": made.to_string()}}))
        }
        Act::Stop => ("deallocate/action", json!({})),
        Act::Start => ("start/action", json!({})),
        Act::Delete => ("delete", json!({})),
    };
    let [asked, done] = act.times(at);
    [entry(vm, verb, "Accepted", asked).with(details), entry(vm, verb, "Succeeded", done)]
}

/// In Event Grid's own schema.
pub fn grid_event(vm: &Vm, verb: &str, at: Time) -> Value {
    json!({
        "id": format!("{verb}-{at}-{}", vm.id()),
        "subject": id(vm),
        "eventType": if verb == "delete" { "Microsoft.Resources.ResourceDeleteSuccess" } else { "Microsoft.Resources.ResourceWriteSuccess" },
        "eventTime": at,
        "data": {
            "resourceUri": id(vm),
            "operationName": format!("Microsoft.Compute/virtualMachines/{verb}"),
            "status": "Succeeded",
            "claims": {"http://schemas.xmlsoap.org/ws/2005/05/identity/claims/upn": CALLER, "aio": "hush"},
        },
    })
}

pub fn cloud_event(vm: &Vm, verb: &str, at: Time) -> Value {
    let own = grid_event(vm, verb, at);
    json!({"specversion": "1.0", "id": own["id"], "type": own["eventType"], "time": at, "data": own["data"]})
}
