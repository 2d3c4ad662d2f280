use serde_json::{Value, json};

/// As `govc vm.info -json` has it.
pub fn powered_on(name: &str, instance_uuid: &str, bios_uuid: &str) -> Value {
    json!({
        "self": {"type": "VirtualMachine", "value": format!("vm-{}", &instance_uuid[24..])},
        "name": name,
        "config": {"instanceUuid": instance_uuid, "uuid": bios_uuid},
        "runtime": {"powerState": "poweredOn", "connectionState": "connected"},
    })
}
