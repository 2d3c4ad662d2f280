//! Folds the log step by step. Each step's rows commit together with how far it came.

use log::{Frontier, ReadBatch, Reader};
use model::Time;

use crate::database::{LeaderLease, Transaction};
use crate::progress::Progress;
use crate::{Error, Result, STEP, Store, projector};

impl Store {
    /// Does nothing while another task or process is the projector.
    pub(crate) async fn try_fold(&self, target: &Frontier, smallest_step: usize) -> Result<()> {
        let progress = self.progress().await?;
        let is_due =
            progress.checkpoint.next != *target || progress.halted.is_some() || self.is_deferred_due(&progress);
        let Some(lease) =
            (if is_due || self.configs.would_refold(&progress)? { self.database.claim().await? } else { None })
        else {
            return Ok(());
        };
        let folding = async {
            let mut reader = self.on_elected(&lease).await?;
            self.fold(&lease, &mut reader, target, smallest_step).await?;
            self.set_halted(&lease, None).await
        };
        self.noting_a_halt(&lease, folding.await).await
    }

    /// Checks that the store is of this log and this policy, and returns a reader of what it lacks.
    pub(crate) async fn on_elected(&self, lease: &LeaderLease) -> Result<Reader> {
        let mut progress = self.progress().await?;
        // An embedded store has both in its file's name.
        if self.database.is_shared() {
            self.start_log().await?;
            self.log.confirm(&progress.checkpoint).await?;
            if self.configs.would_refold(&progress)? {
                tracing::info!("the policy or the rules have changed, so the log is being folded anew");
                self.refold(Some(lease)).await?;
                progress = self.progress().await?;
            }
        }
        if self.is_deferred_due(&progress) {
            self.commit(lease, ReadBatch::at(progress.checkpoint.clone())).await?;
        }
        Ok(self.log.reader(progress.checkpoint))
    }

    fn is_deferred_due(&self, progress: &Progress) -> bool {
        progress.next_deferred.is_some_and(|at| at <= self.now())
    }

    /// Commits step after step, and reads for each while the one before it is folded.
    pub(crate) async fn fold(
        &self,
        lease: &LeaderLease,
        reader: &mut Reader,
        target: &Frontier,
        smallest_step: usize,
    ) -> Result<()> {
        let mut next = reader.read(target, STEP).await?;
        while let Some(batch) = next {
            let is_more = smallest_step == 1 || self.log.count(&batch.to.next, target).await? >= smallest_step as u64;
            let reading = async { if is_more { reader.read(target, STEP).await } else { Ok(None) } };
            let (read, overtaken) = tokio::join!(reading, self.commit(lease, batch));
            next = match overtaken? {
                Some(rebuilt) => {
                    *reader = self.log.reader(rebuilt.checkpoint);
                    reader.read(target, STEP).await?
                }
                None => read?,
            };
        }
        Ok(())
    }

    /// Returns the store's progress instead, if a rebuild has moved it since the batch was read.
    async fn commit(&self, lease: &LeaderLease, batch: ReadBatch) -> Result<Option<Progress>> {
        let mut transaction = self.database.begin_writing(Some(lease)).await?;
        let mut progress = Progress::load(&mut transaction).await?;
        if progress.checkpoint != batch.from {
            return Ok(Some(progress));
        }
        if progress.version.is_none() {
            progress.version = Some(self.configs.wanted(&progress)?);
        }
        self.step(&mut transaction, &mut progress, batch).await?;
        Progress { halted: None, ..progress }.save(&mut transaction).await?;
        transaction.commit().await.map(|()| None)
    }

    pub(crate) async fn step(
        &self,
        transaction: &mut Transaction,
        progress: &mut Progress,
        batch: ReadBatch,
    ) -> Result<()> {
        let ReadBatch { to, mut blocks, mut unreadable, .. } = batch;
        for block in &mut blocks {
            block.events.retain(|event| event.recorded_at.is_none_or(|at| Time::from(at) <= self.known_at));
        }
        unreadable.retain(|message| message.recorded_at <= self.known_at);
        progress.checkpoint = to;
        projector::fold(transaction, self.configs.of(progress)?, blocks, unreadable, self.now()).await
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
            let mut transaction = self.database.begin_writing(Some(lease)).await?;
            Progress { halted, ..Progress::load(&mut transaction).await? }.save(&mut transaction).await?;
            transaction.commit().await?;
        }
        Ok(())
    }
}
