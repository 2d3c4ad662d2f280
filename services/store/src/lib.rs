//! Folds the log into tables, and answers questions from them.
//!
//! The rules are the `ledger` crate's. This one loads what they ask for, stores what they return, and knows no provider.

mod balance;
mod files;
mod loader;
mod projector;
mod queries;
mod sql;
mod verify;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ledger::vocabulary::Vocabulary;
use ledger::{Policy, Time};
use log::{Log, sqlite};
use sqlx::sqlite::SqliteSynchronous;
use sqlx::{AssertSqlSafe, SqliteConnection, SqlitePool};
use tempfile::TempDir;

pub use queries::{Batch, Filter, FindingFilter, LastRead, Snapshot, Tally, VmFilter};
pub use verify::Verification;

const MIGRATIONS: &[&str] = &[include_str!("../../../migrations/sqlite/store/0001_initial.sql")];

/// About how many events one transaction folds. It bounds the memory.
const STEP: usize = 16_000;
/// While more events are coming, fewer than this are not worth a transaction.
pub const SMALLEST_STEP: usize = STEP / 2;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Log(#[from] log::Error),
    #[error("cannot use the store: {0}")]
    Database(#[from] sqlx::Error),
    #[error("cannot use the store's files: {0}")]
    Files(#[from] std::io::Error),
    #[error("the store is damaged ({0}); `vmledger rebuild` makes it anew from the log")]
    Damaged(String),
}

impl Error {
    fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }
}

pub type Result<T> = std::result::Result<T, Error>;

/// All that decides, besides the events, what the ledger concludes.
pub struct Lens {
    pub policy: Policy,
    pub vocabulary: Vocabulary,
}

pub struct Store {
    pool: SqlitePool,
    log: Log,
    lens: Arc<Lens>,
    /// Whoever holds this lock is the projector.
    projector_lock: PathBuf,
    /// Events recorded later are left out.
    known_at: Time,
    _lease: File,
    _scratch: Option<TempDir>,
}

impl Store {
    pub async fn open(folder: &Path, log: Log, lens: Arc<Lens>) -> Result<Self> {
        let (path, lease) = files::lease(folder, &log, &lens).await?;
        // A step that a power cut loses is folded again.
        let pool = sqlite::open(&path, MIGRATIONS, SqliteSynchronous::Normal).await?;
        let projector_lock = path.with_extension("projector");
        let store = Self { pool, log, lens, projector_lock, known_at: Time::NEVER, _lease: lease, _scratch: None };
        // The log was put back from a backup.
        if store.position().await? > store.log.head().await? {
            store.rebuild().await?;
        }
        Ok(store)
    }

    /// A store that is thrown away afterwards, and folds only the events that were recorded by `known_at`.
    pub async fn scratch(&self, known_at: Time) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("vmledger-").tempdir()?;
        let store = Self::open(folder.path(), self.log.clone(), self.lens.clone()).await?;
        Ok(Self { known_at, _scratch: Some(folder), ..store })
    }

    pub fn known_at(&self) -> Time {
        self.known_at
    }

    /// Returns once queries see all that the log had when it was called.
    pub async fn catch_up(&self) -> Result<()> {
        self.catch_up_to(self.log.head().await?).await
    }

    async fn catch_up_to(&self, head: i64) -> Result<()> {
        while self.position().await? < head {
            let _projecting = sqlite::lock(&self.projector_lock).await?;
            self.commit_step(head).await?;
        }
        Ok(())
    }

    /// Folds for as long as there is enough for a step, however the log grows meanwhile.
    pub async fn work_off(&self) -> Result<()> {
        while self.log.count_after(self.position().await?).await? >= SMALLEST_STEP as u64 {
            let _projecting = sqlite::lock(&self.projector_lock).await?;
            self.commit_step(self.log.head().await?).await?;
        }
        Ok(())
    }

    /// Catches up, unless another task or process is at it.
    pub async fn try_catch_up(&self) -> Result<()> {
        let head = self.log.head().await?;
        while self.position().await? < head
            && let Some(_projecting) = sqlite::try_lock(&self.projector_lock)?
        {
            self.commit_step(head).await?;
        }
        Ok(())
    }

    /// Folds the whole log anew in one transaction, so queries go on seeing the old rows until the new are ready.
    pub async fn rebuild(&self) -> Result<u64> {
        let _projecting = sqlite::lock(&self.projector_lock).await?;
        let mut transaction = self.pool.begin_with("BEGIN IMMEDIATE").await?;
        for table in sql::TABLES {
            sqlx::query(AssertSqlSafe(format!("DELETE FROM {table}"))).execute(&mut *transaction).await?;
        }
        sqlx::query("UPDATE progress SET position = 0").execute(&mut *transaction).await?;
        let (head, events) = (self.log.head().await?, self.log.count_after(0).await?);
        while self.step(&mut transaction, head).await? {}
        transaction.commit().await?;
        Ok(events)
    }

    async fn commit_step(&self, head: i64) -> Result<()> {
        let mut transaction = self.pool.begin_with("BEGIN IMMEDIATE").await?;
        self.step(&mut transaction, head).await?;
        Ok(transaction.commit().await?)
    }

    /// Folds the next blocks up to `head`, and tells whether there were any.
    async fn step(&self, connection: &mut SqliteConnection, head: i64) -> Result<bool> {
        let mut blocks = self.log.read(sql::position(connection).await?, head, STEP).await?;
        let Some(last) = blocks.last().map(|block| block.position) else { return Ok(false) };
        for block in &mut blocks {
            block.events.retain(|event| event.recorded_at.is_none_or(|at| Time::from(at) <= self.known_at));
        }
        projector::fold(connection, &self.lens, blocks).await?;
        sqlx::query("UPDATE progress SET position = ?").bind(last).execute(connection).await?;
        Ok(true)
    }

    async fn position(&self) -> Result<i64> {
        sql::position(&mut *self.pool.acquire().await?).await
    }

    /// A view that no later step changes.
    pub async fn snapshot(&self) -> Result<Snapshot> {
        Snapshot::new(self.pool.begin().await?, self.lens.clone(), self.log.clone()).await
    }

    /// Leaves the store as a single file.
    pub async fn close(&self) {
        self.pool.close().await;
    }
}
