use serde_json::json;

use super::Worker;
use crate::harness::{Json, NOTHING, at};
use crate::sources::aws::{self, Instance};
use crate::sources::kubernetes::node;

#[test]
fn opens_when_a_held_vm_has_no_node_and_closes_when_it_joins() {
    let (worker, slow) = (Worker::new(1, "07:00"), Worker::new(2, "08:00"));
    let ledger = worker.ledger();
    ledger.list_vms("08:10", &[&worker.vm, &slow.vm]);
    ledger.list_cluster("08:19", &[&worker.claim, &worker.node, &slow.claim]);
    assert_eq!(ledger.findings(), NOTHING);

    ledger.list_cluster("08:21", &[&worker.claim, &worker.node, &slow.claim]);
    assert_eq!(ledger.findings(), ["confirmed never-joined: i-2"]);

    let joined = node("node-2", at("08:25"), &slow.vm.provider_id());
    ledger.list_cluster("08:30", &[&worker.claim, &worker.node, &slow.claim, &joined]);
    assert_eq!(ledger.findings(), NOTHING);
}

#[test]
fn a_scaling_groups_vm_should_join_unless_it_is_stopped_warm_or_there_without_an_id() {
    let member = |id| {
        Instance::new(id, at("08:00"))
            .tag("aws:autoscaling:groupName", "web")
            .tag("kubernetes.io/cluster/prod", "owned")
    };
    let nameless = Instance { address: "10.0.0.5".into(), ..member("i-5") };
    let worker = Worker::new(1, "07:00");
    let ledger = worker.ledger();
    let warmed = json!({"EC2InstanceId": "i-4", "AutoScalingGroupName": "web", "Destination": "WarmPool"});
    ledger.import(aws::event_bridge("EC2 Instance Launch Successful", at("08:01"), warmed), "");
    ledger.list_vms("08:59", &[&worker.vm, &member("i-2"), &member("i-3").now("stopped"), &member("i-4"), &nameless]);

    let by_address = node("node-5", at("08:02"), "").with(json!({"status": {"addresses": [{"address": "10.0.0.5"}]}}));
    ledger.list_cluster("09:00", &[&worker.claim, &worker.node, &by_address]);
    assert_eq!(ledger.findings(), ["suspected never-joined: i-2"]);
    ledger.import(aws::put_in_service("i-2", at("08:01")), "");
    assert_eq!(ledger.findings(), ["confirmed never-joined: i-2"]);
}

#[test]
fn a_scaling_groups_vm_may_have_joined_and_left_since_it_was_listed() {
    let worker = Worker::new(1, "07:00");
    let member =
        Instance::new("i-2", at("08:00")).tag("aws:autoscaling:groupName", "web").tag("eks:cluster-name", "prod");
    let ledger = worker.ledger();
    ledger.import(aws::put_in_service("i-2", at("08:01")), "");
    ledger.list_vms("08:05", &[&worker.vm, &member]);
    ledger.list_cluster("09:00", &[&worker.claim, &worker.node]);
    assert_eq!(ledger.findings(), ["suspected never-joined: i-2"]);
    ledger.list_vms("09:01", &[&worker.vm, &member]);
    assert_eq!(ledger.findings(), ["confirmed never-joined: i-2"]);
}

#[test]
fn a_polled_vm_must_be_seen_after_the_listing_of_nodes_by_any_clock() {
    let worker = Worker::new(1, "07:00");
    let member =
        Instance::new("i-2", at("08:00")).tag("aws:autoscaling:groupName", "web").tag("eks:cluster-name", "prod");
    let ledger = worker.ledger();
    ledger.import(aws::put_in_service("i-2", at("08:01")), "");
    ledger.list_cluster("09:00", &[&worker.claim, &worker.node]);
    for (clock, confidence) in [("08:55", "suspected"), ("09:01", "suspected"), ("09:06", "confirmed")] {
        ledger.list_vms(clock, &[&worker.vm, &member]);
        assert_eq!(ledger.findings(), [format!("{confidence} never-joined: i-2")], "{clock}");
    }
}

#[test]
fn a_node_on_no_known_vm_raises_doubt_unless_it_has_another_address() {
    let (worker, slow) = (Worker::new(1, "07:00"), Worker::new(2, "08:00"));
    for (addresses, confidence) in [(json!([]), "suspected"), (json!([{"address": "10.0.0.9"}]), "confirmed")] {
        let stranger = node("stranger", at("08:05"), "").with(json!({"status": {"addresses": addresses}}));
        let ledger = worker.ledger();
        ledger.list_vms("08:20", &[&worker.vm, &Instance { address: "10.0.0.2".into(), ..slow.vm.clone() }]);
        ledger.list_cluster("08:21", &[&worker.claim, &worker.node, &slow.claim, &stranger]);
        assert_eq!(ledger.findings(), [format!("{confidence} never-joined: i-2")]);
    }
}

#[test]
fn bare_metal_has_an_hour_to_boot() {
    let (worker, metal) = (Worker::new(1, "07:00"), Worker::new(2, "08:00"));
    let ledger = worker.ledger();
    let launch = metal.vm.launch().to_string().replace("m5.large", "m5.metal");
    ledger.import(launch, "");
    for (clock, expected) in [("08:55", &[][..]), ("09:05", &["confirmed never-joined: i-2"])] {
        let listing = aws::describe(&[&worker.vm, &metal.vm]).to_string().replace("m5.large", "m5.metal");
        ledger.list(clock, listing);
        ledger.list_cluster(clock, &[&worker.claim, &worker.node, &metal.claim]);
        assert_eq!(ledger.findings(), expected, "{clock}");
    }
}
