//! The tables that only the public SQL views read. SQL can neither fold events nor word a cause.

mod findings;
mod vms;

use std::collections::BTreeSet;

use futures::{FutureExt, StreamExt, stream};
use model::{FindingId, Subject};

use crate::database::{QueryAnswer, Row, Transaction};
use crate::fetch::Fetcher;
use crate::progress::Progress;
use crate::sql::Sql;
use crate::tables::entities::EntityId;
use crate::threads::work_ahead;
use crate::{Error, Result, Store};
pub use vms::{VmDetails, write_details};

const ENTITIES_AT_ONCE: usize = 512;

/// What the views may now show otherwise.
#[derive(Default)]
pub struct StaleViews {
    /// The entities that have findings, or had.
    pub wording: BTreeSet<EntityId>,
    pub acknowledgements: BTreeSet<FindingId>,
    pub vms: BTreeSet<EntityId>,
}

impl StaleViews {
    async fn all(transaction: &Transaction) -> Result<Self> {
        let with_findings =
            Sql::new("SELECT DISTINCT entity FROM finding_spans").map(transaction, EntityId::of).await?;
        let mut all = Self { wording: with_findings.into_iter().collect(), ..Self::default() };
        let add = |row: &Row| {
            match Subject::parse(&row.text("name")?) {
                Some(Subject::Vm(_)) => all.vms.extend([EntityId::of(row)?]),
                Some(Subject::Finding(finding)) => all.acknowledgements.extend([finding]),
                _ => {}
            }
            Ok(())
        };
        Sql::new("SELECT entity, name FROM entities").for_each(transaction, add).await?;
        Ok(all)
    }

    pub async fn refresh(self, transaction: &Transaction, fetcher: &Fetcher) -> Result<()> {
        for entities in Vec::from_iter(self.wording).chunks(ENTITIES_AT_ONCE) {
            findings::write_wording(transaction, fetcher, entities).await?;
        }
        for findings in Vec::from_iter(self.acknowledgements).chunks(ENTITIES_AT_ONCE) {
            findings::write_acknowledgements(transaction, fetcher, findings.to_vec()).await?;
        }
        let load = |ids: &[EntityId]| Ok(VmDetails::load_all(transaction, fetcher, ids.to_vec()).boxed());
        let tasks: Vec<_> = Vec::from_iter(self.vms).chunks(ENTITIES_AT_ONCE).map(load).collect();
        let (loading, mut loaded) = work_ahead(stream::iter(tasks).boxed(), 1);
        let writing = async {
            while let Some(details) = loaded.next().await {
                write_details(transaction, details).await?;
            }
            Ok(())
        };
        tokio::try_join!(loading, writing).map(drop)
    }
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
            let fetcher = Fetcher::new(self.configs.of(&progress)?);
            StaleViews::all(&transaction).await?.refresh(&transaction, &fetcher).await?;
            Progress { has_views: true, ..progress }.save(&transaction).await?;
        }
        transaction.commit().await
    }
}
