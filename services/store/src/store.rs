use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use engine::ProjectionConfig;
use engine::index::Key;
use futures::FutureExt;
use futures::future::BoxFuture;
use log::Log;
use tempfile::TempDir;

use crate::configs::Configs;
use crate::database::Database;
use crate::duty::Duty;
use crate::error::Result;
use crate::fetch::Fetcher;
use crate::progress::Progress;
use crate::queries::Snapshot;

pub struct Store {
    pub(crate) database: Database,
    pub(crate) log: Log,
    pub(crate) configs: Configs,
    pub(crate) duty: Duty,
    pub(crate) is_projector: AtomicBool,
    /// When it was last found damaged.
    pub(crate) recovered_at: Mutex<Option<Instant>>,
    pub(crate) _scratch: Option<TempDir>,
}

impl Store {
    pub fn log(&self) -> &Log {
        &self.log
    }

    /// What this process answers by.
    pub async fn config(&self) -> Result<Arc<ProjectionConfig>> {
        let folded_with = self.configs.of(&self.progress().await?)?;
        Ok(self.configs.preferred().cloned().unwrap_or(folded_with))
    }

    /// The same, if the store has been folded with another.
    pub async fn differing_config(&self) -> Result<Option<Arc<ProjectionConfig>>> {
        let Some(own) = self.configs.preferred() else { return Ok(None) };
        Ok((!Arc::ptr_eq(own, &self.configs.of(&self.progress().await?)?)).then(|| own.clone()))
    }

    /// A view that no later step changes.
    pub fn snapshot(&self) -> BoxFuture<'_, Result<Snapshot>> {
        async {
            let transaction = self.database.begin_reading().await?;
            let progress = Progress::load(&transaction).await?;
            Ok(Snapshot::new(transaction, Fetcher::new(self.configs.of(&progress)?), self.log.clone(), progress))
        }
        .boxed()
    }

    /// Takes or renews a lease, and tells whether this process has it. It ends with the process, or when renewals stop.
    pub async fn lease(&self, name: &str) -> Result<bool> {
        self.database.lease(Key::of_bytes(name.as_bytes()).0).await
    }

    /// Leaves an embedded store as a single file.
    pub async fn close(&self) {
        self.database.close().await;
    }

    pub(crate) fn progress(&self) -> BoxFuture<'_, Result<Progress>> {
        async { Progress::load(&self.database.begin_reading().await?).await }.boxed()
    }
}
