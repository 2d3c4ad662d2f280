//! Each half of the ledger goes on without the other.

use rustix::process::Signal;
use serde_json::json;

use super::{Peers, Site, launch};
use crate::harness::{Json, Server, at, eventually};
use crate::incidents::Incident;
use crate::sources::aws::{self, Instance};

#[test]
#[ignore = "it is long"]
fn with_postgresql_down_ingest_goes_on_and_with_kafka_down_queries_do() {
    let Some(mut peers) = Peers::own(1) else { return };
    let ledger = Site::on(&peers).ledger("");
    let server = Server::start(&ledger, "serve");
    server.post("/v1/events?wait=true", &launch("i-1")).ok();

    peers.postgres.stop();
    let late = Server::start(&ledger, "serve --role ingest");
    late.post("/v1/events", &launch("i-2")).ok();
    let listing = aws::describe(&[&Instance::new("i-3", at("07:00"))]);
    server.post(&format!("/v1/import?observed_at={}", at("08:00")), &listing).ok();
    assert!(server.post("/v1/events?wait=true", &launch("i-4")).is(503, "the log has the events"));
    assert!(server.ask("/v1/vms").is(503, "the store is unavailable"));
    assert_eq!(late.ask("/readyz").ok()["lag"], json!(null));
    peers.postgres.start_again();
    eventually("it has caught up", || (server.ask("/v1/vms").body["items"].as_array()?.len() == 4).then_some(()));

    peers.kafka.nodes[0].process.stop(Signal::KILL);
    eventually("it has noticed", || server.gap("unreachable"));
    assert!(server.post("/v1/events", &launch("i-5")).is(503, "Kafka is unavailable"));
    eventually("ingest is not ready", || (late.ask("/readyz").status == 503).then_some(()));
    assert_eq!([server.vms().len(), ledger.json("vms").items().len()], [4, 4]);
    assert_eq!(server.ask("/readyz").ok()["problems"].items().len(), 1);
    peers.kafka.nodes[0].start_again();
    eventually("it takes events again", || {
        (server.post("/v1/events?wait=true", &launch("i-5")).status == 200).then_some(())
    });
    assert_eq!(ledger.json("verify")["ok"], true);
}

#[test]
fn a_dropped_database_comes_back_from_the_topic_with_what_was_known_when() {
    let Some(peers) = Peers::shared() else { return };
    let (site, incident) = (Site::on(peers), Incident::named("machineset-launch-storm"));
    let ledger = site.ledger("");
    let server = Server::start(&ledger, "serve");
    incident.import(&ledger, incident.imports.iter());
    let midway = ledger.json("sources")["imports"][2]["recorded_at"].take();
    let knowledge = || {
        (
            ledger.json(&format!("leaks --all --known-at {midway}")),
            ledger.conclusions(),
            ledger.json("sources")["imports"].take(),
        )
    };
    let (before, vms) = (knowledge(), server.ask("/v1/vms").ok());
    assert_ne!(before.0["items"], ledger.json("leaks --all")["items"]);

    peers.postgres.run("postgres", &format!("DROP DATABASE {} WITH (FORCE)", site.name));
    assert!(ledger.refusal("leaks").contains("does not exist"));
    peers.postgres.run("postgres", &format!("CREATE DATABASE {}", site.name));
    eventually("the service has folded it again", || (server.ask("/v1/vms").body == vms).then_some(()));
    assert!(knowledge() == before);
}
