//! Opens a store, and checks that its log still has all that it was folded from.

use std::path::Path;
use std::sync::{Arc, Mutex};

use engine::ProjectionConfig;
use log::{Frontier, Log};
use model::commands::Commands;

use crate::configs::Configs;
use crate::database::{Database, StoreFile, StoreName};
use crate::policy::{self, Policies};
use crate::{Configured, Duty, Error, Result, Store};

impl Store {
    /// Opens the folder's log too. Each policy has its own store, so a query by another disturbs nothing.
    pub async fn embedded(
        folder: &Path,
        configured: &Configured,
        providers: &'static dyn Commands,
        duty: Duty,
    ) -> Result<Self> {
        let checkpoints = Checkpoints::read(folder).await?;
        checkpoints.require_a_log()?;
        let log = Log::embedded(folder).await?;
        let store = Self::beside(log.clone(), checkpoints, configured, providers, duty).await;
        if store.is_err() {
            log.close().await;
        }
        store
    }

    async fn beside(
        log: Log,
        checkpoints: Checkpoints<'_>,
        configured: &Configured,
        providers: &'static dyn Commands,
        duty: Duty,
    ) -> Result<Self> {
        let folder = checkpoints.folder;
        let head = log.head().await?;
        match duty {
            Duty::Rebuild => checkpoints.beyond(&head).try_for_each(StoreFile::set_aside)?,
            _ => checkpoints.require_within(&head)?,
        }

        let is_read_only = matches!(&log, Log::Embedded(log) if log.is_read_only());
        let Policies { own, remembered } = policy::choose(folder, configured, duty.gives_policy() && !is_read_only)?;
        let config = Arc::new(ProjectionConfig::new(own, providers));
        if is_read_only {
            return Ok(Self { duty, ..Self::throw_away(log, config).await? });
        }
        let log_id = if let Log::Embedded(log) = &log { log.id().await? } else { String::new() };
        let database = Database::sqlite(folder, StoreName::new(&log_id, &config.policy, &remembered)?).await?;
        Ok(Self::new(database, log, Configs::single(config)?, duty))
    }

    /// Succeeds even while the database or the log is down.
    pub async fn postgres(
        url: &str,
        log: Log,
        configured: &Configured,
        providers: &'static dyn Commands,
        duty: Duty,
    ) -> Result<Self> {
        let store = Self::new(Database::postgres(url).await?, log, Configs::shared(configured, providers, duty)?, duty);
        match store.start_log().await {
            Err(error) if !error.is_transient() => Err(error),
            _ => Ok(store),
        }
    }

    /// A store that is thrown away afterwards.
    pub async fn scratch(&self, config: Arc<ProjectionConfig>) -> Result<Self> {
        Self::throw_away(self.log.clone(), config).await
    }

    async fn throw_away(log: Log, config: Arc<ProjectionConfig>) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("vmledger-").tempdir()?;
        let database = Database::sqlite(folder.path(), StoreName::new("", &config.policy, &config.policy)?).await?;
        Ok(Self { _scratch: Some(folder), ..Self::new(database, log, Configs::single(config)?, Duty::Query) })
    }

    fn new(database: Database, log: Log, configs: Configs, duty: Duty) -> Self {
        let (is_projector, recovered_at) = (false.into(), Mutex::default());
        Self { database, log, configs, duty, is_projector, recovered_at, _scratch: None }
    }

    /// A log that is missing is made only for an empty store. For any other, its history has been lost.
    pub(crate) async fn start_log(&self) -> Result<()> {
        if self.progress().await?.checkpoint.next.is_start() {
            self.log.create_if_missing().await?;
        }
        Ok(())
    }
}

/// How far each store in a folder has folded the log. Read them before the log's head, or one may have overtaken that.
pub struct Checkpoints<'a> {
    folder: &'a Path,
    stores: Vec<(StoreFile, Frontier)>,
}

impl<'a> Checkpoints<'a> {
    /// A damaged store has none.
    pub async fn read(folder: &'a Path) -> Result<Self> {
        let mut stores = Vec::new();
        let all = if folder.is_dir() { StoreFile::all_in(folder)? } else { Vec::new() };
        for store in all.into_iter().filter(|store| !store.is_set_aside()) {
            stores.extend(store.checkpoint().await.map(|checkpoint| (store, checkpoint.next)));
        }
        Ok(Self { folder, stores })
    }

    pub fn require_within(&self, head: &Frontier) -> Result<()> {
        let log = log::path_in(self.folder);
        match self.beyond(head).next() {
            Some(store) => Err(Error::HistoryLost { is_missing: !log.exists(), log, store: store.path() }),
            None => Ok(()),
        }
    }

    fn require_a_log(&self) -> Result<()> {
        if log::path_in(self.folder).exists() { Ok(()) } else { self.require_within(&Frontier::default()) }
    }

    fn beyond(&self, head: &Frontier) -> impl Iterator<Item = &StoreFile> {
        self.stores.iter().filter(|(_, folded)| !head.covers(folded)).map(|(store, _)| store)
    }
}
