//! The store in an SQLite file. If that is damaged or rebuilt, every process that has it open moves on to a new one.

mod answer;
mod dialect;
mod draft;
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
pub use draft::Draft;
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
            let _opening = sqlite::lock_folder(&self.folder).await?;
            files::tidy(&self.folder, &self.name)?;
        }
        Ok(connections.clone())
    }

    /// The file that was last opened.
    pub async fn file(&self) -> StoreFile {
        self.connections.lock().await.file.clone()
    }

    /// The projector's lock, unless another has it. That of a file which has just been replaced is worth nothing.
    pub async fn try_to_project(&self) -> Result<Option<fs::File>> {
        let file = &self.connections().await?.file;
        Ok(sqlite::try_lock(&file.projector_lock())?.filter(|_| !file.is_set_aside()))
    }

    pub async fn wait_to_project(&self) -> Result<fs::File> {
        loop {
            if let Some(lock) = self.try_to_project().await? {
                return Ok(lock);
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    /// The caller must be the projector.
    pub async fn begin_draft(&self) -> Result<Draft> {
        Draft::begin(self.file().await.new_draft()?).await
    }

    pub async fn adopt(&self, draft: Draft) -> Result<()> {
        let path = draft.close().await?;
        let opening = sqlite::lock_folder(&self.folder).await?;
        files::adopt(&self.folder, &self.name, &path)?;
        drop(opening);
        self.connections().await.map(drop)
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
        let pool = open(&file.path(), Usage::Store).await?;
        let options = pool.options().clone().max_connections(1).acquire_timeout(Duration::from_mins(1));
        let writer = options.connect_lazy_with(pool.connect_options().as_ref().clone());
        Ok(Self { file, pool, writer, _in_use: in_use })
    }
}

async fn open(path: &Path, usage: Usage) -> Result<SqlitePool> {
    sqlite::open(path, MIGRATIONS, usage).await.map_err(|error| match error {
        MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _) => error.into(),
        // Its name says which migrations it has had.
        mismatch => Error::damaged(mismatch),
    })
}
