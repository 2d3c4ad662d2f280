//! The store as it was at an earlier time, without a fold of the log.
//!
//! Each entity has the times of the first and the last word on which its rows rest. Those that were settled by then keep their
//! rows, and those not yet heard of are hidden. Only the ones in between are worked out again, together with whatever that
//! changes. Their rows go into temporary tables, and views of the stored tables' names put both together. So queries need
//! not know of it, and any number can run at once, each in its own transaction.

mod entries;
mod listings;
mod pass;

use futures::FutureExt;
use futures::future::BoxFuture;
use model::Time;

use crate::fetch::Fetcher;
use crate::progress::Progress;
use crate::sql::Sql;
use crate::{Result, Snapshot, Store};

impl Store {
    /// It has only what had been recorded by then.
    pub fn snapshot_known_at(&self, known_at: Time) -> BoxFuture<'_, Result<Snapshot>> {
        async move {
            let snapshot = self.snapshot().await?;
            if snapshot.was_all_known_at(known_at) {
                return Ok(snapshot);
            }
            drop(snapshot);

            let transaction = self.database.begin_reading_with(include_str!("tables.sql")).await?;
            Sql::insert("past", vec![[known_at.into()]]).run(&transaction).await?;
            let progress = Progress::load(&transaction).await?;
            let mut fetcher = Fetcher::new(self.configs.of(&progress)?);
            fetcher.overlay.known_at = known_at;
            let has_new_entities = pass::run(&transaction, &mut fetcher).await?;

            transaction.create_temporary(include_str!("views.sql")).await?;
            if has_new_entities {
                let all =
                    "CREATE TEMP VIEW entities AS SELECT * FROM stored.entities UNION ALL SELECT * FROM past_entities;";
                transaction.create_temporary(all).await?;
            }
            Ok(Snapshot::new(transaction, fetcher, self.log.clone(), progress))
        }
        .boxed()
    }
}
