//! Folds the whole log anew in one transaction, so queries go on seeing the old rows until the new are ready.

use log::Checkpoint;

use crate::database::LeaderLease;
use crate::progress::Progress;
use crate::sql::Sql;
use crate::{Error, Result, STEP, Store};

/// Every table that both databases have, but `progress`.
const TABLES: [&str; 20] = [
    "entities",
    "shared",
    "listings",
    "listing_times",
    "series",
    "batches",
    "carried",
    "retracted",
    "pollers",
    "deferred",
    "refusals",
    "sign_outs",
    "index_entries",
    "dependencies",
    "vm_spans",
    "sorts",
    "balance",
    "claim_spans",
    "finding_spans",
    "storm_members",
];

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
        let mut transaction = self.database.begin_writing(lease).await?;
        let version = self.configs.wanted(&Progress::load(&mut transaction).await?)?;
        let mut progress = Progress { version: Some(version), ..Progress::default() };
        let of_views: &[&str] = if transaction.has_views() { &["biographies", "worded_findings"] } else { &[] };
        for table in [&TABLES, of_views].concat() {
            Sql::new("DELETE FROM ").text(table).rows(&mut transaction).await?;
        }

        let (head, mut reader, mut events) = (self.log.head().await?, self.log.reader(Checkpoint::default()), 0);
        let mut next = reader.read(&head, STEP).await?;
        while let Some(batch) = next {
            events += batch.blocks.iter().map(|block| block.events.len() as u64).sum::<u64>();
            let (read, folded) =
                tokio::join!(reader.read(&head, STEP), self.step(&mut transaction, &mut progress, batch));
            next = folded.and(Ok(read?))?;
        }
        progress.save(&mut transaction).await?;
        transaction.commit().await.map(|()| events)
    }
}
