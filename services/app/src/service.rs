//! An open ledger: its log and its store.

use std::path::{PathBuf, absolute};
use std::sync::Arc;
use std::time::Duration;

use cost::Prices;
use engine::link::names_of_scope;
use formats::Limits;
use ingest::Destination;
use ingest::live::{Source, WebhookEndpoint};
use log::{Log, kafka};
use model::Time;
use providers::Registry;
use serde_json::json;
use store::{Configured, Duty, Filter, Lag, Snapshot, Store};
use tokio::sync::{Mutex, OnceCell};

use crate::error::Error;
use crate::params::View;

/// Where a ledger is kept.
pub enum Location {
    Embedded(PathBuf),
    Cluster { kafka: kafka::KafkaSettings, database_url: String },
}

#[derive(Clone)]
pub struct Settings {
    pub policy: Configured,
    /// A source whose last read is older is stale.
    pub stale_after: Duration,
    pub limits: Limits,
    pub sources: Vec<Source>,
    pub prices: Prices,
    pub notify: Vec<notify::Destination>,
    /// Where people reach the pages.
    pub public_url: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            policy: Configured::default(),
            stale_after: Duration::from_hours(1),
            limits: Limits::default(),
            sources: Vec::new(),
            prices: Prices::default(),
            notify: Vec::new(),
            public_url: None,
        }
    }
}

pub struct Service {
    pub log: Log,
    pub store: Arc<Store>,
    /// Its folder or its topic, for people.
    pub whereabouts: String,
    pub(crate) stale_after: Duration,
    prices: Arc<Prices>,
    pub(crate) notify: Vec<notify::Destination>,
    pub(crate) public_url: Option<String>,
    pub(crate) limits: Limits,
    /// Those of the configuration; and for each sender that it does not name, one with the sender's own name.
    pub endpoints: Vec<WebhookEndpoint>,
    /// Whoever checks that a finding has no acknowledgement, and then gives it one, holds this.
    pub(crate) acknowledging: Mutex<()>,
    /// The store of this process's policy, where that is not the ledger's. The next page will want it again.
    scratch: OnceCell<Arc<Store>>,
}

/// The ledger as one query sees it.
pub(crate) struct QueryContext {
    pub snapshot: Snapshot,
    pub filter: Filter,
    pub lag: Lag,
    pub prices: Arc<Prices>,
    /// Those for which a bill was ever imported, in order.
    pub billed_months: Vec<String>,
    pub has_resources: bool,
    _store: Arc<Store>,
}

impl Service {
    pub async fn open(location: Location, settings: Settings, duty: Duty) -> Result<Self, Error> {
        let (policy, registry) = (&settings.policy, &Registry);
        let whereabouts = match &location {
            Location::Embedded(folder) => {
                format!("the folder {}", absolute(folder).as_ref().unwrap_or(folder).display())
            }
            Location::Cluster { kafka, .. } => format!("the topic {}", kafka.topic.name),
        };
        let store = Arc::new(match location {
            Location::Embedded(folder) => Store::embedded(&folder, policy, registry, duty).await?,
            Location::Cluster { kafka, database_url } => {
                Store::postgres(&database_url, Log::kafka(kafka).await?, policy, registry, duty).await?
            }
        });
        let unnamed =
            providers::webhook_senders().filter(|&(kind, _)| settings.sources.iter().all(|source| source.kind != kind));
        let unnamed: Vec<_> = unnamed.filter_map(|(kind, _)| providers::source(json!({"type": kind})).ok()).collect();
        let endpoints = settings.sources.iter().chain(&unnamed).filter_map(Source::endpoint).collect();
        Ok(Self {
            log: store.log().clone(),
            store,
            whereabouts,
            stale_after: settings.stale_after,
            prices: settings.prices.into(),
            notify: settings.notify,
            public_url: settings.public_url,
            limits: settings.limits,
            endpoints,
            acknowledging: Mutex::default(),
            scratch: OnceCell::new(),
        })
    }

    pub fn destination(&self) -> Destination {
        Destination {
            log: self.log.clone(),
            store: self.store.clone(),
            limits: self.limits,
            stale_after: self.stale_after,
            formats: providers::formats(),
        }
    }

    pub async fn close(&self) {
        if let Some(scratch) = self.scratch.get() {
            scratch.close().await;
        }
        self.store.close().await;
        self.log.close().await;
    }

    pub(crate) async fn read(&self, view: &View) -> Result<QueryContext, Error> {
        let store = self.store_to_read().await?;
        let mut snapshot = match view.known_at {
            Some(known_at) => store.snapshot_known_at(known_at.0).await?,
            None => store.snapshot().await?,
        };

        // A cluster goes by its tag, and by the label that it was imported under.
        let trimmed = |name: &Option<String>| name.as_deref().map(|name| name.trim().to_owned());
        let mut clusters = Vec::from_iter(trimmed(&view.cluster));
        let scopes = clusters.first().map(String::as_str).map(providers::scopes_labelled).unwrap_or_default();
        let names = snapshot.load_each(scopes, |loader, scope| async move { names_of_scope(&loader, &scope).await });
        clusters.extend(names.await?.into_iter().flatten());
        let at = view.at.map_or(Time::LATEST, |at| at.0.min(Time::LATEST));
        let filter = Filter {
            at,
            now: view.now(),
            provider: trimmed(&view.provider).map(|name| name.to_lowercase()),
            account: trimmed(&view.account),
            clusters,
            team: trimmed(&view.team),
        };
        let (lag, billed_months) = (snapshot.lag().await?, snapshot.billed_months().await?);
        let has_resources = snapshot.has_resources().await?;
        Ok(QueryContext {
            snapshot,
            filter,
            lag,
            prices: self.prices.clone(),
            billed_months,
            has_resources,
            _store: store,
        })
    }

    /// The ledger's own, unless this process answers by another policy.
    async fn store_to_read(&self) -> Result<Arc<Store>, Error> {
        self.store.freshen().await?;
        let Some(own) = self.store.differing_config().await? else { return Ok(self.store.clone()) };
        let scratch = self.scratch.get_or_try_init(|| async { self.store.scratch(own).await.map(Arc::new) }).await?;
        scratch.catch_up().await?;
        Ok(scratch.clone())
    }
}
