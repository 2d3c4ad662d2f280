//! The log in a Kafka topic, with one message for each event.

mod client;
mod message;
mod partition_reader;
mod replicas;
mod topic;
mod writer;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use client::KafkaSettings;
pub(crate) use partition_reader::PartitionReader;
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio_util::task::AbortOnDropHandle;
use topic::Topic;
pub use topic::TopicSettings;
use writer::TopicWriter;

use crate::{Checkpoint, EncodedBatch, Frontier, Halt, Result, Status};

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// An event is overdue after between once and twice this.
const DUE_WITHIN: Duration = Duration::from_secs(5);

pub struct Kafka {
    topic: Arc<Topic>,
    writer: TopicWriter,
    status: watch::Sender<Status>,
    _watching: AbortOnDropHandle<()>,
}

impl Kafka {
    pub(crate) async fn open(settings: KafkaSettings) -> Result<Self> {
        let topic = Arc::new(Topic::new(settings)?);
        let status = watch::Sender::new(match topic.head().await {
            Ok(head) => Status { overdue: head.clone(), head, problem: None },
            Err(unfit @ crate::Error::Halt(Halt::Unfit { .. })) => return Err(unfit),
            Err(problem) => Status { problem: Some(problem.to_string()), ..Status::default() },
        });
        let watching = AbortOnDropHandle::new(tokio::spawn(keep_looking(topic.clone(), status.clone())));
        Ok(Self { topic, writer: TopicWriter::default(), status, _watching: watching })
    }

    pub(crate) async fn create_if_missing(&self) -> Result<()> {
        if self.status.borrow().problem.is_some() {
            self.topic.create_if_missing().await?;
            self.status.send_modify(|status| status.problem = None);
        }
        Ok(())
    }

    pub(crate) async fn append(&self, encoded: EncodedBatch) -> Result<Frontier> {
        // The producer rides out a change of leader. With no broker or no fit topic, the sender should hear at once.
        if self.status.borrow().problem.is_some() {
            self.topic.partitions().await?;
        }
        let appended = self.writer.send(&self.topic.settings, encoded).await?;
        self.status.send_modify(|status| status.head.join(&appended));
        Ok(appended)
    }

    pub(crate) async fn head(&self) -> Result<Frontier> {
        self.topic.head().await
    }

    pub(crate) async fn fragility(&self) -> Result<Option<&'static str>> {
        self.topic.fragility().await
    }

    pub(crate) fn status(&self) -> Status {
        self.status.borrow().clone()
    }

    pub(crate) fn partition_reader(&self) -> Result<PartitionReader> {
        PartitionReader::new(&self.topic.settings)
    }

    /// Reads the sealed messages again.
    pub(crate) async fn confirm(&self, checkpoint: &Checkpoint) -> Result<()> {
        if let Some((partition, _)) = self.topic.start().await?.iter().next() {
            return Err(Halt::Expired(partition).into());
        }
        if checkpoint.next.is_start() {
            return Ok(());
        }
        let (mut partitions, seals) = (self.partition_reader()?, [checkpoint.first.clone(), checkpoint.last.clone()]);
        spawn_blocking(move || seals.iter().try_for_each(|seals| partitions.confirm(seals))).await?
    }
}

async fn keep_looking(topic: Arc<Topic>, status: watch::Sender<Status>) {
    let (mut earlier, mut earlier_at) = (status.borrow().head.clone(), Instant::now());
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        let known = status.borrow().head.clone();
        let head = topic.head().await;
        status.send_modify(|status| {
            status.problem = head.as_ref().err().map(ToString::to_string);
            match head {
                // This process may have appended more meanwhile.
                Ok(head) if head.covers(&known) => status.head.join(&head),
                Ok(head) => status.head = head,
                Err(_) => {}
            }
            if earlier_at.elapsed() >= DUE_WITHIN {
                status.overdue = std::mem::replace(&mut earlier, status.head.clone());
                earlier_at = Instant::now();
            }
        });
    }
}
