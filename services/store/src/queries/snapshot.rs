use std::sync::Arc;

use engine::load::{Fetched, Loader};
use log::{Frontier, Log, Status};
use model::commands::Commands;
use model::{EventSet, Subject, Time};

use crate::database::Transaction;
use crate::fetch::{Fetcher, Purpose};
use crate::progress::Progress;
use crate::sql::Sql;
use crate::{Error, Result};

/// Bounds how much of the ledger is in memory.
const TASKS_AT_ONCE: usize = 2048;

/// A view of the store that no later step changes.
pub struct Snapshot {
    pub(super) transaction: Transaction,
    pub(super) fetcher: Fetcher,
    pub(super) progress: Progress,
    log: Log,
}

/// How a snapshot stands to the log.
pub struct Lag {
    /// How many events of the log it does not reflect.
    pub events: u64,
    /// Whether a working projector would have folded some of those by now.
    pub is_overdue: bool,
    /// Why the projector has stopped.
    pub halted: Option<String>,
    /// Why the log may have more than that.
    pub log_problem: Option<String>,
}

impl Snapshot {
    pub(crate) fn new(transaction: Transaction, fetcher: Fetcher, log: Log, progress: Progress) -> Self {
        Self { transaction, fetcher, progress, log }
    }

    pub(crate) fn was_all_known_at(&self, time: Time) -> bool {
        self.progress.last_recorded_at <= time
    }

    /// Whether it leaves out what was recorded after some time.
    pub(super) fn is_of_the_past(&self) -> bool {
        self.fetcher.overlay.known_at < Time::MAX
    }

    /// Whether nothing has been folded.
    pub async fn is_empty(&mut self) -> Result<bool> {
        Ok(!Sql::new("SELECT 1 FROM batches LIMIT 1").has_rows(&self.transaction).await?)
    }

    /// How much of the log it reflects.
    pub fn frontier(&self) -> &Frontier {
        &self.progress.checkpoint.next
    }

    pub async fn lag(&mut self) -> Result<Lag> {
        let Status { head, overdue, problem } = self.log.status().await?;
        let folded = &self.progress.checkpoint.next;
        let events = self.log.count(folded, &head).await?;
        let is_overdue = events > 0 && !folded.covers(&overdue);
        Ok(Lag { events, is_overdue, halted: self.progress.halted.clone(), log_problem: problem })
    }

    pub fn providers(&self) -> &'static dyn Commands {
        self.fetcher.config.providers
    }

    /// In the order of the subjects.
    pub async fn events_of(&mut self, subjects: Vec<Subject>) -> Result<Vec<Arc<EventSet>>> {
        self.load_each(subjects, |loader, subject| async move { loader.events(subject).await }).await
    }

    /// Runs one task that loads from the snapshot.
    pub async fn load<F>(&mut self, task: impl FnOnce(Loader) -> F) -> Result<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        let mut batch = self.fetcher.batch(Fetched::default());
        batch.add(task);
        let mut results = self.fetcher.run(&self.transaction, Purpose::Showing, batch).await?;
        results.pop().ok_or_else(|| Error::damaged("a task has no result"))
    }

    /// Runs a task for each item. What they load is fetched for many of them at once.
    pub async fn load_each<I, F>(&mut self, items: Vec<I>, task: impl Fn(Loader, I) -> F) -> Result<Vec<F::Output>>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        let (mut items, mut results) = (items.into_iter(), Vec::new());
        while items.len() > 0 {
            let mut batch = self.fetcher.batch(Fetched::default());
            for item in items.by_ref().take(TASKS_AT_ONCE) {
                batch.add(|loader| task(loader, item));
            }
            results.extend(self.fetcher.run(&self.transaction, Purpose::Showing, batch).await?);
        }
        Ok(results)
    }
}
