//! `--at` asks what was true, and `--known-at` what the ledger knew.

use std::time::{Duration, SystemTime};

use ledger::Time;
use serde_json::json;

use crate::findings::Worker;
use crate::harness::{Json, Ledger, NOTHING, at};
use crate::sources::aws::Instance;

#[test]
fn a_late_record_changes_what_was_true_and_not_what_was_known() {
    let (worker, stray) = (Worker::new(1, "07:00"), Instance::of_karpenter("i-2", at("08:00")));
    let ledger = worker.ledger();
    ledger.trail(&[stray.launch()]);
    ledger.list_cluster("09:00", &[&worker.claim, &worker.node]);
    let (then, before_it_came) = (at("09:00"), Time::from(SystemTime::now()));
    let known = ledger.json(&format!("leaks --at {then}"));
    assert_eq!(known.column("kind"), ["orphan"]);

    // Recording times are in milliseconds.
    std::thread::sleep(Duration::from_millis(2));
    ledger.trail(&[stray.termination(at("08:05"))]);
    assert_eq!(ledger.findings_with(&format!("--at {then}")), NOTHING);
    assert_eq!(ledger.json(&format!("leaks --at {then} --known-at {before_it_came}")), known);
    assert_eq!(ledger.json("vms --known-at 2026-02-11").items().len(), 0, "it had been told nothing by then");
}

#[test]
fn a_vm_is_shown_as_it_was() {
    let vm = Instance::new("i-1", at("08:00")).tag("team", "web");
    let ledger = Ledger::new();
    ledger.trail(&[
        vm.launch(),
        vm.tagging("CreateTags", at("09:00"), json!([{"key": "team", "value": "ml"}])),
        vm.state_change("StopInstances", at("10:00"), "stopping"),
        vm.termination(at("11:00")),
    ]);
    assert_eq!(ledger.json(&format!("vms --at {}", at("07:59"))).items().len(), 0);
    for (clock, state, team) in
        [("08:00", "provisioning", "web"), ("10:30", "stopped", "ml"), ("11:00", "terminating", "ml")]
    {
        let then = ledger.vm(&format!("i-1 --at {}", at(clock)));
        assert_eq!([then["state"].text(), then["tags"]["team"].text()], [state, team], "{clock}");
    }
}

#[test]
fn an_old_dump_never_ripens_into_leaks() {
    let worker = Worker::new(1, "07:00");
    let ledger = worker.ledger();
    ledger.list_vms("07:31", &[&worker.vm, &Instance::of_karpenter("i-2", at("07:29"))]);
    assert_eq!(ledger.findings_with("--at now"), NOTHING);
    assert_eq!(ledger.run("leaks --check").status, 4, "but it is stale, and says so");
}
