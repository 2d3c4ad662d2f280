//! Runs a batch of the engine's tasks, and fetches what they wait for.

mod entries;
mod events;
mod overlay;

use std::collections::BTreeSet;
use std::sync::Arc;

use engine::ProjectionConfig;
use engine::index::Key;
use engine::load::{Batch, Entries, Fetched, Lookup, Requests, Undecodable};
use foldhash::HashMap;
use futures::FutureExt;
use futures::future::BoxFuture;
use model::Time;
use model::listing::{ListingTime, Series};
use tokio::sync::{Mutex, OnceCell};

use crate::database::Transaction;
use crate::tables::event_id::EventId;
use crate::tables::retractions::Retractions;
use crate::tables::terms::Terms;
use crate::tables::{listing_times, listings};
use crate::threads::blocking;
use crate::{Error, Result};
pub use overlay::Overlay;

/// What tasks load for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// They may be spared what no rule reads.
    Rules,
    Showing,
}

/// It serves one transaction, in which listings and retractions no longer change.
pub struct Fetcher {
    pub config: Arc<ProjectionConfig>,
    pub overlay: Overlay,
    retractions: OnceCell<Arc<Retractions>>,
    terms: Mutex<Terms>,
    listings: Mutex<HashMap<Series, Arc<[ListingTime]>>>,
}

impl Fetcher {
    pub fn new(config: Arc<ProjectionConfig>) -> Self {
        Self {
            config,
            overlay: Overlay::default(),
            retractions: OnceCell::new(),
            terms: Mutex::default(),
            listings: Mutex::default(),
        }
    }

    pub fn batch<T: Send>(&self, at_hand: Fetched) -> Batch<T> {
        Batch::new(self.config.link.clone(), at_hand)
    }

    pub async fn run<T: Send + 'static>(
        &self,
        transaction: &Transaction,
        purpose: Purpose,
        batch: Batch<T>,
    ) -> Result<Vec<T>> {
        results(self.complete(transaction, purpose, batch).await?).await
    }

    /// Returns the batch once all its tasks are done.
    pub async fn complete<T: Send + 'static>(
        &self,
        transaction: &Transaction,
        purpose: Purpose,
        mut batch: Batch<T>,
    ) -> Result<Batch<T>> {
        while !batch.is_done() {
            let requests;
            (requests, batch) = blocking(move || Ok((batch.run(), batch))).await?;
            if let Some(requests) = requests {
                batch.supply(self.fetch(transaction, purpose, requests).await?);
            }
        }
        Ok(batch)
    }

    /// Those that find nothing are left out.
    pub async fn entries(
        &self,
        transaction: &Transaction,
        lookups: BTreeSet<Lookup>,
    ) -> Result<HashMap<Lookup, Arc<Entries>>> {
        entries::load(transaction, &self.overlay, lookups).await
    }

    pub async fn retractions(&self, transaction: &Transaction) -> Result<&Arc<Retractions>> {
        self.retractions.get_or_try_init(|| async { Retractions::load(transaction).await.map(Arc::new) }).await
    }

    fn fetch<'a>(
        &'a self,
        transaction: &'a Transaction,
        purpose: Purpose,
        requests: Requests,
    ) -> BoxFuture<'a, Result<Fetched>> {
        async move {
            Ok(Fetched {
                events: self.events(transaction, purpose, requests.events).await?,
                entries: self.entries(transaction, requests.entries).await?,
                listings: self.listings(transaction, requests.listings).await?,
                listing_ids: listing_ids(transaction, requests.listing_ids).await?,
            })
        }
        .boxed()
    }

    async fn listings(
        &self,
        transaction: &Transaction,
        wanted: BTreeSet<Series>,
    ) -> Result<HashMap<Series, Arc<[ListingTime]>>> {
        let mut known = self.listings.lock().await;
        let missing: Vec<&Series> = wanted.iter().filter(|series| !known.contains_key(series)).collect();
        let mut stored =
            listing_times::load(transaction, missing.iter().copied().map(Key::of_listings).collect()).await?;
        for series in missing {
            let times = stored.remove(&Key::of_listings(series)).unwrap_or_default();
            known.insert(series.clone(), self.overlay.listing_times(series, times).into());
        }
        Ok(wanted.into_iter().filter_map(|series| known.get(&series).cloned().map(|times| (series, times))).collect())
    }
}

/// Freeing what the tasks have loaded takes a while.
pub async fn results<T: Send + 'static>(batch: Batch<T>) -> Result<Vec<T>> {
    blocking(|| batch.results().map_err(|Undecodable(cause)| Error::damaged(cause))).await
}

async fn listing_ids(
    transaction: &Transaction,
    wanted: BTreeSet<(Series, Time)>,
) -> Result<HashMap<(Series, Time), Option<String>>> {
    let mut ids = HashMap::default();
    for (series, at) in wanted {
        let select = listings::applied("SELECT event", &series).with(" AND at = ", at);
        let id = select.map(transaction, |row| Ok(EventId::of(row, "event")?.to_string())).await?.into_iter().min();
        ids.insert((series, at), id);
    }
    Ok(ids)
}
