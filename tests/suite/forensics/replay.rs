use serde_json::json;

use super::with_orphans;
use crate::findings::Worker;
use crate::harness::{Json, Ledger, NOTHING, Server, at, now};
use crate::sources::aws::Instance;
use crate::sources::kubernetes::tainted;
use crate::sources::maas;

fn window(from: &str, to: &str) -> String {
    format!("--from {} --to {}", at(from), at(to))
}

#[test]
fn the_reports_of_the_five_incidents_read_as_reviewed() {
    let ledger = Ledger::new();
    let demo = Server::start(&ledger, "demo --original-dates");
    let replay = |flags: &str| ledger.text(&format!("replay {flags} --server {}", demo.url));
    let storm = "--from 2021-11-22T09:50:00Z --to 2021-11-22T13:05:00Z --cluster quay-k7x2m";
    for (name, flags) in [
        ("launch_storm", storm),
        ("pet_names", "--from 2018-06-23T11:55:00Z --to 2018-06-23T12:31:00Z --account lab"),
        ("terminated_but_started", "--from 2018-04-30T14:00:00Z --to 2018-04-30T15:25:00Z --cluster k8s"),
        ("stuck_then_double_claim", "--from 2020-10-05T09:45:00Z --to 2020-10-05T11:12:00Z --cluster core"),
        ("uninitialized_taint", "--from 2019-11-26T08:50:00Z --to 2019-11-26T09:50:00Z --cluster analytics"),
    ] {
        insta::assert_snapshot!(name, replay(&format!("{flags} --report -")));
    }
    insta::assert_snapshot!("launch_storm_in_a_terminal", replay(storm));
}

#[test]
fn a_finding_that_later_evidence_opened_is_hindsight_unless_that_was_not_yet_known() {
    let (ledger, worker) = (Ledger::new(), Worker::new(0, "06:00"));
    let orphan = Instance::of_karpenter("i-1", at("08:00"));
    ledger.trail(&[orphan.launch()]);
    let before = now();
    ledger.list_vms("08:30", &[&orphan, &worker.vm]);
    ledger.list_cluster("08:30", &[&worker.claim, &worker.node]);

    let story = |to: &str, flags: &str| ledger.json(&format!("replay {} {flags}", window("07:55", to)));
    let early = story("08:10", "");
    assert_eq!(early.column("kind"), ["allocated", "began"]);
    assert_eq!((&early["items"][1]["at"], &early["items"][1]["hindsight"]), (&json!(at("08:00")), &json!(true)));
    assert_eq!(story("08:40", "").column("kind"), ["allocated", "began", "sighted", "sighted", "opened"]);
    assert_eq!(story("08:40", &format!("--known-at {before}")).column("kind"), ["allocated"]);
    assert_eq!(story("08:40", &format!("--at {}", at("08:10"))).column("kind"), ["allocated"]);
    assert_eq!(story("08:40", "--cluster other").column("kind"), NOTHING);
    assert!(ledger.refusal(&format!("replay {}", window("09:00", "08:00"))).contains("before it starts"));
}

#[test]
fn the_census_agrees_with_the_balance_at_each_of_its_steps() {
    let ledger = with_orphans("", 3);
    let in_a_group = Instance::new("i-9", at("08:40")).tag("aws:autoscaling:groupName", "web");
    ledger.trail(&[Instance::new("i-2", at("08:00")).termination(at("08:50")), in_a_group.launch()]);
    let census = ledger.json(&format!("replay {}", window("07:00", "09:00")))["census"].take();
    let counts = census.items().iter().map(|it| json!([it["at"], it["wanted"], it["alive"]]));
    let expected = [("07:00", 1, 1), ("08:00", 1, 4), ("08:30", 1, 4), ("08:40", 2, 5), ("08:50", 2, 4)];
    assert_eq!(Vec::from_iter(counts), expected.map(|(clock, wanted, alive)| json!([at(clock), wanted, alive])));
    for step in census.items() {
        assert_eq!(step["balance"], ledger.json(&format!("leaks --at {}", step["at"].text()))["balance"]);
    }
}

#[test]
fn a_diff_has_each_kind_of_change_after_its_start_and_up_to_its_end() {
    let (ledger, worker) = (with_orphans("", 1), Worker::new(0, "06:00"));
    let (orphan, brief) = (Instance::new("i-1", at("08:00")), Instance::new("i-5", at("08:35")));
    let tag = |name, clock, key| worker.vm.tagging(name, at(clock), json!([{"key": key, "value": "1"}]));
    ledger.trail(&[brief.launch(), brief.termination(at("08:36")), orphan.termination(at("09:00"))]);
    ledger.trail(&[
        tag("CreateTags", "08:40", "kept"),
        tag("CreateTags", "08:41", "passing"),
        tag("DeleteTags", "08:42", "passing"),
    ]);
    ledger.list_cluster("08:45", &[&worker.claim, &tainted(&worker.node, "dedicated")]);
    ledger.list_cluster("08:50", &[&worker.claim, &worker.node]);
    ledger.list("08:55", json!([maas::deployed("abc123", &json!({})), maas::ready("def456")]));

    let diff = ledger.json(&format!("diff {} {}", at("08:00"), at("09:00")));
    let changes = ["opened", "launched", "ended", "retagged", "tainted", "untainted", "appeared", "ended", "closed"];
    assert_eq!(diff.column("change"), changes);
    assert_eq!(diff.column("detail")[3..5], ["kept=1", "dedicated:NoSchedule"]);
    assert_eq!(
        ledger.json(&format!("diff {} {} --provider maas", at("08:00"), at("09:00"))).column("subject"),
        ["maas:abc123"]
    );

    let server = Server::start(&ledger, "serve");
    let route = format!("/v1/diff?from={}&to={}&limit=5", at("08:00"), at("09:00"));
    let first = server.ask(&route).ok();
    let second = server.ask(&format!("{route}&cursor={}", first["next"].text())).ok();
    assert_eq!(
        ([first.column("change"), second.column("change")].concat(), second["next"].is_null()),
        (changes.to_vec(), true)
    );
}
