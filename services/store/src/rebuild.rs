//! Folds the whole log anew in one transaction, so queries go on seeing the old rows until the new are ready.

use log::{Checkpoint, Reader};

use crate::database::{LeaderLease, Transaction};
use crate::progress::Progress;
use crate::{Error, Result, Store};

impl Store {
    /// Returns how many events the log had.
    pub async fn rebuild(&self) -> Result<u64> {
        self.recovering(|| self.refold_now(), Error::is_damage_in).await
    }

    pub(crate) async fn refold_now(&self) -> Result<u64> {
        self.refold(self.database.interrupt().await?.as_ref()).await
    }

    pub(crate) async fn refold(&self, lease: Option<&LeaderLease>) -> Result<u64> {
        self.log.confirm(&Checkpoint::default()).await?;
        let old = self.progress().await?;
        let version = self.configs.wanted(&old)?;
        let (mut progress, mut reader) = (old.restarted(version), self.log.reader(Checkpoint::default()));

        let rebuild = self.database.begin_rebuilding().await?;
        let transaction = &rebuild.transaction;
        let mut events = self.fold_to_head(transaction, &mut progress, &mut reader).await?;
        // What has arrived meanwhile can be much. Then little is left for while the projector waits.
        events += self.fold_to_head(transaction, &mut progress, &mut reader).await?;
        rebuild.hold_off_writers(lease).await?;
        events += self.fold_to_head(transaction, &mut progress, &mut reader).await?;
        progress.save(transaction).await?;
        self.database.finish_rebuilding(rebuild).await.map(|()| events)
    }

    async fn fold_to_head(
        &self,
        transaction: &Transaction,
        progress: &mut Progress,
        reader: &mut Reader,
    ) -> Result<u64> {
        let head = self.log.head().await?;
        let folded = self.step(transaction, progress)?.fold(progress, reader, &head, usize::MAX).await?;
        folded.interruption.map_or(Ok(folded.events), Err)
    }
}
