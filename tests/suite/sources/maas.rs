use model::Time;
use serde_json::{Value, json};

use super::formatted;
use crate::harness::Json;

pub fn ready(id: &str) -> Value {
    json!({
        "system_id": id,
        "hostname": format!("pet-{id}"),
        "node_type": 0,
        "status": 4,
        "status_name": "Ready",
        "power_state": "off",
        "owner": null,
        "owner_data": {},
    })
}

pub fn deployed(id: &str, owner_data: &Value) -> Value {
    ready(id).with(
        json!({"status": 6, "status_name": "Deployed", "power_state": "on", "owner": "juju", "owner_data": owner_data}),
    )
}

pub fn status_change(event: u64, id: &str, at: Time, status: &str) -> Value {
    let owner = if status == "Allocated" { " (to juju)" } else { "" };
    json!({
        "id": event,
        "node": id,
        "hostname": format!("pet-{id}"),
        "username": "unknown",
        "level": "DEBUG",
        "created": formatted(at, "%a, %d %b. %Y %H:%M:%S"),
        "type": "Node changed status",
        "description": format!("From 'Other' to '{status}'{owner}"),
    })
}

pub fn events(events: &[Value]) -> Value {
    json!({"count": events.len(), "events": events, "next_uri": "/MAAS/api/2.0/events/?op=query", "prev_uri": null})
}
