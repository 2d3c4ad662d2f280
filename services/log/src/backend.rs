//! One interface to both kinds of log.

use std::path::Path;
use std::sync::Arc;

use crate::embedded::Embedded;
use crate::kafka::{self, Kafka};
use crate::{Block, Checkpoint, EncodedBatch, Frontier, Halt, Result, Status};

#[derive(Clone)]
pub enum Log {
    Embedded(Embedded),
    Kafka(Arc<Kafka>),
}

impl Log {
    /// Makes the log if there is none. One in a read-only folder can only be read.
    pub async fn embedded(folder: &Path) -> Result<Self> {
        Ok(Self::Embedded(Embedded::open(folder).await?))
    }

    /// It can only be read, and is neither made nor migrated.
    pub async fn embedded_as_found(folder: &Path) -> Result<Self> {
        Ok(Self::Embedded(Embedded::open_as_found(folder).await?))
    }

    /// Succeeds even while the brokers are down.
    pub async fn kafka(settings: kafka::KafkaSettings) -> Result<Self> {
        Ok(Self::Kafka(Arc::new(Kafka::open(settings).await?)))
    }

    pub async fn create_if_missing(&self) -> Result<()> {
        match self {
            Self::Embedded(_) => Ok(()),
            Self::Kafka(log) => log.create_if_missing().await,
        }
    }

    /// Returns once the events are durable, with how far a reader must come to have seen them all.
    ///
    /// After an error, any of them may be in the log. Their ids make it harmless to append them again.
    pub async fn append(&self, encoded: EncodedBatch) -> Result<Frontier> {
        match self {
            Self::Embedded(log) => log.append(encoded).await,
            Self::Kafka(log) => log.append(encoded).await,
        }
    }

    /// Tries a write that adds no event. Kafka's troubles show in its [`Self::status`].
    pub async fn probe(&self) -> Result<()> {
        match self {
            Self::Embedded(log) => log.probe().await,
            Self::Kafka(_) => Ok(()),
        }
    }

    /// The end of all that has been appended.
    pub async fn head(&self) -> Result<Frontier> {
        match self {
            Self::Embedded(log) => log.head().await,
            Self::Kafka(log) => log.head().await,
        }
    }

    /// What the loss of one machine would do, if it could lose an event or stop ingest.
    pub async fn fragility(&self) -> Result<Option<&'static str>> {
        match self {
            Self::Embedded(_) => Ok(None),
            Self::Kafka(log) => log.fragility().await,
        }
    }

    /// Never waits for a network.
    pub async fn status(&self) -> Result<Status> {
        match self {
            Self::Embedded(log) => log.head().await.map(|head| Status { overdue: head.clone(), head, problem: None }),
            Self::Kafka(log) => Ok(log.status()),
        }
    }

    /// How many events lie between the two.
    pub async fn count(&self, from: &Frontier, up_to: &Frontier) -> Result<u64> {
        match self {
            Self::Embedded(log) => log.count(from, up_to).await,
            Self::Kafka(_) => Ok(from.distance_to(up_to)),
        }
    }

    /// Gives the events of a block their evidence, unless they have it.
    pub async fn add_evidence(&self, block: &mut Block) -> Result<()> {
        match self {
            Self::Embedded(log) => log.add_evidence(block).await,
            Self::Kafka(_) => Ok(()),
        }
    }

    /// Checks that the log still has all that was read up to the checkpoint.
    pub async fn confirm(&self, checkpoint: &Checkpoint) -> Result<()> {
        let head = self.head().await?;
        if let Some((partition, _)) = checkpoint.next.iter().find(|&(partition, next)| head.of(partition) < next) {
            return Err(Halt::Replaced(partition).into());
        }
        match self {
            Self::Embedded(_) => Ok(()),
            Self::Kafka(log) => log.confirm(checkpoint).await,
        }
    }

    /// Leaves an embedded log as a single file.
    pub async fn close(&self) {
        if let Self::Embedded(log) = self {
            log.close().await;
        }
    }
}
