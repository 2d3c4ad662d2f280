use std::path::PathBuf;

use sqlx::migrate::MigrateError;

use crate::position::Position;
use crate::sqlite;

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

impl Error {
    pub fn damaged(position: Position, cause: impl Into<std::io::Error>) -> Self {
        Self::Damaged { block: position.offset, cause: cause.into() }
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        if sqlite::is_damage(&error) { Self::Malformed(error) } else { Self::Database(error) }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Unopened {
    #[error("there is no such file")]
    Missing,
    #[error("it is empty, so its events are lost. Put back a copy of it, or restore an export into a new folder")]
    Empty,
    #[error("a newer vmledger wrote it; upgrade to open it")]
    Newer,
    #[error("it is damaged ({0}); {SALVAGE}")]
    Damaged(sqlx::Error),
    #[error(transparent)]
    Database(sqlx::Error),
    #[error(transparent)]
    Files(#[from] std::io::Error),
}

impl From<sqlx::Error> for Unopened {
    fn from(error: sqlx::Error) -> Self {
        if sqlite::is_damage(&error) { Self::Damaged(error) } else { Self::Database(error) }
    }
}

impl From<MigrateError> for Unopened {
    fn from(error: MigrateError) -> Self {
        match error {
            MigrateError::VersionMissing(_) => Self::Newer,
            MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _) => error.into(),
            other => Self::Database(other.into()),
        }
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
