//! `stuck-provisioning`, `stuck-taint` and `stuck-deleting`.

use serde_json::json;

use super::Worker;
use crate::harness::{Json, Ledger, NOTHING, at};
use crate::sources::aws::Instance;
use crate::sources::kubernetes::{deleting, machine, node, node_claim, tainted, waiting_pod};

const UNINITIALIZED: &str = "node.cloudprovider.kubernetes.io/uninitialized";

#[test]
fn provisioning_opens_with_the_orchestrators_error_and_closes_when_a_vm_comes() {
    let unmet = json!({"type": "Launched", "status": "False", "message": "insufficient capacity"});
    let waiting = node_claim("gpu-1", at("08:00"), "").with(json!({"status": {"conditions": [unmet]}}));
    let ledger = Ledger::new();
    ledger.list_cluster("08:19", &[&waiting]);
    assert_eq!(ledger.findings(), NOTHING);

    ledger.list_cluster("08:21", &[&waiting]);
    assert_eq!(ledger.findings(), ["confirmed stuck-provisioning: gpu-1"]);
    assert!(ledger.text("leaks").contains("It says: insufficient capacity"));

    ledger.list_cluster("08:30", &[&node_claim("gpu-1", at("08:00"), "aws:///us-west-2a/i-1")]);
    assert_eq!(ledger.findings(), NOTHING);
}

#[test]
fn provisioning_is_not_stuck_once_a_vm_has_the_claims_name() {
    let ledger = Ledger::new();
    ledger.list_vms("08:20", &[&Instance::of_machine("i-1", at("08:15"), "prod-worker-x7k2p")]);
    ledger.list_cluster("08:21", &[&machine("prod-worker-x7k2p", at("08:00"), "")]);
    assert_eq!(ledger.findings(), NOTHING);
}

#[test]
fn a_taint_opens_with_its_cause_and_its_pods_and_closes_when_it_clears() {
    let new = node("node-1", at("08:00"), "");
    let pod = waiting_pod("coredns-1", at("08:01"), UNINITIALIZED);
    let ledger = Ledger::new();
    ledger.list_cluster("08:14", &[&tainted(&new, UNINITIALIZED), &pod]);
    assert_eq!(ledger.findings(), NOTHING);

    ledger.list_cluster("08:16", &[&tainted(&new, UNINITIALIZED), &pod]);
    assert_eq!(ledger.findings(), ["confirmed stuck-taint: node-1"]);
    let table = ledger.text("leaks");
    for words in ["cloud controller manager", "1 Pod waits for it: kube-system/coredns-1", "Removing the taint by hand"]
    {
        assert!(table.contains(words), "{table}");
    }

    ledger.list_cluster("08:30", &[&new]);
    assert_eq!(ledger.findings(), NOTHING);
}

#[test]
fn a_taint_that_is_meant_or_whose_vm_is_stopped_is_not_stuck() {
    let worker = Worker::new(1, "07:00");
    for (key, state) in [
        ("dedicated", "running"),
        ("node-role.kubernetes.io/control-plane", "running"),
        ("node.kubernetes.io/unschedulable", "running"),
        ("node.kubernetes.io/unreachable", "stopped"),
    ] {
        let ledger = worker.ledger();
        for clock in ["08:00", "10:00"] {
            ledger.list_vms(clock, &[&worker.vm.now(state)]);
            ledger.list_cluster(clock, &[&worker.claim, &tainted(&worker.node, key)]);
        }
        assert_eq!(ledger.findings(), NOTHING, "{key}");
    }
}

#[test]
fn a_silent_node_is_only_suspected_until_its_vm_is_seen_running() {
    let worker = Worker::new(1, "07:00");
    let ledger = worker.ledger();
    for clock in ["08:00", "08:20"] {
        ledger.list_cluster(clock, &[&worker.claim, &tainted(&worker.node, "node.kubernetes.io/unreachable")]);
    }
    assert_eq!(ledger.findings(), ["suspected stuck-taint: i-1"]);
    ledger.list_vms("08:21", &[&worker.vm]);
    assert_eq!(ledger.findings(), ["confirmed stuck-taint: i-1"]);
}

#[test]
fn a_vm_that_was_started_after_its_node_was_read_does_not_confirm_its_silence() {
    let worker = Worker::new(1, "07:00");
    let ledger = worker.ledger();
    for clock in ["08:00", "08:20"] {
        ledger.list_cluster(clock, &[&worker.claim, &tainted(&worker.node, "node.kubernetes.io/unreachable")]);
    }
    ledger.trail(&[worker.vm.state_change("StartInstances", at("08:21"), "pending")]);
    assert_eq!(ledger.findings(), ["suspected stuck-taint: i-1"]);
    ledger.list_vms("08:30", &[&worker.vm]);
    assert_eq!(ledger.findings(), ["suspected stuck-taint: i-1"]);
}

#[test]
fn a_taint_that_its_owner_calls_a_start_up_taint_can_stick() {
    let worker = Worker::new(1, "07:00");
    let claim = worker.claim.clone().with(json!({"spec": {"startupTaints": [{"key": "example.com/setup"}]}}));
    let ledger = Ledger::new();
    ledger.list_cluster("08:00", &[&claim, &tainted(&worker.node, "example.com/setup")]);
    assert_eq!(ledger.findings(), ["confirmed stuck-taint: i-1"]);
}

#[test]
fn a_deletion_opens_after_an_hour_and_closes_when_the_vm_ends() {
    let worker = Worker::new(1, "07:00");
    let ledger = worker.ledger();
    let draining = deleting(&worker.claim, at("08:00"));
    ledger.list_cluster("08:59", &[&draining, &worker.node]);
    assert_eq!(ledger.findings(), NOTHING);

    ledger.list_cluster("09:01", &[&draining, &worker.node]);
    assert_eq!(ledger.findings(), ["confirmed stuck-deleting: i-1"]);

    ledger.trail(&[worker.vm.termination(at("09:10"))]);
    assert_eq!(ledger.findings(), NOTHING);
}

#[test]
fn a_termination_is_stuck_only_if_the_provider_still_shows_it_under_way() {
    let worker = Worker::new(1, "07:00");
    let ledger = worker.ledger();
    ledger.trail(&[worker.vm.termination(at("08:00"))]);
    assert_eq!(ledger.findings(), NOTHING);

    ledger.list_vms("09:01", &[&worker.vm.now("shutting-down")]);
    assert_eq!(ledger.findings(), ["confirmed stuck-deleting: i-1"]);

    ledger.list_vms("09:30", &[&worker.vm.now("terminated")]);
    assert_eq!(ledger.findings(), NOTHING);
}
