//! Runs a batch of the engine's tasks, and fetches what they wait for.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use engine::index::Key;
use engine::load::{Batch, Fetched, Requests, Undecodable};
use futures::FutureExt;
use futures::future::BoxFuture;
use model::{EventSet, Span, Subject};
use tokio::task::spawn_blocking;

use crate::database::Transaction;
use crate::sql::Sql;
use crate::{Error, Result, encoding, listing_times};

/// Gives the events of a subject, if they are newer than those in the database.
pub type Unsaved<'a> = &'a (dyn Fn(&str) -> Option<Arc<EventSet>> + Sync);

pub async fn run<T: Send + 'static>(
    transaction: &mut Transaction,
    mut batch: Batch<T>,
    unsaved: Unsaved<'_>,
) -> Result<Vec<T>> {
    loop {
        let requests;
        (requests, batch) = spawn_blocking(move || (batch.run(), batch)).await.map_err(std::io::Error::from)?;
        match requests {
            Some(requests) => batch.supply(fetch(transaction, requests, unsaved).await?),
            None => return batch.results().map_err(|Undecodable(cause)| Error::damaged(cause)),
        }
    }
}

fn fetch<'a>(
    transaction: &'a mut Transaction,
    requests: Requests,
    unsaved: Unsaved<'a>,
) -> BoxFuture<'a, Result<Fetched>> {
    async move {
        let mut listing_ids = HashMap::new();
        for (series, at) in requests.listing_ids {
            let select = Sql::new("SELECT min(event) AS event FROM listings")
                .in_series(&series)
                .with(" AND waiting = 0 AND at = ", at);
            let id = select.map(transaction, |row| row.nullable_text("event")).await?.pop().flatten();
            listing_ids.insert((series, at), id);
        }
        Ok(Fetched {
            events: events(transaction, requests.events, unsaved).await?,
            entries: entries(transaction, requests.entries).await?,
            listings: listing_times::load(transaction, requests.listings.into_iter().collect()).await?,
            listing_ids,
        })
    }
    .boxed()
}

async fn events(
    transaction: &mut Transaction,
    subjects: BTreeSet<Subject>,
    unsaved: Unsaved<'_>,
) -> Result<HashMap<Subject, Arc<EventSet>>> {
    let (mut found, mut names) = (HashMap::new(), Vec::new());
    for subject in subjects {
        let name = subject.to_string();
        match unsaved(&name) {
            Some(events) => found.extend([(subject, events)]),
            None => names.push(name.into()),
        }
    }
    for row in transaction.for_keys("SELECT name, events FROM entities WHERE name", names).await? {
        found.insert(row.parsed("name", Subject::parse)?, encoding::unpack(row.bytes("events")?)?.into());
    }
    Ok(found)
}

async fn entries(
    transaction: &mut Transaction,
    requests: BTreeSet<(Key, Span)>,
) -> Result<HashMap<(Key, Span), Arc<[Vec<u8>]>>> {
    let (whole, timed): (Vec<_>, Vec<_>) = requests.into_iter().partition(|(_, span)| *span == Span::ALWAYS);
    let mut bodies: HashMap<(Key, Span), Vec<Vec<u8>>> = HashMap::new();
    let keys = whole.into_iter().map(|(key, _)| key.into()).collect();
    for row in transaction.for_keys("SELECT key, body FROM index_entries WHERE key", keys).await? {
        bodies.entry((row.key("key")?, Span::ALWAYS)).or_default().push(row.bytes("body")?.into());
    }
    for (key, span) in timed {
        let select = Sql::new("SELECT body FROM index_entries").with(" WHERE key = ", key);
        let overlapping = select.with(" AND until > ", span.from).with(" AND since < ", span.until);
        bodies.insert((key, span), overlapping.map(transaction, |row| Ok(row.bytes("body")?.into())).await?);
    }
    Ok(bodies.into_iter().map(|(request, bodies)| (request, bodies.into())).collect())
}
