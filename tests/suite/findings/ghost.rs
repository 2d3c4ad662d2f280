use super::Worker;
use crate::harness::{Json, NOTHING, at};
use crate::sources::kubernetes::{node, not_ready, tainted};

#[test]
fn opens_when_claims_outlast_their_vm_and_closes_when_they_go() {
    let worker = Worker::new(1, "07:00");
    let ledger = worker.ledger();
    ledger.trail(&[worker.vm.termination(at("08:00"))]);
    let silent = tainted(&not_ready(&worker.node), "node.kubernetes.io/unreachable");
    ledger.list_cluster("08:09", &[&worker.claim, &silent]);
    assert_eq!(ledger.findings(), NOTHING);

    // It outranks the taint, which has the same cause.
    ledger.list_cluster("08:40", &[&worker.claim, &silent]);
    assert_eq!(ledger.findings(), ["confirmed ghost: i-1"]);
    assert_eq!(ledger.json("leaks")["items"][0]["claims"].column("name").len(), 2);

    ledger.list_cluster("08:50", &[&silent]);
    assert_eq!(ledger.json("leaks")["items"][0]["claims"].column("name"), ["node-1"]);
    ledger.list_cluster("09:00", &[]);
    assert_eq!(ledger.findings(), NOTHING);
}

#[test]
fn a_vm_that_a_complete_listing_lacks_has_ended_unless_its_node_is_ready_later() {
    let worker = Worker::new(1, "07:00");
    let ledger = worker.ledger();
    ledger.list_vms("08:00", &[]);
    ledger.list_cluster("08:05", &[&worker.claim, &not_ready(&worker.node)]);
    assert_eq!(ledger.findings(), ["confirmed ghost: i-1"]);

    ledger.list_cluster("08:10", &[&worker.claim, &worker.node]);
    assert_eq!(ledger.findings_with("--all"), NOTHING);
    assert_eq!(ledger.vm("i-1")["alive"], true);
}

#[test]
fn claims_that_were_read_only_before_the_end_are_no_ghosts() {
    let worker = Worker::new(1, "07:00");
    let ledger = worker.ledger();
    ledger.list_vms("12:00", &[]);
    assert_eq!(ledger.vm("i-1")["alive"], false);
    assert_eq!(ledger.findings(), NOTHING);
}

#[test]
fn a_stopped_vm_and_a_fargate_node_are_no_ghosts() {
    let worker = Worker::new(1, "07:00");
    let ledger = worker.ledger();
    let fargate = node("fargate-1", at("07:00"), "aws:///us-west-2a/ac4d/fargate-ip-10-0-0-1.compute.internal");
    ledger.list_vms("08:00", &[&worker.vm.now("stopped")]);
    ledger.list_cluster("09:00", &[&worker.claim, &not_ready(&worker.node), &not_ready(&fargate)]);
    assert_eq!(ledger.findings(), NOTHING);
}
