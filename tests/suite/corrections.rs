//! `retract` and `retire`.

use serde_json::json;

use crate::findings::Worker;
use crate::harness::{Json, Ledger, NOTHING, at};
use crate::sources::aws::{self, Instance};
use crate::sources::kubernetes;

fn retract(ledger: &Ledger, report: &serde_json::Value) {
    ledger.text(&format!("retract {}", report["batch"].text()));
}

#[test]
fn retract_undoes_a_wrong_complete_and_importing_again_undoes_that() {
    let [one, other] = ["i-1", "i-2"].map(|id| Instance::new(id, at("07:00")));
    let ledger = Ledger::new();
    let alive = || ledger.json("vms --alive").column("id").join(" ");
    ledger.list_vms("08:00", &[&one, &other]);
    let before = ledger.conclusions();

    let filtered = ledger.list_vms("09:00", &[&one]);
    assert_eq!(alive(), "aws:i-1");
    retract(&ledger, &filtered);
    assert_eq!(ledger.conclusions(), before);

    ledger.list_vms("09:00", &[&one]);
    assert_eq!(alive(), "aws:i-1");
    assert_eq!(ledger.json("verify")["ok"], true);
}

#[test]
fn retract_leaves_what_another_batch_also_carried() {
    let [shared, own] = ["i-1", "i-2"].map(|id| Instance::new(id, at("07:00")));
    let ledger = Ledger::new();
    let mistake = ledger.trail(&[shared.launch(), own.launch()]);
    let good = ledger.trail(&[shared.launch()]);
    assert_eq!([&good["events"], &good["duplicates"]], [0, 1]);

    retract(&ledger, &mistake);
    assert_eq!(ledger.json("vms").column("id"), ["aws:i-1"]);
    retract(&ledger, &good);
    assert_eq!(ledger.json("vms").column("id"), NOTHING);
    assert!(ledger.refusal("retract b-0").contains("no batch \"b-0\""));
}

#[test]
fn retire_makes_orphans_of_what_a_cluster_left_until_they_end() {
    let worker = Worker::new(1, "07:00");
    let ledger = worker.ledger();
    ledger.text(&format!("retire prod --at {}", at("08:00")));
    assert_eq!(ledger.json("claims").column("name"), NOTHING);
    ledger.list_vms("08:10", &[&worker.vm]);
    assert_eq!(ledger.findings(), NOTHING);

    ledger.list_vms("08:20", &[&worker.vm]);
    assert_eq!(ledger.findings(), ["confirmed orphan (owner-gone): i-1"]);
    let gaps = &ledger.json(&format!("sources --at {}", at("09:00")))["gaps"];
    assert_eq!(gaps.column("subject"), NOTHING, "the cluster is not missed");

    ledger.list_vms("09:00", &[]);
    assert_eq!(ledger.findings(), NOTHING);
}

#[test]
fn retire_is_withdrawn_by_a_later_read_of_the_cluster_or_by_retract() {
    let worker = Worker::new(1, "07:00");
    for is_retracted in [true, false] {
        let ledger = worker.ledger();
        let retirement = ledger.json(&format!("retire prod --at {}", at("08:00")));
        ledger.list_vms("08:20", &[&worker.vm]);
        match is_retracted {
            true => retract(&ledger, &retirement),
            false => drop(ledger.list_cluster("09:01", &[&worker.claim, &worker.node])),
        }
        assert_eq!(ledger.findings_with("--all"), NOTHING);
        assert_eq!(ledger.vm("i-1")["standing"], "claimed");
    }
}

#[test]
fn a_cluster_that_is_made_again_under_its_name_keeps_its_new_vms() {
    let (old, new) = (Worker::new(1, "07:00").on_eks(), Worker::new(2, "08:30").on_eks());
    let ledger = old.ledger();
    ledger.trail(&[aws::cluster_deletion("prod", at("08:00"))]);
    ledger.list_vms("10:00", &[&old.vm, &new.vm]);
    assert_eq!(ledger.findings(), ["confirmed orphan (owner-gone): i-1"]);
    ledger.list_cluster("10:01", &[&new.claim, &new.node]);
    assert_eq!(ledger.findings(), ["confirmed orphan (owner-gone): i-1"]);
    assert_eq!(ledger.vm("i-2")["standing"], "claimed");
}

#[test]
fn retire_refuses_a_name_that_fits_several_clusters_or_none() {
    let worker = Worker::new(1, "07:00");
    let namesake = Instance { account: "444455556666", ..Instance::of_karpenter("i-2", at("07:00")) };
    let ledger = worker.ledger();
    ledger.import(aws::describe(&[&worker.vm, &namesake]), &format!("--complete --observed-at {}", at("09:00")));

    let refusal = ledger.refusal("retire prod");
    assert!(refusal.contains("--account 011122223333") && refusal.contains("--account 444455556666"), "{refusal}");
    assert!(ledger.refusal("retire prdo").contains("no cluster called \"prdo\""));

    ledger.text(&format!("retire prod --account 444455556666 --at {}", at("08:00")));
    assert_eq!(ledger.findings(), ["confirmed orphan (owner-gone): i-2"]);
}

#[test]
fn retire_refuses_a_cluster_that_is_still_read_and_a_later_read_undoes_a_forced_one() {
    let (ledger, worker) = (Ledger::new(), Worker::new(1, "07:00"));
    let scan = || {
        ledger.import(aws::describe(&[&worker.vm]), "--complete --observed-at now");
        ledger.import(kubernetes::list(&[&worker.claim, &worker.node]), "--complete --cluster prod --observed-at now");
    };
    scan();
    assert!(ledger.refusal("retire prod --at 20m").contains("\"prod\" was read with live claims"));
    assert!(ledger.text("retire prod --at 20m --force").contains("That later read withdraws its end."));
    scan();
    assert_eq!(ledger.findings(), NOTHING);
    assert_eq!(ledger.json("plan")["items"], json!([]));
}

#[test]
fn an_import_says_what_it_ended_and_warns_when_that_is_over_half() {
    let workers = [1, 2, 3, 4].map(|number| Worker::new(number, "07:00"));
    let (vms, claims) = (workers.each_ref().map(|it| &it.vm), workers.each_ref().map(|it| &it.claim));
    let ledger = Ledger::new();
    assert_eq!(ledger.list_vms("08:00", &vms)["ended"], 0);
    ledger.list_cluster("08:00", &claims);

    let report = ledger.list_cluster("09:00", &claims[..2]);
    assert_eq!(json!([report["ended"], report["warnings"]]), json!([2, []]));
    ledger.write("filtered.json", aws::describe(&vms[..1]).to_string());
    let run = ledger.run(&format!("import filtered.json --complete --observed-at {}", at("09:00")));
    assert!(
        run.stdout.contains("Its listings ended 3 VMs and claims.") && run.stderr.contains("ended 3 of 4"),
        "{run:?}"
    );
    ledger.text(run.stderr.split_once("take it back: vmledger ").unwrap().1.trim());
    assert_eq!(ledger.alive().len(), 4);
}
