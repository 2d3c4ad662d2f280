use std::time::Duration;

use serde_json::Value;

use crate::harness::{Json, Ledger, NOTHING, at};
use crate::sources::aws::Instance;
use crate::sources::kubernetes::{audit, machine, machine_set, node};

const SET: &str = "prod-worker";

/// Launches for the set, ten seconds apart from 08:00.
fn launches(count: u8) -> Vec<Instance> {
    let launch = |index: u8| {
        let name = format!("{SET}-x7k2{}", b"bcdfghjklmnpqrstvwxz"[usize::from(index)] as char);
        Instance::of_machine(&format!("i-{index}"), at("08:00") + Duration::from_secs(10 * u64::from(index)), &name)
    };
    (0..count).map(launch).collect()
}

/// Reads both sides at 08:30, when the launches that were `kept` have a Machine and a Node.
fn after_launching(count: u8, kept: &[usize]) -> Ledger {
    let (ledger, vms) = (Ledger::new(), launches(count));
    ledger.trail(&vms.iter().map(Instance::launch).collect::<Vec<_>>());
    ledger.list_vms("08:30", &vms.iter().collect::<Vec<_>>());
    let claims = kept.iter().map(|&index| &vms[index]).flat_map(|vm| {
        [machine(&vm.tags[1].1, vm.launched_at, &vm.provider_id()), node(&vm.id, vm.launched_at, &vm.provider_id())]
    });
    let objects: Vec<Value> = claims.chain([machine_set(SET, at("07:00"), kept.len())]).collect();
    ledger.list_cluster("08:30", &objects.iter().collect::<Vec<_>>());
    ledger
}

fn storms(ledger: &Ledger) -> Vec<String> {
    ledger.findings_with("--kind launch-storm")
}

#[test]
fn is_the_parent_of_its_wasted_launches_and_closes_with_the_last() {
    let ledger = after_launching(6, &[0]);
    assert_eq!(storms(&ledger), ["confirmed launch-storm: 5 VMs"]);
    let storm = &ledger.json("leaks --kind launch-storm")["items"][0];
    assert_eq!(
        storm["summary"],
        "MachineSet prod-worker wanted 1 VM, and 6 with its tags were launched in 50 s. 5 of them were left without a claim, and are still there."
    );
    assert_eq!(ledger.json("leaks --kind orphan").column("parent"), [storm["id"].text(); 5]);

    let vms = launches(6);
    ledger.trail(&vms[1..5].iter().map(|vm| vm.termination(at("09:00"))).collect::<Vec<_>>());
    assert!(ledger.text("leaks").contains("and 1 is still there"));
    ledger.trail(&[vms[5].termination(at("09:05"))]);
    assert_eq!(ledger.findings(), NOTHING);
    let closed = &ledger.json("leaks --all --kind launch-storm")["items"][0];
    assert!(closed["summary"].text().ends_with("5 of them were left without a claim."), "{closed}");
}

#[test]
fn a_large_scale_up_or_a_few_losses_are_no_storm() {
    assert_eq!(after_launching(6, &[0, 1, 2, 3, 4, 5]).findings(), NOTHING);
    assert_eq!(storms(&after_launching(5, &[0])), NOTHING, "fewer than five were wasted");
    assert_eq!(storms(&after_launching(11, &[1, 2, 4, 6, 8, 9])), NOTHING, "fewer than half were wasted");
}

#[test]
fn opens_at_once_if_the_watched_group_wants_far_fewer() {
    for (replicas, expected) in [(1, vec!["confirmed launch-storm: 6 VMs"]), (2, vec![])] {
        let ledger = Ledger::new();
        let writes =
            ["07:59", "08:01"].map(|clock| audit("update", at(clock), &machine_set(SET, at("07:00"), replicas)));
        ledger.import(Value::from(writes.to_vec()), "--cluster prod");
        ledger.trail(&launches(6).iter().map(Instance::launch).collect::<Vec<_>>());
        assert_eq!(ledger.findings(), expected);
    }
}

#[test]
fn a_confirmed_storm_does_not_date_from_what_was_only_suspected() {
    let (ledger, worker) = (Ledger::new(), super::Worker::new(99, "05:00"));
    // An orphan whose Node is at work is only suspected.
    let at_work = Vec::from_iter((0..5).map(|it| super::Worker::new(it, "08:00")));
    let idle = Vec::from_iter((5..10).map(|it| Instance::of_karpenter(&format!("i-{it}"), at("08:35"))));
    let vms = Vec::from_iter([&worker].into_iter().chain(&at_work).map(|it| &it.vm).chain(&idle));
    let objects = Vec::from_iter([&worker.claim, &worker.node].into_iter().chain(at_work.iter().map(|it| &it.node)));
    for (clock, launched, expected) in [("08:30", 6, "suspected"), ("09:00", 11, "confirmed")] {
        ledger.list_vms(clock, &vms[..launched]);
        ledger.list_cluster(clock, &objects);
        let storm = ledger.json("leaks --all --kind launch-storm");
        assert_eq!([storm.column("confidence"), storm.column("opened_at")], [[expected], [&at(clock).to_string()]]);
    }
}

#[test]
fn the_vms_of_a_namesake_in_another_network_make_no_storm() {
    let (ledger, worker) = (Ledger::new(), super::Worker::new(99, "05:00"));
    let of_namesake = |it| Instance { network: "vpc-2", ..Instance::of_karpenter(&format!("i-{it}"), at("08:00")) };
    let others = Vec::from_iter((0..5).map(of_namesake));
    ledger.list_vms("08:30", &Vec::from_iter(others.iter().chain([&worker.vm])));
    ledger.list_cluster("08:30", &[&worker.claim, &worker.node]);
    assert_eq!(ledger.json("leaks --all").column("kind"), ["orphan"; 5]);
}
