//! Empty tables to fold into, which take the place of the old ones when the transaction commits.
//!
//! SQLite has one writer at a time, so there they are the same tables. In PostgreSQL they are beside the old ones, and the
//! projector goes on with those meanwhile.

use super::{Database, Dialect, LeaderLease, Transaction};
use crate::Result;
use crate::sql::Sql;

impl Database {
    pub async fn begin_rebuilding(&self) -> Result<Transaction> {
        let Self::Postgres(server) = self else {
            let transaction = self.begin_writing(None).await?;
            let tables = Sql::new(
                "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN ('progress', '_sqlx_migrations')",
            );
            let deletions = tables.map(&transaction, |row| Ok(format!("DELETE FROM {};", row.text("name")?))).await?;
            return transaction.run_script(deletions.concat()).await.map(|()| transaction);
        };
        let transaction = Transaction::from(server.begin_unfenced().await?);
        transaction.run_script(include_str!("postgres/copy_tables.sql").into()).await.map(|()| transaction)
    }
}

impl Transaction {
    /// From now on the old tables do not change. Queries go on.
    pub async fn hold_off_writers(&self, lease: Option<&LeaderLease>) -> Result<()> {
        if self.dialect == Dialect::Postgres {
            self.run_script("LOCK progress IN EXCLUSIVE MODE".into()).await?;
        }
        self.pass_fence(lease.and_then(LeaderLease::advisory_lock)).await
    }

    pub async fn finish_rebuilding(self) -> Result<()> {
        if self.dialect == Dialect::Postgres {
            self.run_script(include_str!("postgres/swap_tables.sql").into()).await?;
        }
        self.commit().await
    }
}
