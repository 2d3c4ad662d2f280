use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Log(#[from] log::Error),
    #[error("cannot use the store: {0}")]
    Database(sqlx::Error),
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    #[error("cannot use the store's files: {0}")]
    Files(std::io::Error),
    #[error("--database-url must be a URL such as postgres://vmledger@db.example.com/vmledger")]
    Url,
    #[error("the store is damaged ({0}); `vmledger rebuild` makes it anew from the log")]
    Damaged(String),
    #[error(
        "{} {}, but {} was folded from more, so events are lost. Nothing has been changed. Put back a copy of the log, or \
         restore an export into a new folder. {}",
        log.display(),
        if *is_missing { "is missing" } else { "has been cut short or replaced" },
        store.display(),
        if *is_missing {
            "To start an empty ledger here, remove the store-* files"
        } else {
            "If the log is as it should be, `vmledger rebuild` accepts it"
        },
    )]
    HistoryLost { log: PathBuf, store: PathBuf, is_missing: bool },
    #[error("cannot use the ledger's policy in {}: {cause}; remove that file, and give --config", path.display())]
    Policy { path: PathBuf, cause: String },
    #[error("cannot run the query: {0}")]
    Query(String),
    #[error("a newer vmledger has folded the store; upgrade to use it")]
    Newer,
    #[error("an older vmledger has folded the store; it can be used once the projector has been upgraded")]
    Older,
    #[error("another process has taken over as the projector")]
    Fenced,
    #[error("the projector has stopped: {0}")]
    Halted(String),
    #[error("the store is not catching up with the log; check that a process has the role `project`")]
    Stalled,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }

    pub fn is_damage_in<T>(outcome: &Result<T>) -> bool {
        matches!(outcome, Err(Self::Damaged(_)))
    }

    /// Whether trying again later may well work.
    pub fn is_transient(&self) -> bool {
        use Error::{Fenced, Log, Older, Stalled, Unavailable};
        matches!(
            self,
            Log(log::Error::Unavailable(_) | log::Error::Unwritable(_)) | Unavailable(_) | Older | Fenced | Stalled
        )
    }
}

/// `#[from]` would make it the source too, and the command line would print it twice.
impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Files(error)
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        let code = error.as_database_error().and_then(|error| error.code()).unwrap_or_default();
        match &error {
            sqlx::Error::PoolTimedOut => Self::Unavailable("the database does not answer, or is too busy".into()),
            sqlx::Error::Io(cause) => Self::Unavailable(cause.to_string()),
            sqlx::Error::ColumnDecode { .. } => Self::damaged(error),
            _ if log::sqlite::is_damage(&error) || matches!(&*code, "XX001" | "XX002") => Self::damaged(error),
            // PostgreSQL is starting, stopping or full, or has lost its tables, which the projector makes again.
            _ if code.starts_with("57P") || code == "53300" || code == "42P01" => Self::Unavailable(error.to_string()),
            _ => Self::Database(error),
        }
    }
}
