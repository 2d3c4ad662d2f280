//! Tells the configured destinations what has opened and closed.
//!
//! A notice is appended to the log before it is sent, and again afterwards. So the log is the outbox, and outlasts any
//! restart or rebuild. One process at a time has the lease to fill it and to empty it.

mod courier;
mod journal;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use explain::Finding;
use futures::future::join_all;
use model::{Subject, Time};
use notify::{BlindSpot, Message, Sender, Situation};
use proto::{Change, Event, Notice};
use serde::{Deserialize, Serialize};
use store::FindingFilter;
use tokio::sync::watch;
use tokio::time::sleep;
use utoipa::ToSchema;

use crate::coverage::{Coverage, coverage};
use crate::error::Error;
use crate::params::View;
use crate::record::user_event;
use crate::service::Service;
use courier::Courier;

const LEASE: &str = "[[notify]]";
const RENEW_EVERY: Duration = Duration::from_secs(1);
const LOOK_EVERY: Duration = Duration::from_secs(2);
/// Time alone makes a source stale, and ends an acknowledgement.
const LOOK_AT_LEAST_EVERY: Duration = Duration::from_secs(30);
/// It rests for so many times as long as a look took.
const REST: u32 = 10;
/// A service is blind until its first polls have ended, and a poll that fails once is no news.
const BLIND_FOR: Duration = Duration::from_mins(1);

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct NotifyTest {
    pub ok: bool,
    pub items: Vec<TestOutcome>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TestOutcome {
    /// The destination's.
    pub name: String,
    pub ok: bool,
    /// What it answered.
    pub detail: String,
}

impl Service {
    /// Sends a sample to each destination. Nothing is recorded.
    pub async fn test_destinations(&self) -> Result<NotifyTest, Error> {
        if self.notify.is_empty() {
            return Err(Error::conflict("the configuration has no [[notify]]"));
        }
        let test = async |destination: &notify::Destination| {
            let notice = notify::sample(&destination.name, ingest::now());
            let message = Message {
                notice: &notice,
                findings: Vec::new(),
                public_url: self.public_url.as_deref(),
                is_test: true,
            };
            let answer = async { Sender::new(destination)?.send(&message).await }.await;
            TestOutcome {
                name: destination.name.clone(),
                ok: answer.is_ok(),
                detail: answer.unwrap_or_else(|failure| failure.to_string()),
            }
        };
        let items = join_all(self.notify.iter().map(test).collect::<Vec<_>>()).await;
        Ok(NotifyTest { ok: items.iter().all(|outcome| outcome.ok), items })
    }

    /// Sends what is new, and what is left from before, unless a service is at that. Returns what went wrong.
    pub async fn notify_once(&self) -> Result<Vec<String>, Error> {
        if self.notify.is_empty() || !self.store.lease(LEASE).await? {
            return Ok(Vec::new());
        }
        let sending = async {
            self.queue_news(&mut None, Duration::ZERO).await?;
            let rounds = self.notify.iter().map(|destination| Courier::new(self, destination).deliver_patiently());
            Ok(join_all(rounds).await.concat())
        };
        tokio::select! { problems = sending => problems, () = self.keep_lease() => Ok(Vec::new()) }
    }

    pub async fn keep_notifying(self: Arc<Self>) -> Infallible {
        let notifying = async {
            while !self.notify.is_empty() {
                if self.store.lease(LEASE).await.unwrap_or(false) {
                    tracing::info!("this process now sends the notifications");
                    let (queued, waiting) = watch::channel(());
                    let couriers = self
                        .notify
                        .iter()
                        .map(|destination| Courier::new(&self, destination).keep_delivering(waiting.clone()));
                    tokio::select! { () = self.keep_lease() => {}, never = self.keep_looking(queued) => match never {}, _ = join_all(couriers) => {} }
                }
                sleep(RENEW_EVERY).await;
            }
        };
        tokio::join!(notifying, journal::keep_logging(&self)).1
    }

    /// Returns once it may have passed to another process.
    async fn keep_lease(&self) {
        while self.store.lease(LEASE).await.unwrap_or(false) {
            sleep(RENEW_EVERY).await;
        }
    }

    async fn keep_looking(&self, queued: watch::Sender<()>) -> Infallible {
        let (mut last_look, mut blind_since) = (None, None);
        loop {
            let (start, head) = (Instant::now(), self.log.head().await.ok());
            if last_look
                .as_ref()
                .is_none_or(|(at, seen): &(Instant, _)| *seen != head || at.elapsed() >= LOOK_AT_LEAST_EVERY)
            {
                match self.queue_news(&mut blind_since, BLIND_FOR).await {
                    Ok(true) => queued.send_replace(()),
                    Ok(false) => {}
                    Err(error) => tracing::warn!(%error, "cannot look for news to send"),
                }
                last_look = Some((start, head));
            }
            sleep((start.elapsed() * REST).clamp(LOOK_EVERY, LOOK_AT_LEAST_EVERY)).await;
        }
    }

    /// Tells whether there was any. Blindness is news once it has lasted for `patience`.
    async fn queue_news(&self, blind_since: &mut Option<Instant>, patience: Duration) -> Result<bool, Error> {
        self.store.catch_up().await?;
        let (view, mut notices) = (View::default(), Vec::new());
        let mut reader = self.read(&view).await?;
        let (findings, _) = reader.findings(&FindingFilter::default()).await?;
        let tallies = reader.snapshot.tallies(&reader.filter).await?;
        let coverage = coverage(self, &mut reader, &view, &tallies).await?;

        *blind_since = coverage.is_blind().then(|| blind_since.unwrap_or_else(Instant::now));
        let spots = coverage
            .gaps
            .iter()
            .filter(|gap| gap.blinds())
            .map(|gap| BlindSpot { id: gap.id.clone(), message: gap.message.clone() });
        let now = reader.filter.now;
        let situation = Situation {
            now,
            historical: findings
                .iter()
                .filter(|finding| !self.is_current(finding, &coverage, now))
                .map(|finding| finding.id.to_string())
                .collect(),
            findings,
            blind_spots: blind_since.is_none_or(|since| since.elapsed() >= patience).then(|| spots.collect()),
        };
        for destination in &self.notify {
            notices.extend(notify::news(
                destination,
                &reader.snapshot.open_notices(&destination.name).await?,
                &situation,
            ));
        }
        drop(reader);
        let has_news = !notices.is_empty();
        if has_news {
            self.record_notices(notices).await?;
        }
        Ok(has_news)
    }

    /// Whether it has just opened, or its account or its cluster is being read.
    fn is_current(&self, finding: &Finding, coverage: &Coverage, now: Time) -> bool {
        let is_recent = |time: Time| now.since(time) <= self.stale_after;
        let mut read = coverage.sources.iter().filter(|source| is_recent(source.last_read_at));
        is_recent(finding.opened_at)
            || read.any(|source| {
                finding
                    .account
                    .as_ref()
                    .is_some_and(|account| source.scope.split([':', '/']).any(|part| part == account))
                    || finding.cluster.as_ref().is_some_and(|cluster| source.is_of(cluster))
            })
    }

    async fn record_notices(&self, notices: Vec<Notice>) -> Result<(), Error> {
        let event = |notice| Event {
            source: "notify".into(),
            ..user_event(None, Subject::notices(), ingest::now(), Change::Notice(notice))
        };
        self.record(notices.into_iter().map(event).collect()).await.map(drop)
    }
}
