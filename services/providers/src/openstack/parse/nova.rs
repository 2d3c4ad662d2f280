//! What Nova's API, its notifications and the `openstack` command have in common.

use std::net::IpAddr;

use formats::Lenient;
use proto::attachment::Kind;
use proto::{Attachment, State};
use serde_json::Value;

use crate::attachment::{attachment, in_order};

/// Takes a status or a `vm_state`. Neither shows a deletion that is under way: only the task does.
pub fn state(state: &str, task: &str) -> State {
    match state.to_lowercase().as_str() {
        "deleted" => State::Terminated,
        _ if task == "deleting" => State::Terminating,
        "" | "unknown" => State::Unspecified,
        "build" | "building" => State::Provisioning,
        "error" => State::Failed,
        "shutoff" | "stopped" | "paused" | "suspended" | "shelved" | "shelved_offloaded" => State::Stopped,
        _ if is_soft_deleted(state, task) => State::Terminating,
        _ => State::Running,
    }
}

/// Nova keeps such a server, which can be restored, until it begins to reclaim it.
pub fn is_soft_deleted(state: &str, task: &str) -> bool {
    matches!(state.to_lowercase().as_str(), "soft_deleted" | "soft-delete") && task != "deleting"
}

/// Each version and client lays addresses out in its own way, and none puts another IP address among them.
pub fn addresses(value: &Value) -> Vec<String> {
    let text = value.to_string();
    let words = text.split(|c: char| !(c.is_ascii_alphanumeric() || matches!(c, '.' | ':' | '/' | '-' | '_')));
    let mut addresses: Vec<IpAddr> = words.filter_map(|word| word.parse().ok()).collect();
    addresses.sort_unstable();
    addresses.dedup();
    addresses.iter().map(IpAddr::to_string).collect()
}

/// A listing names no port, and a notification has no floating address.
pub fn attachments(server: &Value) -> Vec<Attachment> {
    let objects = |field| server.list(field).iter().map(|object| object.get("nova_object.data").unwrap_or(object));
    let volumes = ["os-extended-volumes:volumes_attached", "volumes_attached", "attached_volumes", "block_devices"];
    let disks = volumes.into_iter().flat_map(objects).map(|volume| {
        attachment(
            Kind::Disk,
            volume.first_text(&["volume_id", "id"]),
            volume.scalar("device_name"),
            volume.at("delete_on_termination"),
        )
    });
    let ports = objects("ip_addresses")
        .map(|port| attachment(Kind::Interface, port.text("port_uuid"), port.scalar("device_name"), &Value::Null));
    let networks = server.at("addresses").as_object().into_iter().flat_map(|networks| networks.values());
    let floating =
        networks.flat_map(|addresses| addresses.list("")).filter(|address| address["OS-EXT-IPS:type"] == "floating");
    let floating =
        floating.map(|address| attachment(Kind::Address, address.text("addr"), String::new(), &Value::from(false)));
    in_order(disks.chain(ports).chain(floating))
}

/// Whether a page of any OpenStack API promises another.
pub fn has_next(links: &[Value]) -> bool {
    links.iter().any(|link| link["rel"] == "next")
}
