//! Juju's status, models and tags.

use std::fs::File;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::harness::{Json, Ledger, NOTHING, at};
use crate::sources::juju::{Model, machine, models};
use crate::sources::maas::{deployed, ready};
use crate::sources::openstack::{server, servers, uuid};

pub const CORE: Model = Model::new("core", 1);

pub fn started(number: usize, id: &str) -> (usize, Value) {
    (number, machine(id, at("07:00")))
}

/// MAAS has had the VMs of machines 0 and 1 since 07:00, and was read again at 08:00.
fn on_maas() -> Ledger {
    let ledger = Ledger::new();
    for clock in ["07:00", "08:00"] {
        ledger.list(clock, json!([deployed("aaaaaa", &CORE.tags(0)), deployed("bbbbbb", &CORE.tags(1))]));
    }
    ledger
}

#[test]
fn one_table_says_what_each_vm_is_for() {
    let status = CORE.status(&[started(0, "aaaaaa")]).with(json!({
        "machines": {"0": {"containers": {"0/lxd/0": machine("juju-000001-0-lxd-0", at("07:00"))}}},
        "applications": {"db": {"units": {"db/3": {"machine": "0/lxd/0", "subordinates": {"ntp/1": {}}}}}},
    }));
    let ledger = on_maas();
    ledger.list("08:01", status);
    insta::assert_snapshot!(ledger.text("vms"), @r"
    ID           NAME        STATE    STANDING  CLUSTER  ROLES       TYPE  REGION  A MONTH  LAUNCHED  BY
    maas:aaaaaa  pet-aaaaaa  running  claimed   core     app/0,db/3  -     -       -        -         juju
    maas:bbbbbb  pet-bbbbbb  running  orphaned  core     app/1       -     -       -        -         juju
    ");
    assert!(ledger.text("leaks").contains("then release bbbbbb."));
}

#[test]
fn each_shape_of_id_names_its_provider_or_none() {
    let ids =
        ["i-0abc1234", &uuid(1), "4y3h7n", "/MAAS/api/1.0/nodes/node-1/", "manual:10.0.0.1", "juju-0a1b2c-5", "error"];
    let ledger = Ledger::new();
    let machines: Vec<_> = ids.iter().enumerate().map(|(number, id)| started(number, id)).collect();
    ledger.import(CORE.status(&machines), &format!("--site lab --observed-at {}", at("12:00")));
    let expected =
        ["aws:i-0abc1234", &format!("openstack:{}", uuid(1)), "maas:lab/4y3h7n", "maas:lab/node-1", "-", "-", "-"];
    assert_eq!(ledger.json("claims").column("vm"), expected);
    assert_eq!(ledger.findings(), NOTHING);
}

#[test]
fn its_tags_name_the_owner_on_openstack_too() {
    let [held, lost] = [0, 1].map(|number| server(number, at("07:00")).with(json!({"metadata": CORE.tags(number)})));
    let ledger = Ledger::new();
    ledger.list("08:00", servers(&[&held, &lost]));
    ledger.list("08:01", CORE.status(&[started(0, &uuid(0))]));
    assert_eq!(ledger.findings(), [format!("confirmed orphan (never-claimed): {}", uuid(1))]);
}

#[test]
fn a_machine_that_hides_its_id_still_holds_its_vm() {
    for hidden in [machine("pending", at("07:00")), machine("error", at("07:00")), json!({"status-error": "timed out"})]
    {
        let ledger = on_maas();
        ledger.list("08:01", CORE.status(&[started(0, "aaaaaa"), (1, hidden)]));
        assert_eq!(ledger.findings(), NOTHING);
        assert_eq!(ledger.vm("bbbbbb")["standing"], "claimed");
    }
}

#[test]
fn a_dying_machine_is_stuck_an_hour_after_it_was_first_seen_so() {
    let dying = machine("bbbbbb", at("07:00")).with(json!({"juju-status": {"life": "dying"}}));
    let ledger = on_maas();
    for clock in ["09:00", "09:59", "10:01"] {
        assert_eq!(ledger.findings(), NOTHING);
        ledger.list(clock, CORE.status(&[started(0, "aaaaaa"), (1, dying.clone())]));
    }
    assert_eq!(ledger.findings(), ["confirmed stuck-deleting: bbbbbb"]);
}

#[test]
fn a_model_that_its_controller_no_longer_lists_leaves_orphans() {
    let (ledger, other) = (on_maas(), Model::new("other", 2));
    ledger.list("08:00", CORE.status(&[started(0, "aaaaaa"), started(1, "bbbbbb")]));
    ledger.list("08:00", models(&[CORE, other]));
    ledger.list("09:00", models(&[other]));
    assert_eq!(ledger.json("claims").column("name"), NOTHING);
    assert_eq!(ledger.findings(), NOTHING, "its VMs may be on their way out");

    ledger.list("09:20", json!([deployed("bbbbbb", &CORE.tags(1))]));
    assert_eq!(ledger.findings(), ["confirmed orphan (owner-gone): bbbbbb"]);
    assert_eq!(ledger.json(&format!("sources --at {}", at("09:30")))["gaps"].column("subject"), NOTHING);
}

#[test]
fn only_its_own_controllers_list_can_lack_a_model() {
    let others = models(&[Model::new("other", 2)]);
    let elsewhere = models(&[Model { controller: "elsewhere", ..Model::new("other", 2) }]);
    for (list, flag, expected) in [(&elsewhere, "--complete", 0), (&others, "", 2)] {
        let ledger = on_maas();
        ledger.import(list, &format!("{flag} --observed-at {}", at("08:01")));
        assert_eq!(ledger.json("leaks").column("confidence"), vec!["suspected"; expected]);
    }
}

#[test]
fn the_list_of_models_tells_which_model_an_empty_status_is() {
    let ledger = on_maas();
    ledger.list("08:01", CORE.status(&[]));
    assert_eq!(ledger.vm("aaaaaa")["standing"], "uncovered");
    let namesakes = ledger.list("08:01", models(&[CORE, Model::new("core", 2)]));
    assert_eq!(ledger.vm("aaaaaa")["standing"], "uncovered", "two users have a model of that name");
    ledger.text(&format!("retract {}", namesakes["batch"].text()));
    ledger.list("08:01", models(&[CORE]));
    assert_eq!(ledger.findings().len(), 2);
}

#[test]
fn a_model_that_is_made_again_starts_afresh() {
    let (ledger, again) = (on_maas(), Model::new("core", 2));
    ledger.list("08:00", CORE.status(&[started(0, "aaaaaa"), started(1, "bbbbbb")]));
    ledger.list("09:00", json!([ready("aaaaaa")]));
    ledger.list("10:05", again.status(&[(0, machine("pending", at("10:00")))]));
    assert_eq!(ledger.findings(), NOTHING, "its machine 0 has not waited long, and is not on the old one's VM");

    for clock in ["10:10", "10:30"] {
        ledger.list(clock, json!([deployed("aaaaaa", &again.tags(0)), deployed("cccccc", &again.tags(7))]));
        ledger.list(clock, again.status(&[(0, machine("aaaaaa", at("10:09")))]));
    }
    assert_eq!(ledger.findings(), ["confirmed orphan (never-claimed): cccccc"]);
}

#[test]
fn a_model_leaves_orphans_even_if_a_new_one_has_taken_its_name() {
    let ledger = on_maas();
    ledger.list("08:00", CORE.status(&[started(0, "aaaaaa"), started(1, "bbbbbb")]));
    ledger.list("09:00", models(&[Model::new("core", 2)]));
    ledger.list("09:20", json!([deployed("bbbbbb", &CORE.tags(1))]));
    assert_eq!(ledger.findings(), ["confirmed orphan (owner-gone): bbbbbb"]);
}

#[test]
fn an_orphan_stays_one_when_the_new_model_of_that_name_has_a_machine_of_its_number() {
    let (ledger, again) = (on_maas(), Model::new("core", 2));
    ledger.list("08:00", CORE.status(&[started(0, "aaaaaa"), started(1, "bbbbbb")]));
    ledger.list("09:00", models(&[again]));
    ledger.list("09:20", json!([deployed("bbbbbb", &CORE.tags(1)), deployed("cccccc", &again.tags(1))]));
    ledger.list("09:30", again.status(&[(1, machine("cccccc", at("09:29")))]));
    assert_eq!(ledger.findings(), ["confirmed orphan (owner-gone): bbbbbb"]);
    assert_eq!(ledger.json("leaks")["items"][0]["since"], json!(at("09:00")));
}

#[test]
fn a_model_is_retired_by_its_name_or_among_namesakes_by_its_uuid() {
    let (ledger, namesake) = (on_maas(), Model::new("core", 2));
    ledger.list("09:00", json!([deployed("aaaaaa", &CORE.tags(0)), deployed("cccccc", &namesake.tags(0))]));
    assert!(ledger.refusal("retire core").contains(&namesake.uuid()));
    ledger.text(&format!("retire {} --at {}", CORE.uuid(), at("08:30")));
    assert_eq!(ledger.findings(), ["confirmed orphan (owner-gone): aaaaaa"]);

    let ledger = on_maas();
    ledger.list("07:10", CORE.status(&[started(0, "aaaaaa")]));
    ledger.text(&format!("retire core --at {}", at("07:30")));
    assert_eq!(ledger.findings().len(), 2);
}

#[test]
fn a_status_is_dated_by_its_time_of_day_and_then_is_not_complete() {
    let ledger = Ledger::new();
    ledger.write(
        "status.json",
        CORE.status(&[]).with(json!({"controller": {"timestamp": "23:30:00-06:00"}})).to_string(),
    );
    let copied_at = UNIX_EPOCH + Duration::from_millis(at("12:00").millis() as u64);
    File::options().write(true).open(ledger.path("status.json")).unwrap().set_modified(copied_at).unwrap();
    ledger.text("import status.json --complete");
    let source = &ledger.json("sources")["items"][0];
    assert_eq!([&source["last_read_at"], &source["completeness"]], [&json!(at("05:30")), &json!("undeclared")]);
}

#[test]
fn what_is_not_a_whole_status_ends_no_machine() {
    let one = json!({"model": "core", "machines": {"0": machine("aaaaaa", at("07:00"))}}).to_string();
    let warned = format!("ERROR could not filter units\n{}", CORE.status(&[started(0, "aaaaaa")]));
    for (content, status, words) in [
        (one.as_str(), 0, "juju show-machine"),
        (&warned, 1, "could not filter units"),
        ("{}\nERROR model main:admin/core not found\n", 1, "model main:admin/core not found"),
        (r#"{"environment": "core", "machines": {}, "services": {}}"#, 1, "Juju 1"),
    ] {
        let ledger = on_maas();
        ledger.list("08:00", CORE.status(&[started(0, "aaaaaa"), started(1, "bbbbbb")]));
        ledger.write("status", content);
        let run = ledger.run(&format!("import status --complete --scope juju:main/core --observed-at {}", at("09:00")));
        assert!(run.status == status && run.stderr.contains(words), "{run:?}");
        assert_eq!(ledger.json("claims").column("name"), ["0", "1"]);
    }
}
