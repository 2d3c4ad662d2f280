//! The tables that only the public SQL views read. SQL can neither fold events nor word a cause.

mod findings;
mod vms;

use model::Subject;

use crate::database::{QueryAnswer, Row, Transaction};
use crate::fetch::Fetcher;
use crate::progress::Progress;
use crate::sql::Sql;
use crate::tables::entities::EntityId;
use crate::{Error, Result, Store};

const ENTITIES_AT_ONCE: usize = 1024;

/// Brings them up to date for these entities. Each chunk of VMs is worked out while the one before it is written.
pub async fn refresh(
    transaction: &Transaction,
    fetcher: &Fetcher,
    mut stale: impl ExactSizeIterator<Item = EntityId>,
) -> Result<()> {
    let mut details = vms::Details::default();
    while stale.len() > 0 {
        let ids: Vec<EntityId> = stale.by_ref().take(ENTITIES_AT_ONCE).collect();
        let select = Sql::new("SELECT entity, name FROM entities WHERE entity")
            .with_keys(ids.iter().copied())
            .text(" ORDER BY entity");
        let read = |row: &Row| Ok((EntityId::of(row)?, Subject::parse(&row.text("name")?)));
        let (mut vms, mut findings) = (Vec::new(), Vec::new());
        for (id, subject) in select.map(transaction, read).await? {
            match subject {
                Some(Subject::Vm(vm)) => vms.push((id, vm)),
                Some(Subject::Finding(finding)) => findings.push(finding),
                _ => {}
            }
        }
        findings::write_wording(transaction, fetcher, &ids).await?;
        findings::write_acknowledgements(transaction, fetcher, findings).await?;
        (details, ()) = tokio::try_join!(vms::Details::load(transaction, fetcher, vms), details.write(transaction))?;
    }
    details.write(transaction).await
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
            refresh(&transaction, &Fetcher::new(self.configs.of(&progress)?), all.into_iter()).await?;
            Progress { has_views: true, ..progress }.save(&transaction).await?;
        }
        transaction.commit().await
    }
}
