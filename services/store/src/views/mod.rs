//! The tables that only the public SQL views read. SQL can neither fold events nor word a cause.

mod findings;
mod vms;

use futures::FutureExt;
use model::Subject;

use crate::database::{QueryAnswer, Row, Transaction};
use crate::fetch::Fetcher;
use crate::progress::Progress;
use crate::sql::Sql;
use crate::tables::entities::EntityId;
use crate::threads::work_ahead;
use crate::{Error, Result, Store};

const ENTITIES_AT_ONCE: usize = 512;

/// Brings them up to date for these entities.
pub async fn refresh(transaction: &Transaction, fetcher: &Fetcher, stale: &[EntityId]) -> Result<()> {
    let chunks =
        stale.chunks(ENTITIES_AT_ONCE).map(|ids| refresh_findings_and_load_vms(transaction, fetcher, ids).boxed());
    let (loading, mut loaded) = work_ahead(chunks.collect());
    let writing = async {
        while let Some(details) = loaded.recv().await {
            details.write(transaction).await?;
        }
        Ok(())
    };
    tokio::try_join!(loading, writing).map(drop)
}

async fn refresh_findings_and_load_vms(
    transaction: &Transaction,
    fetcher: &Fetcher,
    ids: &[EntityId],
) -> Result<vms::Details> {
    let select = Sql::new("SELECT entity, name FROM entities WHERE entity").with_keys(ids.iter().copied());
    let read = |row: &Row| Ok((EntityId::of(row)?, Subject::parse(&row.text("name")?)));
    let (mut vms, mut findings) = (Vec::new(), Vec::new());
    for (id, subject) in select.text(" ORDER BY entity").map(transaction, read).await? {
        match subject {
            Some(Subject::Vm(vm)) => vms.push((id, vm)),
            Some(Subject::Finding(finding)) => findings.push(finding),
            _ => {}
        }
    }
    findings::write_wording(transaction, fetcher, ids).await?;
    findings::write_acknowledgements(transaction, fetcher, findings).await?;
    vms::Details::load(transaction, fetcher, vms).await
}

impl Store {
    /// Runs a user's query on the public views.
    pub async fn answer(&self, query: &str) -> Result<QueryAnswer> {
        let attempt = || async {
            self.freshen().await?;
            let progress = self.progress().await?;
            self.configs.of(&progress)?;
            if !progress.has_views {
                self.fill_views().await?;
            }
            self.database.answer(query.into()).await
        };
        self.recovering(attempt, Error::is_damage_in).await
    }

    /// An embedded store does without them until they are first asked for. They are kept up to date from then on.
    async fn fill_views(&self) -> Result<()> {
        let lease = self.database.interrupt().await?;
        let transaction = self.database.begin_writing(lease.as_ref()).await?;
        let progress = Progress::load(&transaction).await?;
        if !progress.has_views {
            let all = Sql::new("SELECT entity FROM entities ORDER BY entity").map(&transaction, EntityId::of).await?;
            refresh(&transaction, &Fetcher::new(self.configs.of(&progress)?), &all).await?;
            Progress { has_views: true, ..progress }.save(&transaction).await?;
        }
        transaction.commit().await
    }
}
