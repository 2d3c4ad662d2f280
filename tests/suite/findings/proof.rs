//! An orphan is confirmed only if it passes all five checks. Each fleet here differs from a true leak in one way.

use serde_json::json;

use super::Worker;
use crate::harness::{Json, Ledger, NOTHING, at};
use crate::sources::aws::{self, Instance};
use crate::sources::kubernetes::{self, deleting, list, node_claim};

/// Has `i-1` at work, and `i-2` with Karpenter's tags and no NodeClaim.
fn with_unheld_vm() -> (Ledger, Worker, Worker) {
    let (held, unheld) = (Worker::new(1, "07:00"), Worker::new(2, "07:30"));
    let ledger = Ledger::new();
    ledger.trail(&[held.vm.launch()]);
    ledger.list_vms("08:00", &[&held.vm, &unheld.vm]);
    (ledger, held, unheld)
}

#[test]
fn a_true_leak_passes_every_check_and_show_prints_them() {
    let (ledger, held, _) = with_unheld_vm();
    ledger.list_cluster("08:00", &[&held.claim, &held.node]);
    let finding = &ledger.json("leaks")["items"][0];
    assert_eq!(finding["confidence"], "confirmed");
    assert_eq!(finding["checks"].column("name"), ["listed", "same-owner", "accounted-for", "idle", "own-tags"]);
    insta::assert_snapshot!(ledger.text(&format!("show {} --at {}", finding["id"].text(), at("08:01"))));
}

#[test]
fn a_listing_that_only_its_file_dates_confirms_nothing() {
    let (ledger, held, unheld) = with_unheld_vm();
    ledger.import(list(&[&held.claim, &held.node]), "--complete --cluster prod");
    assert_eq!(ledger.failed_checks("orphan")[0], "listed");

    let ledger = held.ledger();
    ledger.trail(&[unheld.vm.launch()]);
    ledger.list_cluster("08:00", &[&held.claim, &held.node]);
    ledger.import(aws::describe(&[&held.vm, &unheld.vm]), "--complete");
    assert_eq!(ledger.failed_checks("orphan"), ["listed"]);
}

#[test]
fn a_read_that_holds_none_of_the_clusters_vms_may_be_of_another() {
    let (ledger, held, unheld) = with_unheld_vm();
    ledger.list_cluster("07:40", &[&held.claim, &held.node, &unheld.claim, &unheld.node]);
    for clock in ["08:00", "08:30"] {
        ledger.list_vms(clock, &[&held.vm, &unheld.vm]);
        ledger.list_cluster(clock, &[]);
    }
    assert_eq!(ledger.failed_checks("orphan"), ["same-owner"; 2]);
}

#[test]
fn a_claim_whose_id_is_spelt_in_an_unknown_way_holds_the_vm_that_it_ends_in_and_may_mean_one_of_its_address() {
    let (ledger, held, unheld) = with_unheld_vm();
    ledger
        .list_cluster("08:00", &[&held.claim, &held.node, &node_claim("claim-2", at("07:30"), "outpost://rack-7/i-2")]);
    assert_eq!(ledger.vm("i-2")["standing"], "claimed");

    let (ledger, address) = (Ledger::new(), json!({"status": {"addresses": [{"address": "10.0.0.2"}]}}));
    ledger.list_vms("08:00", &[&held.vm, &Instance { address: "10.0.0.2".into(), ..unheld.vm }]);
    ledger.list_cluster(
        "08:00",
        &[&held.claim, &held.node, &kubernetes::node("node-2", at("07:32"), "outpost://7").with(address)],
    );
    assert_eq!(ledger.failed_checks("orphan"), ["accounted-for"]);
}

#[test]
fn a_ready_node_saves_its_vm_unless_its_claim_was_seen_being_deleted() {
    let (ledger, held, unheld) = with_unheld_vm();
    ledger.list_cluster("08:00", &[&held.claim, &held.node, &unheld.node]);
    assert_eq!(ledger.failed_checks("orphan"), ["idle"]);
    ledger.list_cluster("07:35", &[&held.claim, &held.node, &unheld.node, &deleting(&unheld.claim, at("07:34"))]);
    ledger.list_cluster("07:40", &[&held.claim, &held.node, &unheld.node]);
    assert_eq!(ledger.findings(), ["confirmed orphan (released): i-2"]);
}

#[test]
fn a_vm_that_is_unlike_its_owners_others_may_be_a_copy() {
    let launched_by = |identity, agent| json!({"userIdentity": {"arn": identity}, "userAgent": agent});
    for (launch, failed_checks) in [
        (launched_by(aws::CALLER, "aws-sdk-go/1.55"), &[][..]),
        (launched_by("arn:aws:iam::011122223333:user/other", "aws-sdk-go/1.55"), &["own-tags"]),
        (launched_by(aws::CALLER, "aws-cli/2.17"), &["own-tags"]),
    ] {
        let (ledger, held, unheld) = with_unheld_vm();
        ledger.trail(&[unheld.vm.launch().with(launch.clone())]);
        ledger.list_cluster("08:00", &[&held.claim, &held.node]);
        assert_eq!(ledger.failed_checks("orphan"), failed_checks, "{launch}");
    }
}

#[test]
fn a_twin_is_a_duplicate_only_if_it_was_launched_within_an_hour() {
    let held = Instance::of_machine("i-1", at("06:00"), "prod-worker-x7k2p");
    let objects = [
        kubernetes::machine("prod-worker-x7k2p", at("06:00"), &held.provider_id()),
        kubernetes::node("node-1", at("06:02"), &held.provider_id()),
    ];
    for (launched, confidence) in [("06:50", "confirmed"), ("07:10", "suspected")] {
        let ledger = Ledger::new();
        ledger.list_vms("08:00", &[&held, &Instance::of_machine("i-2", at(launched), "prod-worker-x7k2p")]);
        ledger.list_cluster("08:00", &objects.each_ref());
        assert_eq!(ledger.findings(), [format!("{confidence} orphan (duplicate): i-2")]);
    }
}

#[test]
fn tags_alone_never_say_who_launched_a_vm() {
    let (ledger, held, _) = with_unheld_vm();
    ledger.list_cluster("08:00", &[&held.claim, &held.node]);
    let report = ledger.text(&format!("replay --from {} --to {} --report -", at("07:15"), at("08:30")));
    assert!(report.contains("Someone whom no record names, with the tags of Karpenter"), "{report}");
    assert!(ledger.text("show i-2").contains("Controller Karpenter (inferred)"));
    for text in [report, ledger.text("leaks"), ledger.text("show i-2")] {
        assert!(!text.to_lowercase().contains("launched by karpenter"), "{text}");
    }
}

#[test]
fn the_deletion_of_an_eks_cluster_ends_no_namesake_that_eks_did_not_run() {
    let worker = Worker::new(1, "07:00");
    let ledger = worker.ledger();
    ledger.trail(&[aws::cluster_deletion("prod", at("08:00"))]);
    ledger.list_vms("10:00", &[&worker.vm]);
    assert_eq!(ledger.findings(), NOTHING);
}

#[test]
fn the_reads_of_a_switched_context_prove_nothing_even_once_it_is_switched_back() {
    let (held, brief) = (Worker::new(1, "07:00"), Worker::new(2, "07:35"));
    let ledger = held.ledger();
    ledger.list_vms("08:00", &[&held.vm, &brief.vm]);
    ledger.list_cluster("08:00", &[]);
    ledger.list_cluster("08:04", &[]);
    let first_page = list(&[&held.claim, &held.node]).with(json!({"metadata": {"continue": "more"}}));
    ledger.import(first_page, &format!("--cluster prod --observed-at {}", at("08:06")));
    assert_eq!(ledger.findings(), ["suspected orphan (never-claimed): i-2"]);
    ledger.list_cluster("08:08", &[&held.claim, &held.node]);
    assert_eq!(ledger.failed_checks("orphan"), ["listed"]);
}
