use std::time::Duration;

use reqwest::Method;
use serde_json::json;

use super::with_orphans;
use crate::harness::{Answer, Json, NOTHING, Server, at, now};
use crate::sources::aws::Instance;

#[test]
fn it_silences_a_finding_until_its_time_and_records_who() {
    let ledger = with_orphans("", 1).and_env([("USER", "operator")]);
    let id = ledger.json("leaks")["items"][0]["id"].text().to_owned();
    assert!(
        ledger
            .text(&format!("ack {} --reason 'for the vendor' --until 4h", &id[..6]))
            .contains("acknowledged by operator")
    );
    assert_eq!(ledger.findings(), NOTHING);
    let word = ledger.json("leaks --all")["items"][0]["acknowledgement"].take();
    assert_eq!([&word["by"], &word["reason"]], ["operator", "for the vendor"]);

    let in_hours = |hours| ledger.findings_with(&format!("--at {}", now() + Duration::from_hours(hours))).len();
    assert_eq!([in_hours(3), in_hours(5), ledger.findings_with(&format!("--at {}", at("09:00"))).len()], [0, 1, 1]);
    ledger.text("rebuild");
    assert_eq!(ledger.findings(), NOTHING);
    assert_eq!(ledger.json(&format!("unack {id}"))["acknowledged"], false);
    assert_eq!(
        ledger.json("replay --from 1h").column("text"),
        ["acknowledged: for the vendor", "is no longer acknowledged"].map(|it| format!("orphan {id} {it}"))
    );
}

#[test]
fn a_storm_silences_its_children() {
    let ledger = with_orphans("", 6);
    let [storm, child] =
        ["launch-storm", "orphan"].map(|kind| ledger.json(&format!("leaks --kind {kind}"))["items"][0]["id"].take());
    ledger.text(&format!("ack {storm} --reason known"));
    assert_eq!(ledger.findings(), NOTHING);
    assert!(ledger.refusal(&format!("unack {child}")).contains(&format!("vmledger unack {}", storm.text())));
    ledger.text(&format!("unack {storm}"));
    assert_eq!(ledger.findings().len(), 7);
}

#[test]
fn it_needs_a_reason_a_future_and_an_open_finding() {
    let ledger = with_orphans("", 1);
    let id = ledger.json("leaks")["items"][0]["id"].take();
    assert_eq!(ledger.run(&format!("ack {id}")).status, 2);
    assert!(ledger.refusal(&format!("ack {id} --reason ' '")).contains("give a `reason`"));
    assert!(ledger.refusal(&format!("ack {id} --reason x --until 2020-01-01")).contains("has passed"));
    assert!(ledger.refusal("ack f-000000000000 --reason x").contains("no finding has the id"));

    let server = Server::start(&ledger, "serve");
    let request = server.request(Method::PUT, &format!("/v1/leaks/{}/ack", id.text()));
    assert_eq!(
        Answer::to(request.json(&json!({"reason": "in a body"}))).ok()["acknowledgement"]["reason"],
        "in a body"
    );
    ledger.trail(&[Instance::new("i-1", at("08:00")).termination(at("09:00"))]);
    assert!(ledger.refusal(&format!("ack {id} --reason x")).contains("has been closed since"));
}

#[test]
fn a_second_one_takes_the_place_of_the_first_only_when_asked_to() {
    let ledger = with_orphans("", 1);
    let id = ledger.json("leaks")["items"][0]["id"].take();
    let ack = |flags: &str| ledger.run(&format!("ack {id} {flags}"));
    assert_eq!([ack("--reason vendor --by first").status, ack("--reason vendor --by first").status], [0, 0]);
    let second = ack("--reason mine --by second");
    assert!(
        second.status == 1
            && second.stderr.contains("already acknowledged by first")
            && second.stderr.contains("vendor")
    );

    let server = Server::start(&ledger, "serve");
    let word = |word| json!({"subject": id, "occurred_at": now(), "acknowledged": word});
    assert!(server.post("/v1/events", &word(json!({"reason": "mine"}))).is(409, "withdraw that first"));
    assert!(ack("--reason mine --by second --replace").stdout.contains("acknowledged by second"));
    server.post("/v1/events", &json!([word(json!({"withdrawn": true})), word(json!({"reason": "third"}))])).ok();
}
