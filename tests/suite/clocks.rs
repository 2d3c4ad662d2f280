//! `--at` asks what was true, and `--known-at` what the ledger knew.

use std::time::{Duration, SystemTime};

use model::listing::{self, Members, Series, VMS};
use model::{Scope, Time};
use proto::Event;
use serde_json::json;

use crate::findings::Worker;
use crate::forensics::with_orphans;
use crate::harness::{Json, Ledger, NOTHING, Server, at, eventually, now};
use crate::sources::aws::{self, Instance};

#[test]
fn twenty_questions_about_different_times_are_answered_at_once() {
    let ledger = Ledger::new();
    let server = Server::start(&ledger, "serve");
    let launch = |number| {
        let launch = json!({"subject": format!("aws:i-{number}"), "occurred_at": at("08:00"), "allocated": {}});
        let tag = json!({"subject": "aws:i-0", "occurred_at": at("09:00"), "tagged": {"tags": {format!("tag-{number}"): ""}}});
        server.post("/v1/events?wait=true", &json!([launch, tag])).ok();
        let known_at = now();
        eventually("the clock has moved on", || (now() > known_at).then_some(known_at))
    };
    let times: Vec<Time> = (0..20).map(launch).collect();
    std::thread::scope(|threads| {
        for (count, known_at) in (1..).zip(times) {
            let server = &server;
            threads.spawn(move || {
                let vms = server.ask(&format!("/v1/vms?known_at={known_at}")).ok();
                assert_eq!((vms.items().len(), vms.items()[0]["tags"].as_object().unwrap().len()), (count, count));
            });
        }
    });
}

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

#[test]
fn what_is_dated_in_the_future_is_refused_with_the_likely_cause() {
    let (ledger, vm) = (Ledger::new(), Instance::new("i-1", now() + Duration::from_mins(4)));
    let [in_two_hours, in_a_year] = [2, 365 * 24].map(|hours| now() + Duration::from_hours(hours));
    ledger.write("listing", aws::describe(&[&vm]).to_string());
    for (time, cause) in [(in_two_hours, "a local time may have been written as UTC"), (in_a_year, "mistyped")] {
        let refusal = ledger.refusal(&format!("import listing --complete --observed-at {time}"));
        assert!(refusal.contains(&format!("listing: it is dated {time}")) && refusal.contains(cause), "{refusal}");
    }
    assert_eq!(ledger.json("sources").items().len(), 0);

    ledger.write("trail", json!({"Records": [vm.launch(), vm.termination(in_two_hours)]}).to_string());
    assert!(ledger.refusal("import trail").contains("trail: record 2: it is dated"));
    let end = json!({"subject": "aws:i-1", "occurred_at": in_two_hours, "terminated": {}});
    assert!(Server::start(&ledger, "serve").post("/v1/events", &end).is(400, "in the future"));
    assert_eq!(ledger.alive(), ["aws:i-1"]);
}

/// It shows no VM.
fn listing_at(at: Time, recorded_at: Time) -> Vec<Event> {
    let events = listing::events(Series::complete(&Scope::new(aws::SCOPE), VMS), at, None, Members::new());
    events
        .into_iter()
        .map(|it| Event { batch: "b-ahead".into(), recorded_at: Some(recorded_at.into()), ..it })
        .collect()
}

#[test]
fn a_listing_of_the_future_that_a_ledger_already_holds_hides_nothing_and_is_a_blind_spot() {
    let ledger = with_orphans("", 1);
    ledger.plant(listing_at(now() + Duration::from_hours(365 * 24), now()));
    assert_eq!(ledger.findings(), ["confirmed orphan (never-claimed): i-1"]);
    assert!(ledger.gaps("future")[0]["message"].text().ends_with("vmledger retract b-ahead"));
    assert_eq!(ledger.json("verify")["ok"], true);

    assert_eq!(ledger.json("retract b-ahead")["events"], 1);
    assert_eq!(ledger.gaps("future").len(), 0);
}

#[test]
fn once_its_time_has_come_an_event_counts_and_a_listing_still_ends_nothing() {
    let (ledger, soon, recorded_at) =
        (with_orphans("", 2), now() + Duration::from_secs(3), now() - Duration::from_hours(2));
    let end =
        json!({"id": "e", "subject": "aws:i-1", "occurred_at": soon, "recorded_at": recorded_at, "terminated": {}});
    ledger.plant([listing_at(soon, recorded_at), vec![serde_json::from_value(end).unwrap()]].concat());
    let alive = ledger.alive();
    assert!(alive.len() == 3 || now() >= soon);

    eventually("its time has come", || ledger.gaps("future").is_empty().then_some(()));
    assert_eq!(ledger.alive(), ["aws:i-0", "aws:i-2"]);
    assert_eq!(ledger.json("verify")["ok"], true);
}
