//! From live sources, through Kafka and PostgreSQL, to an answer.

use std::collections::BTreeSet;

use prost::Message as _;
use rdkafka::Message;
use rustix::process::Signal;
use serde_json::json;

use super::{Peers, Site};
use crate::harness::{Json, Server, eventually, now};
use crate::live::api_server::{ApiServer, MACHINES};
use crate::live::moto::{ACCOUNT, Moto};
use crate::sources::aws::{Instance, event_bridge};

const SOURCES: &str = "[[source]]\ntype = 'aws'\nregions = ['us-west-2']\nlookup_events = false\nevery = '1s'\n[[source]]\ntype = 'kubernetes'\nevery = '1s'\n";

#[test]
fn each_route_reaches_the_topic_and_each_source_has_one_poller_that_another_takes_over_from() {
    let (Some(moto), Some(cluster), Some(peers)) = (Moto::start(), ApiServer::start(None), Peers::shared()) else {
        return;
    };
    let site = Site::on(peers);
    let ledger = site.ledger(SOURCES).and_env(moto.variables());
    cluster.log_in(&ledger);
    let api = Server::start(&ledger, "serve --role project,api");
    let polled_by = |server: &Server| server.process.output().matches("this process now polls a source").count();
    let mut first = Server::start(&ledger, "serve --role ingest");
    eventually("it polls both", || (polled_by(&first) == 2).then_some(()));
    let second = Server::start(&ledger, "serve --role ingest");
    ledger.until_watching();

    let vm = Instance { account: ACCOUNT, ..Instance::new(&moto.launch("web"), now()) };
    for record in [vm.launch(), vm.tagging("CreateTags", now(), json!([{"key": "team", "value": "shop"}]))] {
        second.post("/v1/webhooks/eventbridge", &event_bridge("AWS API Call via CloudTrail", now(), record)).ok();
    }
    cluster.add_node("node-1", &vm.id);
    cluster.set_taints("node-1", &["example.com/drain"]);
    let shown = |name: &str| api.ask(&format!("/v1/vms/{name}")).body;
    let has = |name: &str, kind| shown(name)["timeline"].as_array()?.iter().any(|it| it["kind"] == kind).then_some(());
    ["allocated", "tagged", "tainted"].into_iter().for_each(|kind| eventually(kind, || has(&vm.id, kind)));
    assert_eq!(polled_by(&second), 0);

    // No list can show this Machine, so only a watch from the first process's checkpoint does.
    first.process.signal(Signal::STOP);
    cluster.add_machine("brief", "i-9");
    cluster.delete(MACHINES, "brief");
    moto.terminate(&vm.id);
    first.process.stop(Signal::KILL);
    eventually("the other has the Machine", || has("brief", "released"));
    eventually("the other has the end", || (shown(&vm.id)["vm"]["state"] == "terminated").then_some(()));
    assert_eq!(polled_by(&second), 2);
    assert_eq!(shown(&vm.id)["claims"][0]["taints"].column("key"), ["example.com/drain"]);

    let events =
        peers.kafka.messages(&site.name).into_iter().map(|it| proto::Event::decode(it.payload().unwrap()).unwrap());
    let said: BTreeSet<String> = events.map(|it| format!("{}: {}", it.source, explain::describe(&it))).collect();
    for expected in [
        "cloudtrail: launched as m5.large",
        "cloudtrail: tagged team=shop",
        "describe-instances: listed as terminated",
        "kubernetes-watch: Node node-1 written",
    ] {
        assert!(said.contains(expected), "{said:?}");
    }
}
