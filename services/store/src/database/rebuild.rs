//! Empty tables to fold into, which take the place of the old ones at the end.
//!
//! In SQLite they are in a new file. In PostgreSQL they are beside the old ones, and the projector goes on with those meanwhile.

use super::{Database, Dialect, LeaderLease, Transaction, sqlite};
use crate::Result;

pub struct Rebuild {
    pub transaction: Transaction,
    draft: Option<sqlite::Draft>,
}

impl Database {
    pub async fn begin_rebuilding(&self) -> Result<Rebuild> {
        match self {
            Self::Sqlite(store) => {
                let draft = store.begin_draft().await?;
                Ok(Rebuild { transaction: draft.pool.begin().await?.into(), draft: Some(draft) })
            }
            Self::Postgres(server) => {
                let transaction = Transaction::from(server.begin_unfenced().await?);
                transaction.run_script(include_str!("postgres/copy_tables.sql").into()).await?;
                Ok(Rebuild { transaction, draft: None })
            }
        }
    }

    pub async fn finish_rebuilding(&self, Rebuild { transaction, draft }: Rebuild) -> Result<()> {
        if let (Self::Sqlite(store), Some(draft)) = (self, draft) {
            transaction.commit().await?;
            return store.adopt(draft).await;
        }
        transaction.run_script(include_str!("postgres/swap_tables.sql").into()).await?;
        transaction.commit().await
    }
}

impl Rebuild {
    /// From now on the old tables do not change. Queries go on.
    pub async fn hold_off_writers(&self, lease: Option<&LeaderLease>) -> Result<()> {
        if self.transaction.dialect == Dialect::Postgres {
            self.transaction.run_script("LOCK progress IN EXCLUSIVE MODE".into()).await?;
        }
        self.transaction.pass_fence(lease.and_then(LeaderLease::advisory_lock)).await
    }
}
