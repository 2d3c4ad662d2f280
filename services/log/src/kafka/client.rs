//! How every Kafka client is configured.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::{ClientConfig, ClientContext};

use super::TopicSettings;
use crate::{Error, Result};

/// No event may be lost or skipped, so the configuration cannot change these.
const FIXED: [(&str, &str); 11] = [
    ("acks", "all"),
    ("allow.auto.create.topics", "false"),
    ("auto.offset.reset", "error"),
    ("check.crcs", "true"),
    ("delivery.report.only.error", "false"),
    ("enable.auto.commit", "false"),
    ("enable.idempotence", "true"),
    ("enable.partition.eof", "false"),
    ("isolation.level", "read_committed"),
    ("message.max.bytes", "1000000"),
    // As Java's client chooses.
    ("partitioner", "murmur2_random"),
];

const DEFAULTS: [(&str, &str); 12] = [
    ("client.id", "vmledger"),
    ("compression.type", "zstd"),
    // Offsets are never committed, but a consumer must name a group.
    ("group.id", "vmledger"),
    // Long enough for a new leader to be chosen, and within most senders' patience.
    ("message.timeout.ms", "25000"),
    ("queue.buffering.max.kbytes", "65536"),
    ("reconnect.backoff.max.ms", "1000"),
    // OpenSSL is built in, so it does not know where the system keeps its certificates.
    ("ssl.ca.location", "probe"),
    // Each partition is fetched ahead by itself, so by little and often.
    ("fetch.queue.backoff.ms", "10"),
    ("fetch.wait.max.ms", "100"),
    ("max.partition.fetch.bytes", "262144"),
    ("queued.max.messages.kbytes", "2048"),
    ("socket.nagle.disable", "true"),
];

/// librdkafka's other names for some of those.
const ALIASES: [(&str, &str); 6] = [
    ("auto.commit.enable", "enable.auto.commit"),
    ("compression.codec", "compression.type"),
    ("delivery.timeout.ms", "message.timeout.ms"),
    ("fetch.message.max.bytes", "max.partition.fetch.bytes"),
    ("metadata.broker.list", "bootstrap.servers"),
    ("request.required.acks", "acks"),
];

/// It has no `Debug`, because the properties may be secret.
#[derive(Clone)]
pub struct KafkaSettings {
    pub brokers: String,
    pub topic: TopicSettings,
    /// librdkafka's.
    pub properties: BTreeMap<String, String>,
}

impl KafkaSettings {
    pub(super) fn client<C: FromClientConfigAndContext<Complaints>>(&self, complaints: &Complaints) -> Result<C> {
        create(&self.config()?, complaints)
    }

    /// A consumer without a group, which can only ask about the topic. It is quicker to close.
    pub(super) fn inquirer<C: FromClientConfigAndContext<Complaints>>(&self, complaints: &Complaints) -> Result<C> {
        create(self.config()?.remove("group.id"), complaints)
    }

    fn config(&self) -> Result<ClientConfig> {
        let mut config: ClientConfig =
            DEFAULTS.iter().chain(&FIXED).map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
        config.set("bootstrap.servers", &self.brokers);
        for (given, value) in &self.properties {
            let name = given.strip_prefix("topic.").filter(|name| !name.starts_with("metadata.")).unwrap_or(given);
            let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, name)| name);
            let refusal = match (name, FIXED.iter().find(|(fixed, _)| *fixed == name)) {
                ("bootstrap.servers", _) => "give the brokers with --kafka".into(),
                ("transactional.id", _) => "vmledger uses no transactions".into(),
                (_, Some((_, fixed))) if fixed != value => format!("it is fixed at {fixed}"),
                _ => {
                    config.set(name, value);
                    continue;
                }
            };
            return Err(Error::Property { name: given.clone(), cause: refusal });
        }
        Ok(config)
    }
}

fn create<C: FromClientConfigAndContext<Complaints>>(config: &ClientConfig, complaints: &Complaints) -> Result<C> {
    config.create_with_context(complaints.clone()).map_err(|error| match error {
        // Its own message would show the value.
        KafkaError::ClientConfig(_, cause, name, _) => Error::Property { name, cause },
        other => Error::Property { name: "*".into(), cause: other.to_string() },
    })
}

/// Keeps a client's last complaint. A call that fails only says that it timed out, where this names a refused login.
#[derive(Clone, Default)]
pub struct Complaints(Arc<Mutex<Option<String>>>);

impl Complaints {
    pub fn explain(&self, error: impl ToString) -> Error {
        let complaint = self.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
        Error::Unavailable(complaint.unwrap_or_else(|| error.to_string()))
    }

    pub fn forget(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}

impl ClientContext for Complaints {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!(target: "librdkafka", facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        tracing::debug!(target: "librdkafka", reason);
        if error.rdkafka_error_code() != Some(RDKafkaErrorCode::AllBrokersDown) {
            // How long it had tried would make each complaint seem new.
            let reason = reason.split(" (after ").next().unwrap_or(reason);
            *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(reason.into());
        }
    }
}

impl ConsumerContext for Complaints {}
