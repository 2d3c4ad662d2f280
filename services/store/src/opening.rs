//! Opens a store, and checks that its log still has all that it was folded from.

use std::path::Path;
use std::sync::{Arc, Mutex};

use ledger::Time;
use ledger::vocabulary::Vocabulary;
use log::{Frontier, Log};

use crate::database::{Database, Identity, StoreFile};
use crate::lenses::Lenses;
use crate::policy::{self, Policies};
use crate::{Configured, Duty, Error, Lens, Result, Store};

impl Store {
    /// Opens the folder's log too. Each policy has its own store, so a query by another disturbs nothing.
    pub async fn embedded(folder: &Path, configured: &Configured, vocabulary: Vocabulary, duty: Duty) -> Result<Self> {
        let marks = Bookmarks::read(folder).await?;
        marks.require_a_log()?;
        let log = Log::embedded(folder).await?;
        let store = Self::beside(log.clone(), marks, configured, vocabulary, duty).await;
        if store.is_err() {
            log.close().await;
        }
        store
    }

    async fn beside(
        log: Log,
        marks: Bookmarks<'_>,
        configured: &Configured,
        vocabulary: Vocabulary,
        duty: Duty,
    ) -> Result<Self> {
        let folder = marks.folder;
        let head = log.head().await?;
        match duty {
            Duty::Rebuild => marks.beyond(&head).try_for_each(StoreFile::set_aside)?,
            _ => marks.require_within(&head)?,
        }

        let is_read_only = matches!(&log, Log::Embedded(log) if log.is_read_only());
        let Policies { own, remembered } = policy::choose(folder, configured, duty.gives_policy() && !is_read_only)?;
        let lens = Arc::new(Lens { policy: own, vocabulary });
        if is_read_only {
            return Ok(Self { duty, ..Self::throw_away(log, lens).await? });
        }
        let log_id = if let Log::Embedded(log) = &log { log.id().await? } else { String::new() };
        let database = Database::sqlite(folder, Identity::new(&log_id, &lens.policy, &remembered)?).await?;
        Ok(Self::new(database, log, Lenses::single(lens)?, duty))
    }

    /// Succeeds even while the database or the log is down.
    pub async fn postgres(
        url: &str,
        log: Log,
        configured: &Configured,
        vocabulary: Vocabulary,
        duty: Duty,
    ) -> Result<Self> {
        let store = Self::new(Database::postgres(url).await?, log, Lenses::shared(configured, vocabulary, duty)?, duty);
        match store.start_log().await {
            Err(error) if !error.is_passing() => Err(error),
            _ => Ok(store),
        }
    }

    /// A store that is thrown away afterwards, and folds only the events that were recorded by `known_at`.
    pub async fn scratch(&self, lens: Arc<Lens>, known_at: Time) -> Result<Self> {
        Ok(Self { known_at, ..Self::throw_away(self.log.clone(), lens).await? })
    }

    async fn throw_away(log: Log, lens: Arc<Lens>) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("vmledger-").tempdir()?;
        let database = Database::sqlite(folder.path(), Identity::new("", &lens.policy, &lens.policy)?).await?;
        Ok(Self { _scratch: Some(folder), ..Self::new(database, log, Lenses::single(lens)?, Duty::Query) })
    }

    fn new(database: Database, log: Log, lenses: Lenses, duty: Duty) -> Self {
        let (is_projector, recovered_at) = (false.into(), Mutex::default());
        Self { database, log, lenses, duty, is_projector, recovered_at, known_at: Time::NEVER, _scratch: None }
    }

    /// A log that is missing is made only for an empty store. For any other, its history has been lost.
    pub(crate) async fn start_log(&self) -> Result<()> {
        if self.progress().await?.bookmark.next.is_start() {
            self.log.create_if_missing().await?;
        }
        Ok(())
    }
}

/// How far each store in a folder has folded the log. Read them before the log's head, or one may have overtaken that.
pub struct Bookmarks<'a> {
    folder: &'a Path,
    stores: Vec<(StoreFile, Frontier)>,
}

impl<'a> Bookmarks<'a> {
    /// A damaged store has none.
    pub async fn read(folder: &'a Path) -> Result<Self> {
        let mut stores = Vec::new();
        let all = if folder.is_dir() { StoreFile::all_in(folder)? } else { Vec::new() };
        for store in all.into_iter().filter(|store| !store.is_set_aside()) {
            stores.extend(store.bookmark().await.map(|bookmark| (store, bookmark.next)));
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
