//! A topic that would forget, or has.

use rdkafka::admin::{NewTopic, ResourceSpecifier, TopicReplication};
use rdkafka::{Offset, TopicPartitionList};
use rustix::process::Signal;
use serde_json::Value;

use super::peers::{Kafka, Node, Postgres, programs};
use super::{Peers, Site, encoded, launch};
use crate::harness::{Json, Ledger, Server, eventually, free_port};

const FIT: [(&str, &str); 2] = [("retention.ms", "-1"), ("message.timestamp.type", "LogAppendTime")];

fn create(kafka: &Kafka, name: &str, settings: &[(&str, &str)]) {
    let topic = NewTopic::new(name, 1, TopicReplication::Fixed(1));
    let topic = settings.iter().fold(topic, |topic, (key, value)| topic.set(key, value));
    let create =
        || kafka.administer(async |admin, options| admin.create_topics([&topic], options).await.unwrap().pop());
    eventually("the topic is made", || create()?.ok());
}

fn delete(kafka: &Kafka, name: &str) {
    assert!(kafka.administer(async |admin, options| admin.delete_topics(&[name], options).await).unwrap()[0].is_ok());
}

/// A ledger on a topic of one partition, which has folded two launches.
fn folded(peers: &Peers) -> (Site, Ledger, Server) {
    let site = Site::on(peers);
    let ledger = site.ledger("[topic]\npartitions = 1");
    let server = Server::start(&ledger, "serve");
    server.post("/v1/events?wait=true", &Value::from_iter(["i-1", "i-2"].map(launch))).ok();
    (site, ledger, server)
}

/// It says so everywhere, and still answers with what it had.
fn assert_stops(server: &Server, words: &str) {
    eventually(words, || server.gap("halted").filter(|gap| gap.contains(words)));
    assert!(server.ask("/readyz").is(503, words));
    eventually("it logs why", || server.process.output().contains(words).then_some(()));
    assert_eq!(server.vms(), ["aws:i-1", "aws:i-2"]);
}

#[test]
fn it_is_created_to_keep_every_event() {
    let Some(peers) = Peers::shared() else { return };
    let site = Site::on(peers);
    site.ledger("").text("sources");
    let topic = ResourceSpecifier::Topic(&site.name);
    let described = peers.kafka.administer(async |admin, options| admin.describe_configs([&topic], options).await);
    let described = described.unwrap().remove(0).unwrap();
    for (key, value) in
        [("retention.bytes", "-1"), ("cleanup.policy", "delete"), ("flush.messages", "1")].iter().chain(&FIT)
    {
        let entry = described.get(key).unwrap();
        assert_eq!((entry.value.as_deref(), entry.is_default), (Some(*value), false), "{key}");
    }
}

#[test]
fn one_that_would_forget_is_refused() {
    let Some(peers) = Peers::shared() else { return };
    for (key, value) in [
        ("retention.ms", "604800000"),
        ("retention.bytes", "1000000000"),
        ("cleanup.policy", "compact,delete"),
        ("unclean.leader.election.enable", "true"),
        ("message.timestamp.type", "CreateTime"),
        ("max.message.bytes", "1000"),
    ] {
        let site = Site::on(peers);
        let others = FIT.into_iter().filter(|(other, _)| *other != key);
        create(&peers.kafka, &site.name, &others.chain([(key, value)]).collect::<Vec<_>>());
        let ledger = site.ledger("");
        eventually("it is refused", || (ledger.run("sources").status == 1).then_some(()));
        let refusal = ledger.refusal("serve --listen 127.0.0.1:0");
        assert!(refusal.contains("is not fit") && refusal.contains(key), "{refusal}");
    }
}

#[test]
fn expired_history_stops_the_projector_and_a_rebuild() {
    let Some(peers) = Peers::shared() else { return };
    let (site, ledger, server) = folded(peers);
    drop(server);
    let mut expired = TopicPartitionList::new();
    expired.add_partition_offset(&site.name, 0, Offset::Offset(1)).unwrap();
    peers.kafka.administer(async |admin, options| admin.delete_records(&expired, options).await.unwrap());

    assert!(ledger.refusal("rebuild").contains("history is lost"));
    assert!(ledger.refusal("export all").contains("history is lost") && !ledger.path("all").exists());
    assert_stops(&Server::start(&ledger, "serve"), "history is lost");
}

#[test]
fn one_that_was_deleted_is_not_made_again() {
    let Some(peers) = Peers::shared() else { return };
    let (site, ledger, server) = folded(peers);
    delete(&peers.kafka, &site.name);
    assert_stops(&server, "does not exist");
    assert!(server.post("/v1/events", &launch("i-3")).is(503, "does not exist"));
    assert_eq!(ledger.run("leaks --check").status, 4);
    assert_stops(&server, "does not exist");
}

#[test]
fn one_that_was_made_anew_stops_the_projector_until_a_rebuild() {
    let Some(peers) = Peers::shared() else { return };
    let (site, ledger, server) = folded(peers);
    drop(server);
    delete(&peers.kafka, &site.name);
    create(&peers.kafka, &site.name, &FIT);
    // Even the same events, and more of them.
    ["i-1", "i-2", "i-3"].iter().for_each(|id| peers.kafka.produce(&site.name, 0, &encoded(launch(id)), &[]));

    let server = Server::start(&ledger, "serve");
    assert_stops(&server, "made anew");
    ledger.text("rebuild");
    server.until_projector();
    assert_eq!((server.vms().len(), server.gap("halted")), (3, None));
}

#[test]
fn a_newer_schema_stops_the_projector_after_what_came_before() {
    let Some(peers) = Peers::shared() else { return };
    let site = Site::on(peers);
    create(&peers.kafka, &site.name, &FIT);
    for (id, version) in [("i-1", "1"), ("i-2", "1"), ("i-3", "99"), ("i-4", "1")] {
        peers.kafka.produce(&site.name, 0, &encoded(launch(id)), &[("vmledger-schema", version)]);
    }
    let ledger = site.ledger("");
    assert_stops(&Server::start(&ledger, "serve"), "offset 2 of partition 0 has schema version 99");
}

#[test]
fn a_property_that_would_lose_events_or_show_a_secret_is_refused() {
    for (property, words) in [
        ("acks = 1", "`acks`: it is fixed at all"),
        (r#""topic.request.required.acks" = 0"#, "it is fixed at all"),
        (r#""enable.idempotence" = false"#, "it is fixed at true"),
        (r#""sasl.password" = "hunter2""#, "`sasl.password` is a secret"),
        (r#""sasl.pasword" = "hunter2""#, "No such configuration property"),
        (r#"sasl.password = "hunter2""#, "a name with dots in it needs quotes"),
    ] {
        let ledger = Ledger::configured(&format!("[kafka_properties]\n{property}"));
        let refusal =
            ledger.with_env([("VMLEDGER_KAFKA", "127.0.0.1:1")]).refusal("leaks --database-url postgres://127.0.0.1:1");
        assert!(refusal.contains(words) && !refusal.contains("hunter2"), "{refusal}");
    }
}

#[test]
#[ignore = "it is long"]
fn tls_and_sasl_work_and_a_refused_login_is_named() {
    let Some(_) = programs() else { return };
    let keys = Ledger::new();
    keys.certify();
    keys.write("both", ["key", "certificate"].map(|name| std::fs::read(keys.path(name)).unwrap()).concat());

    let [plain, secure, controller] = [(); 3].map(|()| free_port());
    let properties = [
        format!("listeners=PLAINTEXT://127.0.0.1:{plain},SASL_SSL://127.0.0.1:{secure},CONTROLLER://127.0.0.1:{controller}"),
        "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT".into(),
        "ssl.keystore.type=PEM".into(),
        format!("ssl.keystore.location={}", keys.path("both").display()),
        "sasl.enabled.mechanisms=PLAIN".into(),
        r#"listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_ledger="right-one";"#.into(),
    ];
    let kafka = Kafka::when_ready(vec![Node::start(plain, controller, &properties)]);
    let peers = Peers { kafka, postgres: Postgres::start("postgres", "") };
    let site = Site { brokers: format!("127.0.0.1:{secure}"), ..Site::on(&peers) };
    let ledger = |password: &str| {
        let toml = format!(
            r#"[kafka_properties]
            "security.protocol" = "sasl_ssl"
            "ssl.ca.location"   = {:?}
            "sasl.mechanisms"   = "PLAIN"
            "sasl.username"     = "ledger"
            "sasl.password"     = {{ env = "PASSWORD" }}"#,
            keys.path("certificate")
        );
        site.ledger(&toml).with_env([("PASSWORD", password)])
    };

    let right = ledger("right-one");
    let server = Server::start(&right, "serve");
    server.post("/v1/events?wait=true", &launch("i-1")).ok();
    assert_eq!(right.json("events").column("subject"), ["aws:i-1"]);
    let refusal = ledger("wrong-one").refusal("events");
    assert!(refusal.contains("Invalid username or password") && !refusal.contains("wrong-one"), "{refusal}");
}

#[test]
#[ignore = "it is long"]
fn with_two_brokers_either_can_be_down_when_it_is_made_and_when_it_is_written() {
    let Some(mut peers) = Peers::with_one_controller(2) else { return };
    let of_two_in_step = Site::on(&peers);
    let topic = NewTopic::new(&of_two_in_step.name, 1, TopicReplication::Fixed(2)).set("min.insync.replicas", "2");
    let topic = FIT.iter().fold(topic, |topic, (key, value)| topic.set(key, value));
    peers.kafka.administer(async |admin, options| admin.create_topics([&topic], options).await.unwrap());
    let ledger = of_two_in_step.ledger("");
    let server = Server::start(&ledger, "serve");
    eventually("it says so", || {
        server.process.output().contains("ingest stops whenever one broker is down").then_some(())
    });

    // It knows only the broker that stays up.
    peers.kafka.nodes[1].process.stop(Signal::TERM);
    let site = Site { brokers: peers.kafka.brokers().split(',').next().unwrap().into(), ..Site::on(&peers) };
    let ledger = site.ledger("");
    let server = Server::start(&ledger, "serve");
    eventually("it takes events", || (server.post("/v1/events?wait=true", &launch("i-1")).status == 200).then_some(()));
    let metadata =
        peers.kafka.administer(async |admin, _| admin.inner().fetch_metadata(Some(&site.name), super::PATIENCE));
    assert!(metadata.unwrap().topics()[0].partitions().iter().all(|partition| partition.replicas().len() == 2));
}
