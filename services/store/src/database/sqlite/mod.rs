//! The store in an SQLite file. If that is damaged, every process that has it open moves on to a new one.

mod answer;
mod dialect;
mod files;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use log::sqlite::{self, Usage};
use sqlx::SqlitePool;
use sqlx::migrate::MigrateError;
use tokio::sync::Mutex;

use crate::{Error, Result};
pub use answer::answer;
pub use dialect::statements;
use files::MIGRATIONS;
pub use files::{StoreFile, StoreName};

pub struct SqliteStore {
    pub folder: PathBuf,
    name: StoreName,
    connections: Mutex<Arc<Connections>>,
    leases: Mutex<HashMap<i64, fs::File>>,
}

/// To one file.
pub struct Connections {
    pub file: StoreFile,
    pub pool: SqlitePool,
    /// One connection, since a write by any other would empty its cache.
    pub writer: SqlitePool,
    _in_use: fs::File,
}

impl SqliteStore {
    pub async fn open(folder: &Path, name: StoreName) -> Result<Self> {
        let connections = Arc::new(Connections::open(folder, &name).await?);
        Ok(Self { folder: folder.into(), name, connections: connections.into(), leases: Mutex::default() })
    }

    /// Those to the file that has not been set aside.
    pub async fn connections(&self) -> Result<Arc<Connections>> {
        let mut connections = self.connections.lock().await;
        if connections.file.is_set_aside() {
            *connections = Connections::open(&self.folder, &self.name).await?.into();
        }
        Ok(connections.clone())
    }

    /// The file that was last opened.
    pub async fn file(&self) -> StoreFile {
        self.connections.lock().await.file.clone()
    }

    pub async fn lease(&self, key: i64) -> Result<bool> {
        let mut leases = self.leases.lock().await;
        if !leases.contains_key(&key) {
            let file = self.folder.join(format!("source-{key:016x}.lock"));
            leases.extend(sqlite::try_lock(&file)?.map(|lock| (key, lock)));
        }
        Ok(leases.contains_key(&key))
    }

    pub async fn close(&self) {
        let connections = self.connections.lock().await;
        connections.writer.close().await;
        connections.pool.close().await;
    }
}

impl Connections {
    async fn open(folder: &Path, name: &StoreName) -> Result<Self> {
        let _opening = sqlite::lock_folder(folder).await?;
        let file = StoreFile::find_or_name(folder, name)?;
        let connections = match Self::to(file.clone()).await {
            Err(Error::Damaged(_)) => {
                file.set_aside()?;
                Self::to(StoreFile::find_or_name(folder, name)?).await?
            }
            opened => opened?,
        };
        files::tidy(folder, name)?;
        Ok(connections)
    }

    async fn to(file: StoreFile) -> Result<Self> {
        let in_use = file.lock_as_in_use()?;
        let pool = sqlite::open(&file.path(), MIGRATIONS, Usage::Store).await.map_err(|error| match error {
            MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _) => error.into(),
            // Its name says which migrations it has had.
            mismatch => Error::damaged(mismatch),
        })?;
        let options = pool.options().clone().max_connections(1).acquire_timeout(Duration::from_mins(1));
        let writer = options.connect_lazy_with(pool.connect_options().as_ref().clone());
        Ok(Self { file, pool, writer, _in_use: in_use })
    }
}
