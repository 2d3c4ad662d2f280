//! Creates the topic, checks that it keeps events for ever, and finds its ends.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, ResourceSpecifier, TopicReplication};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::metadata::Metadata;
use rdkafka::{Offset, TopicPartitionList};
use serde::Deserialize;
use tokio::task::spawn_blocking;

use super::client::{Complaints, KafkaSettings};
use super::replicas;
use crate::{Error, Frontier, Halt, Result};

/// Each setting that the log needs, its value, and what any other would do.
const REQUIRED: [(&str, &str, &str); 5] = [
    ("retention.ms", "-1", "expire events"),
    ("retention.bytes", "-1", "expire events"),
    ("cleanup.policy", "delete", "keep only each subject's last event"),
    ("unclean.leader.election.enable", "false", "lose acknowledged events"),
    ("message.timestamp.type", "LogAppendTime", "let producers say when the ledger learned of an event"),
];
/// Kafka's default, which is a little over the largest message that vmledger sends.
const LARGEST_BATCH: &str = "1048588";

const PATIENCE: Duration = Duration::from_secs(3);
const PATIENCE_TO_CREATE: Duration = Duration::from_secs(30);
const INSPECT_EVERY: Duration = Duration::from_secs(30);

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TopicSettings {
    pub name: String,
    /// These two apply only when vmledger creates it.
    partitions: u16,
    /// Else three, or as many brokers as the cluster has, up or down.
    replicas: Option<u8>,
}

impl Default for TopicSettings {
    fn default() -> Self {
        Self { name: "vmledger.events".into(), partitions: 6, replicas: None }
    }
}

pub struct Topic {
    pub settings: KafkaSettings,
    inquirer: Arc<BaseConsumer<Complaints>>,
    complaints: Complaints,
    found_fit_at: Mutex<Option<Instant>>,
}

impl Topic {
    pub fn new(settings: KafkaSettings) -> Result<Self> {
        let complaints = Complaints::default();
        let inquirer = Arc::new(settings.inquirer(&complaints)?);
        Ok(Self { settings, inquirer, complaints, found_fit_at: Mutex::default() })
    }

    pub async fn head(&self) -> Result<Frontier> {
        self.offsets(Offset::End).await
    }

    /// What has been deleted.
    pub async fn start(&self) -> Result<Frontier> {
        self.offsets(Offset::Beginning).await
    }

    async fn offsets(&self, which: Offset) -> Result<Frontier> {
        let (name, partitions) = (self.settings.topic.name.clone(), self.partitions().await?);
        self.ask(move |inquirer| {
            let mut wanted = TopicPartitionList::new();
            (0..partitions).try_for_each(|partition| wanted.add_partition_offset(&name, partition, which))?;
            let mut frontier = Frontier::default();
            for found in inquirer.offsets_for_times(wanted, PATIENCE)?.elements() {
                let Offset::Offset(offset) = found.error().map(|()| found.offset())? else {
                    return Err(KafkaError::OffsetFetch(RDKafkaErrorCode::LeaderNotAvailable));
                };
                frontier.advance(found.partition(), offset);
            }
            Ok(frontier)
        })
        .await
    }

    /// How many it has, if it exists and is fit.
    pub async fn partitions(&self) -> Result<i32> {
        let (name, metadata) = (&self.settings.topic.name, self.metadata().await?);
        let topic =
            metadata.topics().first().ok_or_else(|| self.complaints.explain("it did not describe the topic"))?;
        let found_fit_at = || self.found_fit_at.lock().unwrap_or_else(PoisonError::into_inner);
        match topic.error().map(RDKafkaErrorCode::from) {
            Some(RDKafkaErrorCode::UnknownTopicOrPartition) => {
                *found_fit_at() = None;
                return Err(Halt::NoTopic(name.clone()).into());
            }
            Some(error) => return Err(Error::Unavailable(format!("{name}: {error}"))),
            None => {}
        }
        let partitions = topic.partitions().len() as i32;
        let last = *found_fit_at();
        if last.is_none_or(|at| at.elapsed() > INSPECT_EVERY) {
            if let (Some(fragility), None) = (self.inspect(&metadata).await?, last) {
                tracing::warn!(topic = name, "{fragility}");
            }
            *found_fit_at() = Some(Instant::now());
        }
        Ok(partitions)
    }

    pub async fn fragility(&self) -> Result<Option<&'static str>> {
        self.inspect(&self.metadata().await?).await
    }

    /// Refuses settings that would lose events, and tells of too few copies.
    async fn inspect(&self, metadata: &Metadata) -> Result<Option<&'static str>> {
        let name = &self.settings.topic.name;
        let topic = ResourceSpecifier::Topic(name);
        let described = self.administer(|admin, options| admin.describe_configs([&topic], options));
        let described =
            described.await?.pop().and_then(|resource| resource.ok()).filter(|resource| !resource.entries.is_empty());
        let unread = || Error::Unavailable(format!("cannot read the settings of {name}, which needs DescribeConfigs"));
        let described = described.ok_or_else(unread)?;
        let value = |key| described.get(key).and_then(|entry| entry.value.as_deref());
        let number = |key| value(key).and_then(|value| value.parse::<u64>().ok());

        let mut faults: Vec<String> = REQUIRED
            .iter()
            .filter_map(|&(key, required, effect)| {
                let found = value(key).filter(|&found| found != required)?;
                Some(format!("{key}={found} would {effect}, and must be {required}"))
            })
            .collect();
        if number("max.message.bytes").is_some_and(|largest| Some(largest) < LARGEST_BATCH.parse().ok()) {
            faults.push(format!("max.message.bytes would refuse large events, and must be at least {LARGEST_BATCH}"));
        }
        if !faults.is_empty() {
            return Err(Halt::Unfit { topic: name.clone(), faults: faults.join("; ") }.into());
        }
        let partitions = metadata.topics().iter().flat_map(|topic| topic.partitions());
        let copies = partitions.map(|partition| partition.replicas().len() as u64).min().unwrap_or_default();
        Ok(replicas::fragility(copies, number("min.insync.replicas").unwrap_or(1)))
    }

    pub async fn create_if_missing(&self) -> Result<()> {
        match self.partitions().await {
            Err(Error::Halt(Halt::NoTopic(_))) => self.create().await?,
            found => drop(found?),
        }
        // Its partitions take a moment to get their leaders.
        let start = Instant::now();
        loop {
            match self.head().await {
                Err(Error::Unavailable(_) | Error::Halt(Halt::NoTopic(_))) if start.elapsed() < PATIENCE_TO_CREATE => {
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
                head => return head.map(drop),
            }
        }
    }

    async fn create(&self) -> Result<()> {
        let TopicSettings { name, replicas, .. } = &self.settings.topic;
        let (fewest, most) = match *replicas {
            Some(chosen) => (chosen.into(), chosen.into()),
            None => (self.brokers_meant().await?.min(replicas::USUAL), replicas::USUAL),
        };
        // Kafka counts a broker that is down, if that is still registered. So the most that it accepts is tried first.
        for replicas in (fewest..=most).rev() {
            match self.create_with(replicas).await? {
                None | Some(RDKafkaErrorCode::TopicAlreadyExists) => return Ok(()),
                Some(RDKafkaErrorCode::InvalidReplicationFactor) => {}
                Some(error) => return Err(Error::Unavailable(format!("cannot create the topic {name}: {error}"))),
            }
        }
        Err(Error::Unavailable(format!(
            "too few brokers are up to give the topic {name} {fewest} replicas; start the others, or set `replicas` under [topic]"
        )))
    }

    /// Returns Kafka's refusal, if any.
    async fn create_with(&self, replicas: i32) -> Result<Option<RDKafkaErrorCode>> {
        let TopicSettings { name, partitions, .. } = &self.settings.topic;
        let topic = NewTopic::new(name, (*partitions).into(), TopicReplication::Fixed(replicas));
        let topic = REQUIRED.iter().fold(topic, |topic, (key, value, _)| topic.set(key, value));
        let topic = replicas::settings(replicas).iter().fold(topic, |topic, (key, value)| topic.set(key, value));
        let topic = topic.set("max.message.bytes", LARGEST_BATCH);
        let mut results = self.administer(|admin, options| admin.create_topics([&topic], options)).await?;
        Ok(results.pop().and_then(|result| result.err()).map(|(_, error)| error))
    }

    async fn brokers_meant(&self) -> Result<i32> {
        let live: Vec<i32> = self.metadata().await?.brokers().iter().map(|broker| broker.id()).collect();
        let broker = ResourceSpecifier::Broker(live.first().copied().unwrap_or_default());
        // The login need not be allowed to read a broker's settings.
        let described = self.administer(|admin, options| admin.describe_configs([&broker], options)).await;
        let described = described.ok().and_then(|mut all| all.pop()?.ok());
        Ok(replicas::brokers_meant(live.len(), &self.settings.brokers, described.as_ref()) as i32)
    }

    async fn metadata(&self) -> Result<Metadata> {
        let name = self.settings.topic.name.clone();
        self.ask(move |inquirer| inquirer.fetch_metadata(Some(&name), PATIENCE)).await
    }

    async fn ask<T: Send + 'static>(
        &self,
        ask: impl FnOnce(&BaseConsumer<Complaints>) -> KafkaResult<T> + Send + 'static,
    ) -> Result<T> {
        let inquirer = self.inquirer.clone();
        let asking = move || {
            let answer = ask(&inquirer);
            // Complaints are delivered only to one who polls.
            while inquirer.poll(if answer.is_ok() { Duration::ZERO } else { Duration::from_millis(5) }).is_some() {}
            answer
        };
        let answer = spawn_blocking(asking).await?.map_err(|error| self.complaints.explain(error))?;
        self.complaints.forget();
        Ok(answer)
    }

    async fn administer<T, F: Future<Output = KafkaResult<T>>>(
        &self,
        call: impl FnOnce(&AdminClient<Complaints>, &AdminOptions) -> F,
    ) -> Result<T> {
        let admin = self.settings.client(&Complaints::default())?;
        let answer = call(&admin, &AdminOptions::new().request_timeout(Some(5 * PATIENCE)));
        let answer = answer.await;
        // Closing a client blocks.
        spawn_blocking(|| drop(admin));
        answer.map_err(|error| Error::Unavailable(error.to_string()))
    }
}
