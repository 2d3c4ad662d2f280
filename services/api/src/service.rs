//! An open ledger: its log and its store.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use formats::Limits;
use ingest::{Input, Progress, Report, Until};
use ledger::{Policy, Time, view};
use log::Log;
use store::{Filter, Lens, Snapshot, Store};
use tokio::sync::Mutex;

use crate::{ImportParams, Problem, View};

/// How soon the store follows what another process appends.
const FOLLOW_EVERY: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Settings {
    pub policy: Policy,
    /// A source whose last read is older is stale.
    pub stale_after: Duration,
    pub limits: Limits,
}

impl Default for Settings {
    fn default() -> Self {
        Self { policy: Policy::default(), stale_after: Duration::from_hours(1), limits: Limits::default() }
    }
}

pub struct Service {
    pub(crate) log: Log,
    pub(crate) store: Arc<Store>,
    pub(crate) stale_after: Duration,
    limits: Limits,
    /// The store of the last `known_at`, which the next page will want again.
    past: Mutex<Option<Arc<Store>>>,
}

/// The ledger as one query sees it.
pub(crate) struct Reader {
    pub snapshot: Snapshot,
    pub filter: Filter,
    /// What ages are counted from.
    pub now: Time,
    _store: Arc<Store>,
}

impl Service {
    pub async fn open(folder: &Path, settings: Settings) -> Result<Self, Problem> {
        let log = Log::open(folder).await?;
        let lens = Arc::new(Lens { policy: settings.policy, vocabulary: formats::VOCABULARY });
        let store = Arc::new(Store::open(folder, log.clone(), lens).await?);
        Ok(Self { log, store, stale_after: settings.stale_after, limits: settings.limits, past: Mutex::default() })
    }

    pub async fn import(
        &self,
        inputs: Vec<Input>,
        params: &ImportParams,
        wait: bool,
        progress: Arc<Progress>,
    ) -> Result<Report, Problem> {
        let until = if params.dry_run { Until::Read } else { until(wait) };
        Ok(ingest::import(&self.log, &self.store, inputs, params.options(self.limits), until, progress).await?)
    }

    /// Keeps the store up with the log, and never returns.
    pub async fn follow(&self) {
        loop {
            if let Err(error) = self.store.try_catch_up().await {
                tracing::error!(%error, "cannot fold the log");
                tokio::time::sleep(50 * FOLLOW_EVERY).await;
            }
            tokio::time::sleep(FOLLOW_EVERY).await;
        }
    }

    pub async fn close(&self) {
        if let Some(past) = self.past.lock().await.take() {
            past.close().await;
        }
        self.store.close().await;
        self.log.close().await;
    }

    pub(crate) async fn read(&self, view: &View) -> Result<Reader, Problem> {
        let store = match view.known_at {
            Some(known_at) => self.as_known_at(known_at.0).await?,
            None => {
                self.store.try_catch_up().await?;
                self.store.clone()
            }
        };
        let mut snapshot = store.snapshot().await?;

        // A cluster goes by its tag, and by the label that it was imported under.
        let mut clusters = Vec::from_iter(view.cluster.clone());
        let scopes: Vec<String> = view.cluster.iter().flat_map(|label| formats::scopes_labelled(label)).collect();
        clusters.extend(
            snapshot.ask_each(&scopes, |inquiry, scope| view::clusters_read_as(inquiry, scope)).await?.concat(),
        );
        let at = view.at.map_or(Time::LATEST, |at| at.0.min(Time::LATEST));
        let filter = Filter {
            at,
            provider: view.provider.clone(),
            account: view.account.clone(),
            clusters,
            team: view.team.clone(),
        };
        Ok(Reader { snapshot, filter, now: view.now(), _store: store })
    }

    async fn as_known_at(&self, known_at: Time) -> Result<Arc<Store>, Problem> {
        let mut past = self.past.lock().await;
        let store = match past.take().filter(|store| store.known_at() == known_at) {
            Some(store) => store,
            None => Arc::new(self.store.scratch(known_at).await?),
        };
        store.catch_up().await?;
        Ok(past.insert(store).clone())
    }
}

pub(crate) fn until(wait: bool) -> Until {
    if wait { Until::Visible } else { Until::Logged }
}
