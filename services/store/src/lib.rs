//! Folds the log into tables, and answers questions from them.
//!
//! The rules are the `ledger` crate's. This one loads what they ask for, stores what they return, and knows no provider.

mod balance;
mod catch_up;
mod database;
mod encoding;
mod error;
mod follow;
mod lenses;
mod loader;
mod progress;
mod projector;
mod queries;
mod reads;
mod rebuild;
mod sql;
mod steps;
mod verify;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use database::Database;
pub use error::{Error, Result};
use ledger::{FOLD_VERSION, Time};
pub use lenses::Lens;
use lenses::Lenses;
use log::{Halt, Log};
use progress::Progress;
pub use queries::{
    Batch, Census, Episode, Filter, FindingFilter, Headcount, Lag, LastRead, LastTurn, Snapshot, Tally, VmFilter,
};
use tempfile::TempDir;
pub use verify::Verification;

/// About how many events one transaction folds. It bounds the memory.
const STEP: usize = 16_000;
/// While more events are coming, fewer than this are not worth a transaction.
pub const SMALLEST_STEP: usize = STEP / 2;

/// What a process does about folding.
#[derive(Clone, Copy, PartialEq)]
pub enum Duty {
    /// It folds what it needs, unless another process is at it.
    Command,
    /// It runs [`Store::follow`].
    Projector,
    /// It leaves that to others.
    None,
}

pub struct Store {
    database: Database,
    log: Log,
    lenses: Lenses,
    duty: Duty,
    is_projector: AtomicBool,
    /// Events recorded later are left out.
    known_at: Time,
    _scratch: Option<TempDir>,
}

impl Store {
    /// Each policy has its own file, so a command without the service's configuration disturbs nothing.
    pub async fn embedded(folder: &Path, log: Log, lens: Arc<Lens>, duty: Duty) -> Result<Self> {
        let log_id = if let Log::Embedded(log) = &log { log.id.as_str() } else { "" };
        let identity = encoding::to_json(&(FOLD_VERSION, log_id, &lens.policy))?;
        let store = Self::new(Database::sqlite(folder, identity.as_bytes()).await?, log, lens, duty)?;
        let bookmark = store.progress().await?.bookmark;
        // The log was put back from a backup.
        if !bookmark.next.is_start()
            && let Err(log::Error::Halt(Halt::Replaced(_))) = store.log.confirm(&bookmark).await
        {
            store.rebuild().await?;
        }
        Ok(store)
    }

    /// Succeeds even while the database or the log is down.
    pub async fn postgres(url: &str, log: Log, lens: Arc<Lens>, duty: Duty) -> Result<Self> {
        let store = Self::new(Database::postgres(url).await?, log, lens, duty)?;
        match store.start_log().await {
            Err(error) if !error.is_passing() => Err(error),
            _ => Ok(store),
        }
    }

    fn new(database: Database, log: Log, lens: Arc<Lens>, duty: Duty) -> Result<Self> {
        let lenses = Lenses::new(lens, duty)?;
        Ok(Self { database, log, lenses, duty, is_projector: false.into(), known_at: Time::NEVER, _scratch: None })
    }

    /// A store that is thrown away afterwards, and folds only the events that were recorded by `known_at`.
    pub async fn scratch(&self, known_at: Time) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("vmledger-").tempdir()?;
        let lens = self.lenses.of(&self.progress().await?)?;
        let store = Self::embedded(folder.path(), self.log.clone(), lens, Duty::Command).await?;
        Ok(Self { known_at, _scratch: Some(folder), ..store })
    }

    /// Whether a scratch store still stands for this one as it was known at the time.
    pub async fn is_stood_for_by(&self, scratch: &Self, known_at: Time) -> Result<bool> {
        let lens = self.lenses.of(&self.progress().await?)?;
        Ok(scratch.known_at == known_at && Arc::ptr_eq(&lens, &scratch.lenses.own))
    }

    /// A view that no later step changes.
    pub async fn snapshot(&self) -> Result<Snapshot> {
        let mut transaction = self.database.begin_reading().await?;
        let progress = Progress::load(&mut transaction).await?;
        Ok(Snapshot::new(transaction, self.lenses.of(&progress)?, self.log.clone(), progress))
    }

    /// Takes or renews a lease, and tells whether this process has it. It ends with the process, or when renewals stop.
    pub async fn lease(&self, name: &str) -> Result<bool> {
        self.database.lease(encoding::hash(name.as_bytes())).await
    }

    /// Leaves an embedded store as a single file.
    pub async fn close(&self) {
        self.database.close().await;
    }

    async fn progress(&self) -> Result<Progress> {
        Progress::load(&mut self.database.begin_reading().await?).await
    }

    /// A log that is missing is made only for an empty store. For any other, its history has been lost.
    async fn start_log(&self) -> Result<()> {
        if self.progress().await?.bookmark.next.is_start() {
            self.log.create_if_missing().await?;
        }
        Ok(())
    }
}
