use serde_json::json;

use super::Worker;
use crate::harness::{Json, NOTHING, at};
use crate::sources::kubernetes::{self, cluster_api_machine, node_claim, object};

#[test]
fn opens_at_once_within_one_read_and_closes_when_one_claim_goes() {
    let worker = Worker::new(1, "07:00");
    let ledger = worker.ledger();
    let rival = node_claim("rival", at("08:00"), &worker.vm.provider_id());
    ledger.list_cluster("08:01", &[&worker.claim, &worker.node, &rival]);
    assert_eq!(ledger.findings(), ["confirmed double-claim: i-1"]);
    assert_eq!(ledger.json("leaks")["items"][0]["claims"].column("name"), ["claim-1", "rival"]);

    ledger.list_cluster("08:02", &[&worker.claim, &worker.node]);
    assert_eq!(ledger.findings(), NOTHING);
}

#[test]
fn separate_reads_may_have_caught_a_hand_over_so_they_wait() {
    let worker = Worker::new(1, "07:00");
    let ledger = worker.ledger();
    let rival = kubernetes::list(&[&node_claim("rival", at("08:00"), &worker.vm.provider_id())]);
    let read_both = |first, second| {
        ledger.import(&rival, &format!("--complete --cluster other --observed-at {}", at(first)));
        ledger.list_cluster(second, &[&worker.claim, &worker.node]);
    };
    read_both("08:01", "08:02");
    assert_eq!(ledger.findings(), NOTHING);
    read_both("08:06", "08:07");
    assert_eq!(ledger.findings(), ["confirmed double-claim: i-1"]);
}

#[test]
fn the_layers_of_one_chain_are_no_rivals() {
    let worker = Worker::new(1, "07:00");
    let ledger = crate::harness::Ledger::new();
    let machine = cluster_api_machine("prod-md-1", at("07:00"), &worker.vm.provider_id());
    let layer = object("infrastructure.cluster.x-k8s.io/v1beta2", "AWSMachine", "prod-aws-1", at("07:00"))
        .with(json!({"spec": {"providerID": worker.vm.provider_id()}}));
    ledger.list_vms("08:00", &[&worker.vm]);
    ledger.list_cluster("08:00", &[&machine, &layer, &worker.node]);
    assert_eq!(ledger.json("claims").column("vm"), ["aws:i-1"; 3]);
    assert_eq!(ledger.findings(), NOTHING);
}
