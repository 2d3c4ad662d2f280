//! The two databases behind one face. Whatever their SQL does not share is in this folder.

mod answer;
mod postgres;
mod rebuild;
mod row;
mod sqlite;
mod transaction;

use std::path::{Path, PathBuf};

use crate::Result;
use crate::threads::blocking;
pub use answer::QueryAnswer;
pub use postgres::{ItemType, array};
pub use row::Row;
pub use sqlite::{StoreFile, StoreName};
pub use transaction::{Dialect, Transaction};

pub enum Database {
    Sqlite(sqlite::SqliteStore),
    Postgres(postgres::PostgresStore),
}

/// Whoever has this is the projector.
pub enum LeaderLease {
    FileLock { _file: std::fs::File },
    AdvisoryLock(postgres::AdvisoryLock),
}

impl Database {
    pub async fn sqlite(folder: &Path, name: StoreName) -> Result<Self> {
        Ok(Self::Sqlite(sqlite::SqliteStore::open(folder, name).await?))
    }

    /// Succeeds even while the server is down.
    pub async fn postgres(url: &str) -> Result<Self> {
        Ok(Self::Postgres(postgres::PostgresStore::open(url).await?))
    }

    /// Whether other machines may use it.
    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    /// The file that an embedded store was last in.
    pub async fn file(&self) -> Option<StoreFile> {
        match self {
            Self::Sqlite(store) => Some(store.file().await),
            Self::Postgres(_) => None,
        }
    }

    /// A view that no later step changes.
    pub async fn begin_reading(&self) -> Result<Transaction> {
        Ok(match self {
            Self::Sqlite(store) => store.connections().await?.pool.begin().await?.into(),
            Self::Postgres(server) => server.begin_reading("READ ONLY").await?.into(),
        })
    }

    /// The same, with temporary tables that end with it.
    pub async fn begin_reading_with(&self, temporary_tables: &str) -> Result<Transaction> {
        let transaction = match self {
            Self::Sqlite(_) => self.begin_reading().await?,
            Self::Postgres(server) => server.begin_reading("READ WRITE").await?.into(),
        };
        transaction.create_temporary(temporary_tables).await.map(|()| transaction)
    }

    /// `None` while another task or process is the projector.
    pub async fn claim(&self) -> Result<Option<LeaderLease>> {
        Ok(match self {
            Self::Sqlite(store) => store.try_to_project().await?.map(|_file| LeaderLease::FileLock { _file }),
            Self::Postgres(server) => server.claim().await?.map(LeaderLease::AdvisoryLock),
        })
    }

    pub async fn lease(&self, key: i64) -> Result<bool> {
        match self {
            Self::Sqlite(store) => store.lease(key).await,
            Self::Postgres(server) => server.lease(key).await,
        }
    }

    /// What a rebuild writes under. A service keeps its lease, so there it is `None`, and the service's steps wait.
    pub async fn interrupt(&self) -> Result<Option<LeaderLease>> {
        match self {
            Self::Sqlite(store) => Ok(Some(LeaderLease::FileLock { _file: store.wait_to_project().await? })),
            Self::Postgres(_) => self.claim().await,
        }
    }

    /// There is one such transaction at a time. It fails if the lease has passed to another.
    pub async fn begin_writing(&self, lease: Option<&LeaderLease>) -> Result<Transaction> {
        Ok(match self {
            Self::Sqlite(store) => store.connections().await?.writer.begin_with("BEGIN IMMEDIATE").await?.into(),
            Self::Postgres(server) => server.begin_writing(lease.and_then(LeaderLease::advisory_lock)).await?.into(),
        })
    }

    /// Where what does not fit in memory goes.
    pub fn spill_folder(&self) -> PathBuf {
        match self {
            // The system's temporary folder may itself be in memory.
            Self::Sqlite(store) => store.folder.clone(),
            Self::Postgres(_) => std::env::temp_dir(),
        }
    }

    /// Runs a query that a user has written.
    pub async fn answer(&self, query: String) -> Result<QueryAnswer> {
        match self {
            Self::Sqlite(store) => {
                let path = store.connections().await?.file.path();
                blocking(move || sqlite::answer(&path, &query)).await
            }
            Self::Postgres(server) => postgres::answer(server.begin_reading("READ WRITE").await?, query).await,
        }
    }

    pub async fn close(&self) {
        match self {
            Self::Sqlite(store) => store.close().await,
            Self::Postgres(server) => server.pool.close().await,
        }
    }
}

impl LeaderLease {
    fn advisory_lock(&self) -> Option<&postgres::AdvisoryLock> {
        if let Self::AdvisoryLock(lock) = self { Some(lock) } else { None }
    }

    /// Returns only when it has ended.
    pub async fn lost(&self) {
        match self {
            Self::FileLock { .. } => std::future::pending().await,
            Self::AdvisoryLock(lock) => lock.lost().await,
        }
    }
}
