//! Cluster API tags no VM on a hypervisor, so two clusters of one name can stand side by side there.

use serde_json::{Value, json};

use crate::harness::{Json, Ledger, at};
use crate::sources::kubernetes::{cluster_api_machine, list, node, not_ready, of_cluster_api};
use crate::sources::proxmox;

fn uuid(vmid: u32) -> String {
    format!("4b1e7c52-9d03-4a6f-8e21-{vmid:012}")
}

fn machine(vmid: u32) -> Value {
    cluster_api_machine(&format!("web-{vmid}"), at("07:00"), &format!("proxmox://{}", uuid(vmid)))
        .with(json!({"status": {"nodeRef": {"name": format!("web-{vmid}")}}}))
}

fn worker(vmid: u32) -> Value {
    let name = format!("web-{vmid}");
    of_cluster_api(&node(&name, at("07:00"), &format!("proxmox://{}", uuid(vmid))), "prod", &name)
}

/// The `manager` is a management cluster, or `prod` itself.
fn read(ledger: &Ledger, clock: &str, manager: &str, machines: &[&Value], nodes: &[&Value]) {
    ledger.list(
        clock,
        json!([101, 102].map(|vmid| proxmox::running(&vmid.to_string(), &format!("web-{vmid}"), &uuid(vmid)))),
    );
    for (cluster, objects) in [(manager, machines), ("prod", nodes)] {
        ledger.import(list(objects), &format!("--cluster {cluster} --complete --observed-at {}", at(clock)));
    }
}

#[test]
fn a_lost_node_is_confirmed_only_where_a_namesakes_nodes_cannot_have_been_read() {
    for (manager, confidence) in [("hub", "suspected"), ("prod", "confirmed")] {
        let ledger = Ledger::new();
        for (clock, vmid) in [("08:00", 101), ("08:30", 102), ("09:00", 102)] {
            read(&ledger, clock, manager, &[&machine(101)], &[&worker(vmid)]);
        }
        assert_eq!(ledger.json("leaks --kind lost-node").column("confidence"), [confidence], "{manager}");
    }
}

#[test]
fn an_orphan_that_only_its_node_tells_of_may_be_a_namesakes() {
    for (manager, failed) in [("hub", &["same-owner", "own-tags"][..]), ("prod", &["own-tags"])] {
        let ledger = Ledger::new();
        for clock in ["08:00", "08:30", "09:00"] {
            read(&ledger, clock, manager, &[&machine(101)], &[&worker(101), &not_ready(&worker(102))]);
        }
        assert_eq!(ledger.failed_checks("orphan"), failed, "{manager}");
    }
}
