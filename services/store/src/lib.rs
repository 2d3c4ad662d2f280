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
mod opening;
mod policy;
mod progress;
mod projector;
mod queries;
mod reads;
mod rebuild;
mod recovery;
mod sql;
mod steps;
mod verify;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::{Instant, SystemTime};

use database::Database;
pub use error::{Error, Result};
use ledger::Time;
pub use lenses::Lens;
use lenses::Lenses;
use log::Log;
pub use opening::Bookmarks;
pub use policy::Configured;
use progress::Progress;
pub use queries::{
    Batch, Census, Deferred, Episode, Filter, FindingFilter, Headcount, Lag, LastRead, LastTurn, Refusal, Snapshot,
    Tally, VmFilter,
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
    Query,
    /// The same, and it gives the ledger its policy.
    Import,
    /// The same as a query, but it accepts a log that is shorter than a store remembers.
    Rebuild,
    /// It runs [`Store::follow`], and gives the ledger its policy.
    Projector,
    /// It leaves folding to others.
    None,
}

impl Duty {
    fn is_command(self) -> bool {
        matches!(self, Self::Query | Self::Import | Self::Rebuild)
    }

    fn gives_policy(self) -> bool {
        matches!(self, Self::Import | Self::Projector)
    }
}

pub struct Store {
    database: Database,
    log: Log,
    lenses: Lenses,
    duty: Duty,
    is_projector: AtomicBool,
    /// When it was last found damaged.
    recovered_at: Mutex<Option<Instant>>,
    /// Events recorded later are left out.
    known_at: Time,
    _scratch: Option<TempDir>,
}

impl Store {
    pub fn log(&self) -> &Log {
        &self.log
    }

    /// What this process answers by.
    pub async fn lens(&self) -> Result<Arc<Lens>> {
        let folded_with = self.lenses.of(&self.progress().await?)?;
        Ok(self.lenses.preferred().cloned().unwrap_or(folded_with))
    }

    /// The same, if the store has been folded with another.
    pub async fn differing_lens(&self) -> Result<Option<Arc<Lens>>> {
        let Some(own) = self.lenses.preferred() else { return Ok(None) };
        Ok((!Arc::ptr_eq(own, &self.lenses.of(&self.progress().await?)?)).then(|| own.clone()))
    }

    /// Whether it is the scratch store that these would make.
    pub fn is_scratch_for(&self, lens: &Arc<Lens>, known_at: Time) -> bool {
        self.known_at == known_at && Arc::ptr_eq(lens, &self.lenses.own)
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

    /// Events that are dated in the future count from this time on.
    fn now(&self) -> Time {
        Time::from(SystemTime::now()).min(self.known_at)
    }
}
