use serde_json::json;

use super::Worker;
use crate::harness::{Json, Ledger, NOTHING, at};
use crate::sources::aws::Instance;
use crate::sources::kubernetes::{self, cluster_api_machine, machine, node};

/// A ledger with a healthy worker, and beside it a VM that no claim holds, both listed at 08:20.
fn with_stray(stray: &Instance) -> (Ledger, Worker) {
    let worker = Worker::new(1, "07:00");
    let ledger = worker.ledger();
    ledger.list_vms("08:20", &[&worker.vm, stray]);
    (ledger, worker)
}

fn stray() -> Instance {
    Instance::of_karpenter("i-2", at("08:00"))
}

#[test]
fn opens_at_the_first_read_after_its_grace_and_closes_when_the_vm_ends() {
    let (ledger, worker) = with_stray(&stray());
    ledger.list_cluster("08:14", &[&worker.claim, &worker.node]);
    assert_eq!(ledger.findings(), NOTHING);
    assert_eq!(ledger.vm("i-2")["standing"], "pending");

    ledger.list_cluster("08:21", &[&worker.claim, &worker.node]);
    assert_eq!(ledger.findings(), ["confirmed orphan (never-claimed): i-2"]);
    assert_eq!(ledger.vm("i-2")["standing"], "orphaned");

    ledger.trail(&[stray().termination(at("09:00"))]);
    assert_eq!(ledger.findings(), NOTHING);
    let closed = &ledger.json("leaks --all")["items"][0];
    let times = ["since", "opened_at", "closed_at"].map(|field| &closed[field]);
    assert_eq!(json!(times), json!([at("08:00"), at("08:21"), at("09:00")]));
}

#[test]
fn is_only_suspected_until_the_provider_shows_the_vm_after_the_grace() {
    let worker = Worker::new(1, "07:00");
    let ledger = worker.ledger();
    ledger.trail(&[stray().launch()]);
    ledger.list_cluster("08:21", &[&worker.claim, &worker.node]);
    assert_eq!(ledger.findings(), ["suspected orphan (never-claimed): i-2"]);
    assert!(ledger.text("leaks").contains("Do not delete it yet"));

    ledger.list_vms("08:30", &[&worker.vm, &stray()]);
    assert_eq!(ledger.findings(), ["confirmed orphan (never-claimed): i-2"]);
}

#[test]
fn a_read_that_is_not_declared_complete_only_raises_suspicion() {
    let (ledger, worker) = with_stray(&stray());
    let list = kubernetes::list(&[&worker.claim, &worker.node]);
    ledger.import(list, &format!("--cluster prod --observed-at {}", at("08:21")));
    assert_eq!(ledger.findings(), ["suspected orphan (never-claimed): i-2"]);
}

#[test]
fn a_read_that_is_cut_short_raises_nothing() {
    let (ledger, worker) = with_stray(&stray());
    let page = kubernetes::list(&[&worker.claim, &worker.node]).with(json!({"metadata": {"continue": "more"}}));
    ledger.import(page, &format!("--complete --cluster prod --observed-at {}", at("08:21")));
    assert_eq!(ledger.findings(), NOTHING);
}

#[test]
fn a_released_vm_has_its_grace_anew_and_is_only_suspected_while_its_node_is_ready() {
    let (worker, other) = (Worker::new(1, "07:00"), Worker::new(2, "07:00"));
    let ledger = Ledger::new();
    ledger.list_cluster("07:30", &[&worker.claim, &worker.node, &other.claim, &other.node]);
    for clock in ["08:00", "08:10", "08:20"] {
        assert_eq!(ledger.findings(), NOTHING);
        ledger.list_vms(clock, &[&worker.vm, &other.vm]);
        ledger.list_cluster(clock, &[&worker.claim, &worker.node, &other.node]);
    }
    assert_eq!(ledger.findings(), ["suspected orphan (released): i-2"]);
    ledger.list_cluster("08:25", &[&worker.claim, &worker.node, &kubernetes::not_ready(&other.node)]);
    assert_eq!(ledger.findings_with("--kind orphan"), ["confirmed orphan (released): i-2"]);
    assert!(ledger.text("leaks").contains("It runs Node node-2: drain that"));
}

#[test]
fn a_machine_without_an_id_holds_the_newest_vm_of_its_name() {
    let name = "prod-worker-x7k2p";
    let [older, newer] =
        [("i-1", "08:00"), ("i-2", "08:01")].map(|(id, clock)| Instance::of_machine(id, at(clock), name));
    let ledger = Ledger::new();
    ledger.list_vms("08:16", &[&older, &newer]);
    ledger.list_cluster("08:17", &[&machine(name, at("08:00"), "")]);
    assert_eq!(ledger.findings(), ["suspected orphan (duplicate): i-1"]);

    let joined = node("node-2", at("08:18"), &newer.provider_id());
    ledger.list_cluster("08:19", &[&machine(name, at("08:00"), &newer.provider_id()), &joined]);
    assert_eq!(ledger.findings(), ["confirmed orphan (duplicate): i-1"]);
}

#[test]
fn vms_that_no_read_owner_should_hold_are_no_orphans() {
    let bare = Instance::new("i-2", at("08:00"));
    let cluster_api = "sigs.k8s.io/cluster-api-provider-aws/cluster/prod";
    for (why, vm, standing) in [
        ("it has no owner", bare.clone(), "unowned"),
        ("it only has the cluster's tag", bare.clone().tag("kubernetes.io/cluster/prod", "owned"), "unowned"),
        ("its scaling group holds it", bare.clone().tag("aws:autoscaling:groupName", "web"), "claimed"),
        ("its Machines are in another cluster", bare.clone().tag(cluster_api, "owned"), "uncovered"),
        (
            "its cluster is not read",
            bare.clone().tag("kubernetes.io/cluster/test", "owned").tag("karpenter.sh/nodepool", "default"),
            "uncovered",
        ),
    ] {
        let (ledger, worker) = with_stray(&vm);
        ledger.list_cluster("09:00", &[&worker.claim, &worker.node]);
        assert_eq!(ledger.findings(), NOTHING, "{why}");
        assert_eq!(ledger.vm("i-2")["standing"], standing, "{why}");
    }
}

#[test]
fn cluster_api_leaves_orphans_but_its_bastion_is_none() {
    let vm =
        |id: &str| Instance::new(id, at("07:00")).tag("sigs.k8s.io/cluster-api-provider-aws/cluster/prod", "owned");
    let bastion = vm("i-3").tag("sigs.k8s.io/cluster-api-provider-aws/role", "bastion");
    let ledger = Ledger::new();
    let [held, lost] =
        [1, 2].map(|number| vm(&format!("i-{number}")).tag("MachineName", &format!("default/prod-md-{number}")));
    ledger.list_vms("08:00", &[&held, &lost, &bastion]);
    ledger.list_cluster("08:00", &[&kubernetes::node("node-1", at("07:02"), &held.provider_id())]);
    let machines = kubernetes::list(&[&cluster_api_machine("prod-md-1", at("07:00"), &vm("i-1").provider_id())]);
    ledger.import(machines, &format!("--complete --cluster management --observed-at {}", at("08:01")));
    assert_eq!(ledger.findings(), ["confirmed orphan (never-claimed): i-2"]);
    assert_eq!(ledger.vm("i-3")["standing"], "uncovered");
}

#[test]
fn a_vm_in_another_network_may_be_a_namesakes() {
    let (ledger, worker) = with_stray(&Instance { network: "vpc-2", ..stray() });
    ledger.list_cluster("08:21", &[&worker.claim, &worker.node]);
    assert_eq!(ledger.findings(), ["suspected orphan (never-claimed): i-2"]);
}

#[test]
fn an_owner_rule_expires_a_vm_unless_a_tag_keeps_it() {
    let ledger = Ledger::configured(
        r#"[[owner]]
           name = "packer"
           match = [{ tags = { launcher = "pack*" } }]
           max_age = "4h"
           keep_tag = "keep-until""#,
    );
    let builder = |id| Instance::new(id, at("01:00")).tag("launcher", "packer");
    let [kept, vague] =
        [("i-2", "2026-02-10"), ("i-3", "friday")].map(|(id, date)| builder(id).tag("keep-until", date));
    ledger.list_vms("04:59", &[&builder("i-1"), &kept, &vague]);
    assert_eq!(ledger.findings(), NOTHING);
    ledger.list_vms("05:01", &[&builder("i-1"), &kept, &vague]);
    assert_eq!(ledger.findings(), ["confirmed orphan (expired): i-1", "suspected orphan (expired): i-3"]);
}

#[test]
fn a_new_grace_period_applies_to_the_past() {
    let (ledger, worker) = with_stray(&stray().tag("team", "ml"));
    ledger.list_cluster("08:21", &[&worker.claim, &worker.node]);
    assert_eq!(ledger.findings().len(), 1);
    ledger.write("vmledger.toml", "[[grace.override]]\nselector = 'team=ml'\norphan = '1h'");
    assert_eq!(ledger.findings(), NOTHING);
    ledger.write("vmledger.toml", "[[grace.override]]\nselector = 'team=web'\norphan = '1h'");
    assert_eq!(ledger.findings().len(), 1);
}

#[test]
fn a_vm_that_was_last_listed_well_before_the_read_may_have_ended_with_its_claim() {
    let (ledger, worker) = with_stray(&stray());
    ledger.list_cluster("08:30", &[&worker.claim, &worker.node]);
    assert_eq!(ledger.findings(), ["suspected orphan (never-claimed): i-2"]);
    ledger.list_vms("08:31", &[&worker.vm, &stray()]);
    assert_eq!(ledger.findings(), ["confirmed orphan (never-claimed): i-2"]);
}

#[test]
fn two_files_from_one_sitting_are_enough() {
    let (worker, ledger) = (Worker::new(1, "07:00"), Ledger::new());
    ledger.list_vms("08:20", &[&worker.vm, &stray()]);
    ledger.list_cluster("08:30", &[&worker.claim, &worker.node]);
    assert_eq!(ledger.findings(), ["confirmed orphan (never-claimed): i-2"]);
}

#[test]
fn a_new_node_with_the_address_of_a_namesakes_vm_does_not_bring_its_cluster_into_that_network() {
    let elsewhere = |id| Instance { network: "vpc-2", ..Instance::of_karpenter(id, at("07:00")) };
    let (worker, lookalike) = (Worker::new(1, "07:00"), Instance { address: "10.0.0.5".into(), ..elsewhere("i-2") });
    let new = node("new", at("08:20"), "").with(json!({"status": {"addresses": [{"address": "10.0.0.5"}]}}));
    let ledger = worker.ledger();
    ledger.list_vms("08:20", &[&worker.vm, &lookalike, &elsewhere("i-3")]);
    ledger.list_cluster("08:21", &[&worker.claim, &worker.node, &new]);
    assert_eq!(ledger.json("leaks").column("confidence"), ["suspected"; 2]);
}

#[test]
fn a_vm_whose_network_is_unknown_may_be_a_namesakes() {
    let worker = Worker::new(1, "07:00");
    let ledger = worker.ledger();
    ledger.trail(&[stray().fleet_launch(), stray().state_change("StopInstances", at("08:20"), "stopping")]);
    ledger.list_cluster("08:21", &[&worker.claim, &worker.node]);
    assert_eq!(ledger.findings(), ["suspected orphan (never-claimed): i-2"]);
}

#[test]
fn a_new_cluster_that_surely_holds_no_vm_yet_may_be_a_namesake() {
    let of_karpenter = Instance { address: "10.0.0.5".into(), ..stray() };
    let of_cluster_api =
        Instance::new("i-2", at("08:00")).tag("sigs.k8s.io/cluster-api-provider-aws/cluster/prod", "owned");
    let lookalike = node("new", at("08:20"), "").with(json!({"status": {"addresses": [{"address": "10.0.0.5"}]}}));
    for (vm, object) in [(of_karpenter, lookalike), (of_cluster_api, cluster_api_machine("new", at("08:20"), ""))] {
        let ledger = Ledger::new();
        ledger.list_vms("08:20", &[&vm]);
        ledger.list_cluster("08:21", &[&object]);
        assert_eq!(ledger.findings(), ["suspected orphan (never-claimed): i-2"]);
    }
}
