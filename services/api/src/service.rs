//! An open ledger: its log and its store.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use formats::Limits;
use ingest::Destination;
use ingest::live::{Inbox, Sender, Source};
use ledger::{Time, view};
use log::{Log, kafka};
use serde_json::json;
use store::{Configured, Duty, Filter, Lag, Lens, Snapshot, Store};
use tokio::sync::Mutex;

use crate::{Prices, Problem, View};

/// Where a ledger is kept.
pub enum Location {
    Embedded(PathBuf),
    Cluster { kafka: kafka::Settings, database_url: String },
}

#[derive(Clone)]
pub struct Settings {
    pub policy: Configured,
    /// A source whose last read is older is stale.
    pub stale_after: Duration,
    pub limits: Limits,
    pub sources: Vec<Source>,
    pub prices: Prices,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            policy: Configured::default(),
            stale_after: Duration::from_hours(1),
            limits: Limits::default(),
            sources: Vec::new(),
            prices: Prices::default(),
        }
    }
}

pub struct Service {
    pub log: Log,
    pub store: Arc<Store>,
    pub(crate) stale_after: Duration,
    pub(crate) prices: Prices,
    pub(crate) limits: Limits,
    /// Those of the configuration; and for each sender that it does not name, one with the sender's own name.
    pub(crate) inboxes: Vec<Inbox>,
    /// Whoever checks that a finding has no acknowledgement, and then gives it one, holds this.
    pub(crate) acknowledging: Mutex<()>,
    /// The store of the last `known_at`, or of another policy than the ledger's. The next page will want it again.
    scratch: Mutex<Option<Arc<Store>>>,
}

/// The ledger as one query sees it.
pub(crate) struct Reader {
    pub snapshot: Snapshot,
    pub filter: Filter,
    pub lag: Lag,
    _store: Arc<Store>,
}

impl Service {
    pub async fn open(location: Location, settings: Settings, duty: Duty) -> Result<Self, Problem> {
        let (policy, vocabulary) = (&settings.policy, formats::VOCABULARY);
        let store = Arc::new(match location {
            Location::Embedded(folder) => Store::embedded(&folder, policy, vocabulary, duty).await?,
            Location::Cluster { kafka, database_url } => {
                Store::postgres(&database_url, Log::kafka(kafka).await?, policy, vocabulary, duty).await?
            }
        });
        let unnamed = Sender::all().filter(|&(kind, _)| settings.sources.iter().all(|source| source.kind != kind));
        let unnamed: Vec<_> = unnamed.filter_map(|(kind, _)| Source::of(json!({"type": kind})).ok()).collect();
        let inboxes = settings.sources.iter().chain(&unnamed).filter_map(Source::inbox).collect();
        Ok(Self {
            log: store.log().clone(),
            store,
            stale_after: settings.stale_after,
            prices: settings.prices,
            limits: settings.limits,
            inboxes,
            acknowledging: Mutex::default(),
            scratch: Mutex::default(),
        })
    }

    pub fn destination(&self) -> Destination {
        Destination { log: self.log.clone(), store: self.store.clone(), limits: self.limits }
    }

    pub async fn close(&self) {
        if let Some(scratch) = self.scratch.lock().await.take() {
            scratch.close().await;
        }
        self.store.close().await;
        self.log.close().await;
    }

    pub(crate) async fn read(&self, view: &View) -> Result<Reader, Problem> {
        let store = self.store_for(view).await?;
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
            now: view.now(),
            provider: view.provider.clone(),
            account: view.account.clone(),
            clusters,
            team: view.team.clone(),
        };
        let lag = snapshot.lag().await?;
        Ok(Reader { snapshot, filter, lag, _store: store })
    }

    async fn store_for(&self, view: &View) -> Result<Arc<Store>, Problem> {
        if let Some(known_at) = view.known_at {
            return self.scratch(self.store.lens().await?, known_at.0).await;
        }
        self.store.freshen().await?;
        match self.store.differing_lens().await? {
            Some(own) => self.scratch(own, Time::NEVER).await,
            None => Ok(self.store.clone()),
        }
    }

    async fn scratch(&self, lens: Arc<Lens>, known_at: Time) -> Result<Arc<Store>, Problem> {
        let mut kept = self.scratch.lock().await;
        let store = match kept.take() {
            Some(store) if store.is_scratch_for(&lens, known_at) => store,
            _ => Arc::new(self.store.scratch(lens, known_at).await?),
        };
        store.catch_up().await?;
        Ok(kept.insert(store).clone())
    }
}
