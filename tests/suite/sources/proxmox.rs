use model::Time;
use serde_json::{Value, json};

/// As the poller writes it, with the UUID from the VM's configuration.
pub fn running(vmid: &str, name: &str, uuid: &str) -> Value {
    json!({
        "id": format!("qemu/{vmid}"),
        "type": "qemu",
        "vmid": vmid.parse::<u32>().unwrap(),
        "node": "pve1",
        "status": "running",
        "template": 0,
        "name": name,
        "smbios1": format!("uuid={uuid}"),
    })
}

/// One that took a second, and succeeded.
pub fn task(kind: &str, vmid: &str, began_at: Time) -> Value {
    let seconds = began_at.millis() / 1000;
    let upid = format!("UPID:pve1:0000A1B2:0000C3D4:{seconds:08X}:{kind}:{vmid}:ops@pve:");
    json!({"upid": upid, "type": kind, "id": vmid, "user": "ops@pve", "starttime": seconds, "endtime": seconds + 1, "status": "OK"})
}
