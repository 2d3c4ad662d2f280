//! Folds the log step by step. Each step's rows commit together with how far it came.

use ledger::Time;
use log::{Frontier, Reader, Stretch};

use crate::database::{Tenure, Transaction};
use crate::progress::Progress;
use crate::{Error, Result, STEP, Store, projector};

impl Store {
    /// Does nothing while another task or process is the projector.
    pub(crate) async fn try_fold(&self, target: &Frontier, smallest_step: usize) -> Result<()> {
        let progress = self.progress().await?;
        let is_due = progress.bookmark.next != *target || progress.halted.is_some() || self.is_deferred_due(&progress);
        let Some(tenure) =
            (if is_due || self.lenses.would_refold(&progress)? { self.database.claim().await? } else { None })
        else {
            return Ok(());
        };
        let folding = async {
            let mut reader = self.take_office(&tenure).await?;
            self.fold(&tenure, &mut reader, target, smallest_step).await?;
            self.set_halted(&tenure, None).await
        };
        self.noting_a_halt(&tenure, folding.await).await
    }

    /// Checks that the store is of this log and this policy, and returns a reader of what it lacks.
    pub(crate) async fn take_office(&self, tenure: &Tenure) -> Result<Reader> {
        let mut progress = self.progress().await?;
        // An embedded store has both in its file's name.
        if self.database.is_shared() {
            self.start_log().await?;
            self.log.confirm(&progress.bookmark).await?;
            if self.lenses.would_refold(&progress)? {
                tracing::info!("the policy or the rules have changed, so the log is being folded anew");
                self.refold(Some(tenure)).await?;
                progress = self.progress().await?;
            }
        }
        if self.is_deferred_due(&progress) {
            self.commit(tenure, Stretch::at(progress.bookmark.clone())).await?;
        }
        Ok(self.log.reader(progress.bookmark))
    }

    fn is_deferred_due(&self, progress: &Progress) -> bool {
        progress.next_deferred.is_some_and(|at| at <= self.now())
    }

    /// Commits step after step, and reads for each while the one before it is folded.
    pub(crate) async fn fold(
        &self,
        tenure: &Tenure,
        reader: &mut Reader,
        target: &Frontier,
        smallest_step: usize,
    ) -> Result<()> {
        let mut next = reader.read(target, STEP).await?;
        while let Some(stretch) = next {
            let is_more = smallest_step == 1 || self.log.count(&stretch.to.next, target).await? >= smallest_step as u64;
            let reading = async { if is_more { reader.read(target, STEP).await } else { Ok(None) } };
            let (read, overtaken) = tokio::join!(reading, self.commit(tenure, stretch));
            next = match overtaken? {
                Some(rebuilt) => {
                    *reader = self.log.reader(rebuilt.bookmark);
                    reader.read(target, STEP).await?
                }
                None => read?,
            };
        }
        Ok(())
    }

    /// Returns the store's progress instead, if a rebuild has moved it since the stretch was read.
    async fn commit(&self, tenure: &Tenure, stretch: Stretch) -> Result<Option<Progress>> {
        let mut transaction = self.database.begin_writing(Some(tenure)).await?;
        let mut progress = Progress::load(&mut transaction).await?;
        if progress.bookmark != stretch.from {
            return Ok(Some(progress));
        }
        if progress.edition.is_none() {
            progress.edition = Some(self.lenses.wanted(&progress)?);
        }
        self.step(&mut transaction, &mut progress, stretch).await?;
        Progress { halted: None, ..progress }.save(&mut transaction).await?;
        transaction.commit().await.map(|()| None)
    }

    pub(crate) async fn step(
        &self,
        transaction: &mut Transaction,
        progress: &mut Progress,
        stretch: Stretch,
    ) -> Result<()> {
        let Stretch { to, mut blocks, mut unreadable, .. } = stretch;
        for block in &mut blocks {
            block.events.retain(|event| event.recorded_at.is_none_or(|at| Time::from(at) <= self.known_at));
        }
        unreadable.retain(|message| message.recorded_at <= self.known_at);
        progress.bookmark = to;
        projector::fold(transaction, &*self.lenses.of(progress)?, blocks, unreadable, self.now()).await
    }

    /// Lets every process that reads the store know why it has stopped.
    pub(crate) async fn noting_a_halt<T>(&self, tenure: &Tenure, outcome: Result<T>) -> Result<T> {
        if let Err(Error::Log(log::Error::Halt(halt))) = &outcome {
            self.set_halted(tenure, Some(halt.to_string())).await?;
        }
        outcome
    }

    pub(crate) async fn set_halted(&self, tenure: &Tenure, halted: Option<String>) -> Result<()> {
        if self.database.is_shared() && self.progress().await?.halted != halted {
            let mut transaction = self.database.begin_writing(Some(tenure)).await?;
            Progress { halted, ..Progress::load(&mut transaction).await? }.save(&mut transaction).await?;
            transaction.commit().await?;
        }
        Ok(())
    }
}
