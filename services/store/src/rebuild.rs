//! Folds the whole log anew in one transaction, so queries go on seeing the old rows until the new are ready.

use log::Bookmark;

use crate::database::Tenure;
use crate::progress::Progress;
use crate::sql::Sql;
use crate::{Error, Result, STEP, Store};

/// Every table that both databases have, but `progress`.
const TABLES: [&str; 18] = [
    "subjects",
    "shared",
    "reads",
    "series",
    "batches",
    "carried",
    "retracted",
    "pollers",
    "deferred",
    "refusals",
    "sign_outs",
    "notes",
    "watches",
    "vm_spans",
    "sorts",
    "balance",
    "claim_spans",
    "finding_spans",
];

impl Store {
    /// Returns how many events the log had.
    pub async fn rebuild(&self) -> Result<u64> {
        self.recovering(|| self.refold_now(), Error::is_damage_in).await
    }

    pub(crate) async fn refold_now(&self) -> Result<u64> {
        self.refold(self.database.interrupt().await?.as_ref()).await
    }

    pub(crate) async fn refold(&self, tenure: Option<&Tenure>) -> Result<u64> {
        self.log.confirm(&Bookmark::default()).await?;
        let mut transaction = self.database.begin_writing(tenure).await?;
        let edition = self.lenses.wanted(&Progress::load(&mut transaction).await?)?;
        let mut progress = Progress { edition: Some(edition), ..Progress::default() };
        for table in TABLES.into_iter().chain(transaction.has_views().then_some("biographies")) {
            Sql::new("DELETE FROM ").text(table).rows(&mut transaction).await?;
        }

        let (head, mut reader, mut events) = (self.log.head().await?, self.log.reader(Bookmark::default()), 0);
        let mut next = reader.read(&head, STEP).await?;
        while let Some(stretch) = next {
            events += stretch.blocks.iter().map(|block| block.events.len() as u64).sum::<u64>();
            let (read, folded) =
                tokio::join!(reader.read(&head, STEP), self.step(&mut transaction, &mut progress, stretch));
            next = folded.and(Ok(read?))?;
        }
        progress.save(&mut transaction).await?;
        transaction.commit().await.map(|()| events)
    }
}
