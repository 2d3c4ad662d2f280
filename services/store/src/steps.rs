//! Folds the log step by step. Each step's rows commit together with how far it came.

use std::time::SystemTime;

use log::{Frontier, Reader};

use crate::database::{LeaderLease, Transaction};
use crate::progress::Progress;
use crate::projector::{Folded, Step};
use crate::sorter::SpillFolder;
use crate::{Duty, Error, Result, Store};

/// A service that is behind commits after about so many events, so that queries see it catch up.
const SERVICE_STEP: usize = 96_000;
/// An empty embedded store that has more events than this to fold is rebuilt, which spares it the journal.
const LARGE_FIRST_STEP: u64 = 10_000;

impl Store {
    /// Does nothing while another task or process is the projector.
    pub(crate) async fn try_fold(&self, target: &Frontier) -> Result<()> {
        let progress = self.progress().await?;
        let is_due = progress.checkpoint.next != *target || progress.halted.is_some() || is_deferred_due(&progress);
        let is_due = is_due || self.configs.would_refold(&progress)?;
        let Some(lease) = (if is_due { self.database.claim().await? } else { None }) else { return Ok(()) };
        let folding = async {
            self.confirm_log().await?;
            self.refold_if_due(&lease).await?;
            self.fold(&lease, &mut self.reader().await?, target).await?;
            self.set_halted(&lease, None).await
        };
        self.noting_a_halt(&lease, folding.await).await
    }

    /// Checks that the store is of this log. An embedded store has that in its file's name.
    pub(crate) async fn confirm_log(&self) -> Result<()> {
        if self.database.is_shared() {
            self.start_log().await?;
            self.log.confirm(&self.progress().await?.checkpoint).await?;
        }
        Ok(())
    }

    pub(crate) async fn refold_if_due(&self, lease: &LeaderLease) -> Result<()> {
        if self.configs.would_refold(&self.progress().await?)? {
            tracing::info!("the policy or the rules have changed, so the log is being folded anew");
            self.refold(Some(lease)).await?;
        }
        Ok(())
    }

    /// Of what the store lacks.
    pub(crate) async fn reader(&self) -> Result<Reader> {
        Ok(self.log.reader(self.progress().await?.checkpoint))
    }

    /// Takes at least one step, in which the events that have waited for their time are folded too.
    pub(crate) async fn fold(&self, lease: &LeaderLease, reader: &mut Reader, target: &Frontier) -> Result<()> {
        loop {
            let is_service_behind = self.duty == Duty::Projector && !reader.checkpoint().next.is_start();
            self.commit_step(lease, reader, target, if is_service_behind { SERVICE_STEP } else { usize::MAX }).await?;
            if reader.checkpoint().next.covers(target) {
                return Ok(());
            }
        }
    }

    pub(crate) async fn commit_step(
        &self,
        lease: &LeaderLease,
        reader: &mut Reader,
        target: &Frontier,
        most_events: usize,
    ) -> Result<()> {
        let folded;
        if most_events == usize::MAX && self.is_worth_a_new_file(reader, target).await? {
            let rebuild = self.database.begin_rebuilding().await?;
            folded = self.take_step(&rebuild.transaction, reader, target, most_events).await?;
            self.database.finish_rebuilding(rebuild).await?;
        } else {
            let transaction = self.database.begin_writing(Some(lease)).await?;
            folded = self.take_step(&transaction, reader, target, most_events).await?;
            transaction.commit().await?;
        }
        folded.interruption.map_or(Ok(()), Err)
    }

    async fn is_worth_a_new_file(&self, reader: &Reader, target: &Frontier) -> Result<bool> {
        let from = &reader.checkpoint().next;
        Ok(!self.database.is_shared() && from.is_start() && self.log.count(from, target).await? > LARGE_FIRST_STEP)
    }

    async fn take_step(
        &self,
        transaction: &Transaction,
        reader: &mut Reader,
        target: &Frontier,
        most_events: usize,
    ) -> Result<Folded> {
        let mut progress = Progress::load(transaction).await?;
        // A rebuild may have moved it.
        if progress.checkpoint != *reader.checkpoint() {
            *reader = self.log.reader(progress.checkpoint.clone());
        }
        if progress.version.is_none() {
            progress.version = Some(self.configs.wanted(&progress)?);
        }
        let folded = self.step(transaction, &progress)?.fold(&mut progress, reader, target, most_events).await?;
        progress.halted = progress.halted.filter(|_| folded.events == 0);
        progress.save(transaction).await.map(|()| folded)
    }

    pub(crate) fn step<'t>(&self, transaction: &'t Transaction, progress: &Progress) -> Result<Step<'t>> {
        let spill_folder = SpillFolder(self.database.spill_folder().into());
        Ok(Step { transaction, config: self.configs.of(progress)?, spill_folder, now: SystemTime::now().into() })
    }

    /// Lets every process that reads the store know why it has stopped.
    pub(crate) async fn noting_a_halt<T>(&self, lease: &LeaderLease, outcome: Result<T>) -> Result<T> {
        if let Err(Error::Log(log::Error::Halt(halt))) = &outcome {
            self.set_halted(lease, Some(halt.to_string())).await?;
        }
        outcome
    }

    pub(crate) async fn set_halted(&self, lease: &LeaderLease, halted: Option<String>) -> Result<()> {
        if self.database.is_shared() && self.progress().await?.halted != halted {
            let transaction = self.database.begin_writing(Some(lease)).await?;
            Progress { halted, ..Progress::load(&transaction).await? }.save(&transaction).await?;
            transaction.commit().await?;
        }
        Ok(())
    }
}

pub fn is_deferred_due(progress: &Progress) -> bool {
    progress.next_deferred.is_some_and(|at| at <= SystemTime::now().into())
}
