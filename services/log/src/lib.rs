//! The append-only log: the only truth, kept for ever. It stores events and does not interpret them.

mod embedded;
pub mod export;
pub mod kafka;
mod parcel;
mod position;
mod reader;
mod schema;
pub mod sqlite;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use embedded::{Embedded, Loss, Unopened, path_in};
use kafka::Kafka;
pub use parcel::Parcel;
pub use position::{Bookmark, Frontier, Position};
pub use reader::{Block, Reader, Stretch, Unreadable};

const SALVAGE: &str = "`vmledger export --salvage FILE` saves the rest, to be restored into a new folder";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot open {}: {cause}", path.display())]
    Open { path: PathBuf, cause: Unopened },
    #[error("cannot use the log: {0}")]
    Database(sqlx::Error),
    #[error("the log is damaged ({0}); {SALVAGE}")]
    Malformed(sqlx::Error),
    /// It may pass, as when a disk is full.
    #[error("the log cannot be written: {0}")]
    Unwritable(String),
    #[error("cannot compress events for the log: {0}")]
    Pack(std::io::Error),
    #[error("block {block} of the log is damaged ({cause}); {SALVAGE}")]
    Damaged { block: i64, cause: std::io::Error },
    #[error("cannot use the Kafka property `{name}`: {cause}")]
    Property { name: String, cause: String },
    /// It may pass by itself.
    #[error("Kafka is unavailable: {0}")]
    Unavailable(String),
    #[error(transparent)]
    Halt(#[from] Halt),
    #[error("work on the log was interrupted: {0}")]
    Interrupted(#[from] tokio::task::JoinError),
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        if sqlite::is_damage(&error) { Self::Malformed(error) } else { Self::Database(error) }
    }
}

/// Why folding must not go on until a person has acted.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    #[error("the topic {0} does not exist; vmledger creates it only for an empty store, and once its brokers are up")]
    NoTopic(String),
    #[error("the topic {topic} is not fit to be the log: {faults}; change that with kafka-configs.sh --alter")]
    Unfit { topic: String, faults: String },
    #[error("history is lost: partition {0} no longer has its first messages; restore an export into a new topic")]
    Expired(i32),
    #[error(
        "the log is not the one that the store was folded from: partition {0} was cut short or made anew. \
         If the log is as it should be, `vmledger rebuild` folds it"
    )]
    Replaced(i32),
    #[error("{position} has schema version {version}, which a newer vmledger wrote; upgrade to read on")]
    Newer { position: Position, version: u32 },
}

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone)]
pub enum Log {
    Embedded(Embedded),
    Kafka(Arc<Kafka>),
}

/// How the log was when it was last looked at.
#[derive(Clone, Default)]
pub struct Status {
    pub head: Frontier,
    /// What has been in the log for so long that a working projector has folded it.
    pub overdue: Frontier,
    /// Why the head may be out of date.
    pub problem: Option<String>,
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
    pub async fn kafka(settings: kafka::Settings) -> Result<Self> {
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
    pub async fn append(&self, parcel: Parcel) -> Result<Frontier> {
        match self {
            Self::Embedded(log) => log.append(parcel).await,
            Self::Kafka(log) => log.append(parcel).await,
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

    pub fn reader(&self, from: Bookmark) -> Reader {
        Reader::new(self.clone(), from)
    }

    /// Gives the events of a block their evidence, unless they have it.
    pub async fn add_evidence(&self, block: &mut Block) -> Result<()> {
        match self {
            Self::Embedded(log) => log.add_evidence(block).await,
            Self::Kafka(_) => Ok(()),
        }
    }

    /// Checks that the log still has all that was read up to the bookmark.
    pub async fn confirm(&self, bookmark: &Bookmark) -> Result<()> {
        let head = self.head().await?;
        if let Some((partition, _)) = bookmark.next.iter().find(|&(partition, next)| head.of(partition) < next) {
            return Err(Halt::Replaced(partition).into());
        }
        match self {
            Self::Embedded(_) => Ok(()),
            Self::Kafka(log) => log.confirm(bookmark).await,
        }
    }

    /// Leaves an embedded log as a single file.
    pub async fn close(&self) {
        if let Self::Embedded(log) = self {
            log.close().await;
        }
    }
}
