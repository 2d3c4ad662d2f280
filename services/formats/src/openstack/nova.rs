//! What Nova's API, its notifications and the `openstack` command have in common.

use std::net::IpAddr;

use proto::State;
use serde_json::Value;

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

/// Whether a page of any OpenStack API promises another.
pub fn has_next(links: &[Value]) -> bool {
    links.iter().any(|link| link["rel"] == "next")
}
