//! MAAS, and the successive lives of one `system_id`.

use serde_json::{Value, json};

use crate::harness::{Json, Ledger, NOTHING, at};
use crate::juju::{CORE, started};
use crate::sources::juju::{Model, machine};
use crate::sources::kubernetes::{cluster_api_machine, node, of_cluster_api};
use crate::sources::maas::{deployed, events, ready, status_change};

const ID: &str = "aaaaaa";
const EDGE: Model = Model::new("edge", 2);

fn life(ledger: &Ledger, clock: &str) -> Value {
    let vm = ledger.vm(&format!("{ID} --at {}", at(clock)));
    json!([vm["life"], vm["state"], vm["cluster"]])
}

#[test]
fn a_life_starts_when_a_free_machine_is_held_or_its_holder_changes() {
    let ledger = Ledger::new();
    let steps = [
        ("07:00", ready(ID), json!([1, "free", null])),
        ("08:00", deployed(ID, &json!({})), json!([1, "running", null])),
        ("09:00", deployed(ID, &CORE.tags(0)), json!([1, "running", "core"])),
        ("10:00", deployed(ID, &EDGE.tags(0)), json!([2, "running", "edge"])),
        ("11:00", deployed(ID, &EDGE.tags(1)), json!([3, "running", "edge"])),
        ("12:00", ready(ID), json!([3, "free", "edge"])),
        ("13:00", deployed(ID, &json!({})), json!([4, "running", null])),
        ("14:00", deployed(ID, &json!({})).with(json!({"owner": "bob"})), json!([5, "running", null])),
    ];
    steps.iter().rev().for_each(|(clock, machine, _)| drop(ledger.list(clock, json!([machine]))));
    for (clock, _, expected) in steps {
        assert_eq!(life(&ledger, clock), expected, "{clock}");
    }
    assert_eq!(ledger.json("vms").column("launched_by"), ["bob"]);
}

#[test]
fn each_status_has_its_state() {
    for (status, owner, power, state) in [
        (1, json!("admin"), "on", "free"),
        (10, json!("juju"), "off", "provisioning"),
        (6, json!("juju"), "off", "stopped"),
        (11, json!("juju"), "on", "failed"),
        (13, json!("juju"), "on", "terminating"),
        (8, json!("juju"), "on", "failed"),
        (8, json!(null), "off", "free"),
        (16, json!("juju"), "on", "running"),
    ] {
        let ledger = Ledger::new();
        ledger.import(
            ready(ID)
                .with(json!({"status": status.to_string(), "node_type": 0.0, "owner": owner, "power_state": power})),
            "",
        );
        assert_eq!(ledger.vm(ID)["state"], state, "{status}");
    }
}

#[test]
fn events_of_one_second_go_by_their_ids() {
    let steps = [
        ("08:00", "Allocated"),
        ("08:10", "Deployed"),
        ("09:00", "Releasing"),
        ("09:00", "Ready"),
        ("09:00", "Allocated"),
    ];
    let log: Vec<_> = steps
        .iter()
        .enumerate()
        .map(|(id, &(clock, status))| status_change(id as u64 + 1, ID, at(clock), status))
        .rev()
        .collect();
    let ledger = Ledger::new();
    ledger.import(events(&log), "--utc-offset -01:00");
    assert_eq!(life(&ledger, "09:59"), json!([1, "running", null]));
    assert_eq!(life(&ledger, "10:00"), json!([2, "provisioning", null]));
    assert_eq!(
        [&ledger.vm("pet-aaaaaa")["launched_at"], &ledger.vm(ID)["launched_by"]],
        [&json!(at("10:00")), &json!("juju")]
    );
}

#[test]
fn events_confirm_nothing_until_their_zone_is_given() {
    // West of UTC, a release after the last status seems to have come before it.
    for (offset, findings) in [("-05:00", json!([])), ("+00:00", json!(["confirmed"]))] {
        let ledger = Ledger::new();
        ledger.list("02:00", json!([deployed(ID, &CORE.tags(2))]));
        ledger.list("09:00", CORE.status(&[(2, machine(ID, at("01:00")))]));
        let release = || events(&[status_change(1, ID, at("05:00"), "Ready")]);
        let confidences = || {
            let leaks = ledger.json("leaks");
            Value::from_iter(leaks["items"].as_array().unwrap().iter().map(|finding| finding["confidence"].clone()))
        };
        ledger.import(release(), "");
        assert_eq!(confidences(), json!(["suspected"]));
        ledger.import(release(), &format!("--utc-offset {offset}"));
        assert_eq!(confidences(), findings, "{offset}");
    }
}

#[test]
fn a_slot_that_is_handed_out_again_between_two_reads_is_healthy() {
    for (between, next) in [(None, CORE), (Some(ready(ID)), CORE), (None, EDGE)] {
        let ledger = Ledger::new();
        ledger.list("07:00", json!([deployed(ID, &CORE.tags(2))]));
        ledger.list("07:00", CORE.status(&[started(2, ID)]));
        between.into_iter().for_each(|machine| drop(ledger.list("08:00", json!([machine]))));
        for clock in ["09:00", "10:00"] {
            if next.name != CORE.name {
                ledger.list(clock, CORE.status(&[]));
            }
            ledger.list(clock, next.status(&[(3, machine(ID, at("08:50")))]));
            assert_eq!(ledger.findings_with("--all"), NOTHING);
            ledger.list(clock, json!([deployed(ID, &next.tags(3))]));
            assert_eq!(ledger.findings_with("--all"), NOTHING);
        }
        assert_eq!(ledger.vm(ID)["standing"], "claimed");
    }
}

#[test]
fn a_claim_on_an_earlier_life_is_a_ghost_and_no_rival_of_the_next() {
    let ledger = Ledger::new();
    ledger.list("07:30", json!([deployed(ID, &CORE.tags(2))]));
    ledger.list("09:00", json!([deployed(ID, &EDGE.tags(0))]));
    ledger.list("09:01", EDGE.status(&[(0, machine(ID, at("08:50")))]));
    ledger.list("09:10", CORE.status(&[started(2, ID)]));
    assert_eq!(ledger.findings(), ["confirmed ghost: aaaaaa"]);
    let ghost = &ledger.json("leaks")["items"][0];
    let plan = ledger.json(&format!("plan --max-age 1h --at {}", at("09:11")));
    let removal = format!("juju remove-machine -m main:{} 2 --force --keep-instance --no-prompt", CORE.uuid());
    assert_eq!(plan["items"][0]["commands"], json!([removal]), "{plan}");
    assert_eq!([&ghost["cluster"], &ledger.vm(ID)["cluster"], &ledger.vm(ID)["standing"]], ["core", "edge", "claimed"]);
}

#[test]
fn a_machine_that_has_long_been_started_on_a_free_slot_is_a_ghost() {
    let ledger = Ledger::new();
    ledger.list("08:00", json!([ready(ID)]));
    ledger.list("08:20", CORE.status(&[started(2, ID)]));
    assert_eq!(ledger.findings(), ["confirmed ghost: aaaaaa"]);
}

#[test]
fn a_release_that_fails_is_a_stuck_deletion() {
    let ledger = Ledger::new();
    ledger.import(status_change(1, ID, at("08:00"), "Releasing"), "--utc-offset +00:00");
    ledger.list("09:01", json!([deployed(ID, &json!({})).with(json!({"status": 13}))]));
    assert_eq!(ledger.findings(), ["confirmed stuck-deleting: aaaaaa"]);
    ledger.list("09:30", json!([ready(ID)]));
    assert_eq!(ledger.findings(), NOTHING);
}

#[test]
fn each_site_has_its_own_ids_and_listings() {
    let ledger = Ledger::new();
    let list = |site, clock, machines: Value| {
        ledger.import(machines, &format!("--site {site} --complete --observed-at {}", at(clock)))
    };
    list("east", "07:00", json!([deployed(ID, &json!({}))]));
    list("west", "07:00", json!([deployed(ID, &json!({}))]));
    ledger.import("[]", &format!("--kinds vms --scope maas:west --complete --observed-at {}", at("08:00")));
    assert_eq!(ledger.json("vms --alive").column("id"), ["maas:east/aaaaaa"]);
    assert_eq!(ledger.json("vms --account west").column("state"), ["terminated"]);
}

#[test]
fn hardware_has_an_hour_to_join() {
    let provider_id = format!("maas:///default/{ID}");
    let waiting = cluster_api_machine("a", at("08:00"), &provider_id);
    let joined = of_cluster_api(&node("b", at("07:00"), "maas:///default/bbbbbb"), "prod", "b");
    let ledger = Ledger::new();
    ledger.list("08:00", json!([deployed(ID, &json!({}))]));
    for clock in ["08:59", "09:01"] {
        assert_eq!(ledger.findings(), NOTHING);
        ledger.list_cluster(clock, &[&waiting, &joined]);
    }
    assert_eq!(ledger.findings(), ["confirmed never-joined: aaaaaa"]);
}

#[test]
fn hosts_controllers_and_power_parameters_are_not_stored() {
    let host =
        json!({"id": 1, "name": "kvm", "host": {"system_id": "bbbbbb"}, "capabilities": [], "total": {"cores": 8}});
    let controller = json!({"system_id": "cccccc", "hostname": "rack", "node_type": 4});
    let machine = ready(ID).with(json!({"pod": {"name": "kvm"}, "power_parameters": {"power_pass": "SECRET"}}));
    let ledger = Ledger::new();
    assert_eq!(ledger.import(json!([host, controller, machine]), "")["skipped"], 2);
    assert_eq!(ledger.json("vms").column("host"), ["kvm"]);
    assert!(!ledger.text("events -o json").contains("SECRET"));
}
