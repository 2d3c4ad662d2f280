//! Other systems on the topic.

use std::collections::BTreeSet;
use std::process::Command;

use rdkafka::admin::NewPartitions;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::{Value, json};

use super::peers::programs;
use super::{PATIENCE, Peers, Site, encoded, launch};
use crate::harness::{Json, Run, Server, eventually};

#[test]
fn javas_client_reads_what_vmledger_wrote_and_writes_to_the_same_partitions() {
    let Some(peers) = Peers::shared() else { return };
    let site = Site::on(peers);
    let ledger = site.ledger("");
    let server = Server::start(&ledger, "serve");
    server.post("/v1/events", &(0..40).map(|number| launch(&format!("i-{number}-é"))).collect()).ok();

    let class_path = format!("{0}/classes:{0}/libs/*", programs().unwrap().display());
    let java = ["-Dfile.encoding=UTF-8", "-cp", &class_path, "Neighbour", &site.brokers, &site.name];
    let neighbour = Run::of(Command::new("java").args(java));
    assert_eq!((neighbour.status, neighbour.stdout.lines().count()), (0, 40), "{neighbour:?}");
    let mut partitions = BTreeSet::new();
    for line in neighbour.stdout.lines() {
        let [key, subject, instance_type, read, written] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        assert_eq!([key, instance_type, read], [subject, "m5.large", written]);
        partitions.insert(read);
    }
    assert_eq!(partitions.len(), 6);
    eventually("each has ended", || (server.ask("/v1/vms").ok().column("ended_by") == ["neighbour"; 40]).then_some(()));
}

#[test]
fn a_message_that_is_no_event_is_passed_over_and_shown_until_it_is_dismissed() {
    let Some(peers) = Peers::shared() else { return };
    let site = Site::on(peers);
    let ledger = site.ledger("");
    ledger.text("sources");
    let timeless = launch("i-0").with(json!({"occurred_at": null}));
    for value in [b"{not protobuf}".to_vec(), Vec::new(), encoded(timeless), encoded(launch("i-1"))] {
        peers.kafka.produce(&site.name, 3, &value, &[]);
    }
    let gaps = || {
        let gaps = ledger.json("leaks")["coverage"]["gaps"].take();
        Value::from_iter(gaps.items().iter().filter(|gap| gap["kind"] == "unreadable").cloned())
    };
    assert_eq!(ledger.json("vms").column("id"), ["aws:i-1"]);
    let mut messages: Vec<String> = gaps().column("message").into_iter().map(String::from).collect();
    messages.sort();
    assert_eq!(messages.len(), 3);
    for (offset, cause) in
        ["it is not a vmledger.v1.Event", "it has no change", "`occurred_at` is missing"].iter().enumerate()
    {
        let expected = format!("the message at offset {offset} of partition 3 was passed over: {cause}");
        assert!(messages[offset].starts_with(&expected), "{}", messages[offset]);
    }
    assert!(ledger.run("export all").stderr.contains("Left out 3 messages"));

    for batch in gaps().column("subject") {
        assert!(ledger.text(&format!("retract {batch}")).starts_with("Dismissed"));
    }
    ledger.text("rebuild");
    assert_eq!(gaps(), json!([]));
}

#[test]
fn a_producer_cannot_backdate_what_the_ledger_knew() {
    let Some(peers) = Peers::shared() else { return };
    let site = Site::on(peers);
    let ledger = site.ledger("");
    let server = Server::start(&ledger, "serve");
    let backdated = |id| launch(id).with(json!({"recorded_at": "2020-01-01T00:00:00Z"}));
    peers.kafka.produce(&site.name, 0, &encoded(backdated("i-1")), &[]);
    server.post("/v1/events", &backdated("i-2")).ok();
    assert_eq!(ledger.json("vms --known-at 2021-01-01").items().len(), 0);
    assert_eq!(ledger.json("vms --known-at 2100-01-01").items().len(), 2);
}

#[test]
fn transactions_leave_gaps_and_partitions_are_added() {
    let Some(peers) = Peers::shared() else { return };
    let site = Site::on(peers);
    let ledger = site.ledger("");
    let server = Server::start(&ledger, "serve");
    let producer: BaseProducer = peers.kafka.config().set("transactional.id", &site.name).create().unwrap();
    producer.init_transactions(PATIENCE).unwrap();
    for (id, is_committed) in [("i-1", true), ("i-aborted", false), ("i-2", true), ("i-aborted", false)] {
        producer.begin_transaction().unwrap();
        producer.send(BaseRecord::<(), _>::to(&site.name).partition(0).payload(&encoded(launch(id)))).unwrap();
        producer.flush(PATIENCE).unwrap();
        if is_committed { producer.commit_transaction(PATIENCE) } else { producer.abort_transaction(PATIENCE) }
            .unwrap();
    }
    let more = NewPartitions::new(&site.name, 8);
    peers.kafka.administer(async |admin, options| admin.create_partitions([&more], options).await.unwrap());
    peers.kafka.produce(&site.name, 7, &encoded(launch("i-3")), &[]);

    let has_all = || server.vms() == ["aws:i-1", "aws:i-2", "aws:i-3"] && server.ask("/readyz").body["lag"] == 0;
    eventually("it has come to the end", || has_all().then_some(()));
    assert_eq!(ledger.json("verify")["ok"], true);
}
