//! Cluster mode, against real servers.

mod compose;
mod conformance;
mod dashboards;
mod faults;
mod neighbours;
mod notices;
mod outages;
mod pages;
mod peers;
mod projector;
mod prometheus;
mod sql;
mod topic;
mod whole_path;

use std::time::Duration;

use app::Location;
use log::kafka::{KafkaSettings, TopicSettings};
use peers::{Kafka, Peers};
use rdkafka::admin::{AdminClient, AdminOptions};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::{Header, OwnedHeaders, OwnedMessage};
use rdkafka::producer::{FutureProducer, FutureRecord};
use rdkafka::{Offset, TopicPartitionList};
use serde_json::{Value, json};

use crate::harness::{Json, Ledger, Server, at, block_on, eventually};

const PATIENCE: Duration = Duration::from_secs(30);

/// A topic and a database of one name, which no other test uses.
struct Site {
    name: String,
    brokers: String,
    database_url: String,
}

impl Site {
    fn on(peers: &Peers) -> Self {
        let name = format!("t{}", fastrand::u64(..));
        peers.postgres.run("postgres", &format!("CREATE DATABASE {name}"));
        Self { brokers: peers.kafka.brokers(), database_url: peers.postgres.url(&name), name }
    }

    fn ledger(&self, toml: &str) -> Ledger {
        Ledger::configured(toml).with_env([
            ("VMLEDGER_KAFKA", &self.brokers),
            ("VMLEDGER_DATABASE_URL", &self.database_url),
            ("VMLEDGER_TOPIC", &self.name),
        ])
    }

    fn location(&self) -> Location {
        let mut topic = TopicSettings::default();
        topic.name.clone_from(&self.name);
        let kafka = KafkaSettings { brokers: self.brokers.clone(), topic, properties: Default::default() };
        Location::Cluster { kafka, database_url: self.database_url.clone() }
    }
}

fn launch(id: &str) -> Value {
    json!({"subject": format!("aws:{id}"), "occurred_at": at("08:00"), "allocated": {"instance_type": "m5.large"}})
}

fn encoded(event: Value) -> Vec<u8> {
    prost::Message::encode_to_vec(&serde_json::from_value::<proto::Event>(event).unwrap())
}

impl Server {
    fn vms(&self) -> Vec<String> {
        self.ask("/v1/vms?limit=1000").ok().column("id").into_iter().map(String::from).collect()
    }

    /// The message of the gap of this kind.
    fn gap(&self, kind: &str) -> Option<String> {
        let leaks = self.ask("/v1/leaks").ok();
        Some(leaks["coverage"]["gaps"].items().iter().find(|gap| gap["kind"] == kind)?["message"].text().into())
    }

    fn is_projector(&self) -> bool {
        self.ask("/readyz").body["projector"] == true
    }

    fn until_projector(&self) {
        eventually("it is the projector", || self.is_projector().then_some(()));
    }
}

/// What another system might do to a topic.
impl Kafka {
    fn administer<T>(&self, call: impl AsyncFnOnce(&AdminClient<DefaultClientContext>, &AdminOptions) -> T) -> T {
        block_on(call(&self.config().create().unwrap(), &AdminOptions::new().operation_timeout(Some(PATIENCE))))
    }

    fn produce(&self, topic: &str, partition: i32, value: &[u8], headers: &[(&str, &str)]) {
        let producer: FutureProducer = self.config().create().unwrap();
        let add =
            |headers: OwnedHeaders, &(key, value): &(&str, &str)| headers.insert(Header { key, value: Some(value) });
        let record = FutureRecord::<(), _>::to(topic).partition(partition).payload(value);
        block_on(producer.send(record.headers(headers.iter().fold(OwnedHeaders::new(), add)), PATIENCE)).unwrap();
    }

    fn messages(&self, topic: &str) -> Vec<OwnedMessage> {
        let consumer: BaseConsumer = self.config().set("group.id", "test").create().unwrap();
        let (mut partitions, mut total) = (TopicPartitionList::new(), 0);
        for partition in consumer.fetch_metadata(Some(topic), PATIENCE).unwrap().topics()[0].partitions() {
            partitions.add_partition_offset(topic, partition.id(), Offset::Offset(0)).unwrap();
            total +=
                eventually("it has a leader", || consumer.fetch_watermarks(topic, partition.id(), PATIENCE).ok()).1;
        }
        consumer.assign(&partitions).unwrap();
        let arrivals = std::iter::from_fn(|| consumer.poll(PATIENCE));
        arrivals.filter_map(|message| Some(message.ok()?.detach())).take(total as usize).collect()
    }
}
