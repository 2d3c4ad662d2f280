//! The same input gives the same answers in embedded and in cluster mode.

use std::collections::BTreeSet;

use dir_test::{Fixture, dir_test};
use rdkafka::Message;
use serde_json::{Value, json};

use super::{Peers, Site, launch};
use crate::harness::{Embedded, Json, Ledger, Server, at, block_on, now};
use crate::incidents::Incident;
use crate::simulator;

/// Every answer, less what tells when and in which batch the ledger learned it.
fn answers(server: &Server) -> Vec<Value> {
    let get = |path: &str| server.ask(&format!("/v1/{path}at=2030-01-01")).ok();
    let (vms, leaks) = (get("vms?limit=1000&"), get("leaks?all=true&limit=1000&"));
    let show = |id: &str| get(&format!("vms/{}?", id.replace('/', "%2F")));
    let shown = [&vms, &leaks].map(|it| it.column("id")).concat().into_iter().map(show);
    let said = |event: &Value| json!(["id", "subject", "summary", "evidence"].map(|field| &event[field])).to_string();
    let events: BTreeSet<String> = all_events(server, "").iter().map(said).collect();
    let histories = ["replay", "diff", "waste"].map(|route| get(&format!("{route}?from=2010-01-01&")));
    let others = [get("claims?limit=1000&"), get("vms?search=A&"), get("plan?max_age=100y&"), json!(events)];
    shown.collect::<Vec<_>>().into_iter().chain([vms, leaks]).chain(histories).chain(others).collect()
}

fn all_events(server: &Server, query: &str) -> Vec<Value> {
    let (mut events, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(parameter) = cursor {
        let page = server.ask(&format!("/v1/events?{query}{parameter}")).ok();
        events.extend(page.items().to_vec());
        cursor = page["next"].as_str().map(|next| format!("&cursor={next}"));
    }
    events
}

#[dir_test(dir: "$CARGO_MANIFEST_DIR/../../tests", glob: "*/*/incident.json", loader: Incident::at)]
fn gives_the_same_answers(fixture: Fixture<Incident>) {
    let Some(peers) = Peers::shared() else { return };
    let (incident, site) = (fixture.content(), Site::on(peers));
    let config = incident.configuration();
    let [embedded, cluster] = [Ledger::configured(&config), site.ledger(&config)].map(|ledger| {
        let server = Server::start(&ledger, "serve");
        let client = Ledger::new().with_env([("VMLEDGER_SERVER", &server.url)]);
        incident.import(&client, incident.imports.iter());
        incident.checks.iter().for_each(|check| check.assert_on(&client));
        assert_eq!(client.json("verify")["differences"], json!([]));
        answers(&server)
    });
    assert_eq!(embedded.len(), cluster.len());
    embedded.iter().zip(&cluster).for_each(|(embedded, cluster)| assert_eq!(embedded, cluster));
    let partitions: BTreeSet<_> = peers.kafka.messages(&site.name).iter().map(Message::partition).collect();
    assert!(partitions.len() > 1);
}

#[test]
#[ignore = "it is long"]
fn a_simulated_fleet_gives_the_same_answers_after_each_import() {
    let Some(peers) = Peers::shared() else { return };
    std::thread::scope(|threads| {
        // Each is of another stack, in the hardest world.
        for seed in [3, 9, 17, 31, 45, 51, 65, 79] {
            let site = Site::on(peers);
            threads.spawn(move || {
                block_on(async {
                    let cluster = Embedded::serving(site.location()).await;
                    assert_eq!(simulator::play(seed, Some(&cluster)).await.failures, [""; 0]);
                    assert_eq!(cluster.post("/v1/verify").await["differences"], json!([]));
                });
            });
        }
    });
}

#[test]
fn every_command_works_without_a_service() {
    let Some(peers) = Peers::shared() else { return };
    let incident = Incident::named("machineset-launch-storm");
    let [embedded, cluster] = [Ledger::new(), Site::on(peers).ledger("")].map(|ledger| {
        incident.import(&ledger, incident.imports.iter());
        let mistake = ledger.trail(&[crate::sources::aws::Instance::new("i-0", at("08:00")).launch()]);
        ledger.text(&format!("retract {}", mistake["batch"].text()));
        ledger.text("retire quay-k7x2m --at 2026-01-01");
        let mut printed = vec![ledger.text("rebuild"), ledger.text("verify")];
        let vm = ledger.json("vms").column("id")[0].to_owned();
        let queries = ["leaks", "vms", "claims", &format!("show {vm}"), "leaks --known-at now"];
        printed.extend(queries.map(|query| ledger.text(&format!("{query} --at 2026-02-01"))));
        printed.push(ledger.json(&format!("events --subject {vm}")).column("evidence").concat());
        printed.push(ledger.json("sources").column("scope").concat());
        printed
    });
    assert_eq!(embedded, cluster);
}

#[test]
fn pages_of_events_hold_each_once_and_in_order_of_arrival() {
    let Some(peers) = Peers::shared() else { return };
    let ledger = Site::on(peers).ledger("");
    let server = Server::start(&ledger, "serve");
    let tag = |round| json!({"subject": "aws:i-0", "occurred_at": at("09:00"), "tagged": {"tags": {"round": round}}});
    for round in ["a", "b", "c"] {
        let launches = (0..6).map(|number| launch(&format!("i-{round}{number}")));
        server.post("/v1/events?wait=true", &launches.chain([tag(round)]).collect()).ok();
    }
    let events = all_events(&server, "limit=4");
    assert_eq!((events.len(), &events), (21, &all_events(&server, "limit=100")));
    assert!(json!(events).column("recorded_at").iter().map(|it| model::Time::parse(it)).is_sorted());
    let own = json!(all_events(&server, "limit=2&subject=aws:i-0"));
    assert_eq!(own.column("summary"), ["tagged round=a", "tagged round=b", "tagged round=c"]);

    let resume = server.ask("/v1/events").ok()["resume"].take();
    server.post("/v1/events", &launch("i-new")).ok();
    assert_eq!(server.ask(&format!("/v1/events?cursor={}", resume.text())).ok().column("subject"), ["aws:i-new"]);
}

#[test]
fn text_that_postgresql_cannot_hold_or_index_stays_whole() {
    let Some(peers) = Peers::shared() else { return };
    let long: String = std::iter::repeat_with(fastrand::alphanumeric).take(20_000).collect();
    let tags = json!({"kubernetes.io/cluster/a\0'?$1\u{1}": "owned", "aws:autoscaling:groupName": long});
    let [embedded, cluster] = [Ledger::new(), Site::on(peers).ledger("")].map(|ledger| {
        let server = Server::start(&ledger, "serve");
        server.post("/v1/events?wait=true", &launch("i-\0").with(json!({"allocated": {"tags": tags}}))).ok();
        assert!(server.post("/v1/events", &launch(&long)).is(400, "its subject is longer than 512 bytes"));
        assert_eq!(server.ask("/v1/vms?cluster=a%00'?$1%01").ok().column("id"), ["aws:i-\0"]);
        assert_eq!(server.post("/v1/verify", &json!({})).ok()["ok"], true);
        server.ask(&format!("/v1/vms/{long}")).ok()
    });
    assert_eq!((&cluster, cluster["vms"].items().len()), (&embedded, 1));
}

#[test]
fn a_service_answers_of_the_past_and_the_present_on_the_same_connections() {
    let Some(peers) = Peers::shared() else { return };
    let incident = Incident::named("machineset-launch-storm");
    let ledger = Site::on(peers).ledger("");
    let server = Server::start(&ledger, "serve");
    let client = Ledger::new().with_env([("VMLEDGER_SERVER", &server.url)]);
    let ask = |known_at: &str| {
        let routes = ["leaks?all=true", "vms?search=worker", "claims?", "replay?from=2010-01-01", "sources?"];
        routes.map(|route| server.ask(&format!("/v1/{route}&at=2030-01-01{known_at}")).ok()["items"].take())
    };
    let mut history = Vec::new();
    for step in &incident.imports {
        incident.import(&client, [step].into_iter());
        history.push((format!("&known_at={}", now()), ask("")));
    }
    let present = ask("");
    for (known_at, then) in history {
        assert_eq!([ask(&known_at), ask("")], [then, present.clone()], "{known_at}");
    }
}

#[test]
fn a_ledger_moves_to_cluster_mode_and_back_with_both_clocks() {
    let Some(peers) = Peers::shared() else { return };
    let incident = Incident::named("machineset-launch-storm");
    let (original, cluster, copy) = (Ledger::new(), Site::on(peers).ledger(""), Ledger::new());
    incident.import(&original, incident.imports.iter());
    let midway = original.json("sources")["imports"][2]["recorded_at"].take();
    let knowledge = |ledger: &Ledger| {
        let mut events: Vec<String> = ledger.json("events").items().iter().map(Value::to_string).collect();
        events.sort();
        (ledger.json(&format!("leaks --all --known-at {midway}")), ledger.conclusions(), events)
    };
    for (from, to) in [(&original, &cluster), (&cluster, &copy)] {
        from.text(&format!("export {}", to.path("export").display()));
        to.text("restore export");
        assert!(knowledge(to) == knowledge(&original));
    }
    assert_ne!(knowledge(&copy).0["items"], copy.json("leaks --all")["items"]);
}
