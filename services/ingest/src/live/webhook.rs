//! Takes a webhook's delivery: checks who sent it, reads it as a file, and appends its events.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use formats::{Limits, Options};

use super::pages::Pages;
use super::{Source, now};
use crate::Destination;
use crate::batch::Batch;
use crate::providers::types;
use crate::{Report, Until};

/// How a kind of sender behaves.
#[derive(Clone, Copy)]
pub struct Sender {
    /// It has its own way to prove who it is, and sends none of vmledger's tokens.
    pub proves_itself: bool,
    /// It would send a refused delivery again for days, so it is told of success.
    pub(crate) insists: bool,
    /// A little less than it waits for an answer.
    pub patience: Duration,
    /// In bytes, also once it is expanded.
    pub largest_body: usize,
    /// The `source` of the events that it can tell of.
    pub(crate) speaks_for: &'static [&'static str],
}

impl Sender {
    pub fn all() -> impl Iterator<Item = (&'static str, Self)> {
        types().filter_map(|kind| Some((kind.name, kind.sender?)))
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|&(kind, _)| kind == name).map(|(_, sender)| sender)
    }
}

pub struct Delivery {
    pub request: http::request::Parts,
    pub body: Vec<u8>,
    /// The service has no tokens, and so takes anything from its own machine.
    pub is_trusted: bool,
}

impl Delivery {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.request.headers.get(name)?.to_str().ok()
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        let pairs: Vec<(String, String)> = serde_urlencoded::from_str(self.request.uri.query()?).ok()?;
        pairs.into_iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }
}

pub enum Opened {
    Content(Vec<u8>),
    Handshake(Handshake),
}

/// What a sender wants to hear before it sends any event.
#[derive(Default)]
pub struct Handshake {
    pub headers: Vec<(&'static str, String)>,
    pub fields: serde_json::Map<String, serde_json::Value>,
}

pub enum Receipt {
    Taken(Report),
    Handshake(Handshake),
}

#[async_trait]
pub trait Webhook: Send + Sync {
    /// Whether a signed delivery says that it is for this source.
    fn is_addressed_by(&self, _body: &[u8]) -> bool {
        true
    }

    /// Checks the delivery, and returns what is to be read of it.
    async fn open(&self, delivery: Delivery) -> Result<Opened, Rejection> {
        Ok(Opened::Content(delivery.body))
    }

    /// Whether it could tell its sender from a stranger.
    async fn try_out(&self) -> Result<(), Rejection> {
        Ok(())
    }

    fn options(&self, usual: Options) -> Options {
        usual
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    #[error("{0}")]
    Unproven(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    Unreadable(String),
    #[error("this source takes at most {0} deliveries a second; its `rate` in the configuration raises that")]
    TooMany(u32),
    /// The sender should try again.
    #[error("{0}")]
    Unavailable(String),
}

pub struct Inbox {
    pub name: String,
    pub kind: &'static str,
    pub sender: Sender,
    webhook: Box<dyn Webhook>,
    rate: u32,
    /// When the current second began, and how many deliveries it has had.
    second: Mutex<(Instant, u32)>,
}

impl Inbox {
    pub(super) fn new(source: &Source, sender: Sender, webhook: Box<dyn Webhook>, rate: u32) -> Self {
        Self { name: source.name.clone(), kind: source.kind, sender, webhook, rate, second: (Instant::now(), 0).into() }
    }

    pub fn is_addressed_by(&self, body: &[u8]) -> bool {
        self.webhook.is_addressed_by(body)
    }

    pub async fn try_out(&self) -> Result<(), Rejection> {
        self.webhook.try_out().await
    }

    /// Succeeds once the log has the events. A record that is refused does not hold up the others.
    pub async fn receive(&self, ledger: &Destination, delivery: Delivery) -> Result<Receipt, Rejection> {
        let content = match self.webhook.open(delivery).await? {
            Opened::Content(content) => content,
            Opened::Handshake(answer) => return Ok(Receipt::Handshake(answer)),
        };
        self.count()?;
        let mut limits = Limits { expansion_ratio: 1, ..ledger.limits };
        limits.expanded_size.0 = self.sender.largest_body as u64;

        let unavailable = |error: crate::Error| Rejection::Unavailable(error.to_string());
        let mut pages = Pages::new(&self.name, self.webhook.options(Options::at(now(), limits)));
        let (events, report) = pages.read(content).await.map_err(unavailable)?;
        if let Some(event) = events.iter().find(|event| !self.sender.speaks_for.contains(&event.source.as_str())) {
            return Err(Rejection::Forbidden(format!("this webhook takes no records of {}", event.source)));
        }
        if let Some(refusal) = report.errors.first() {
            tracing::warn!(%refusal, "a webhook has refused a record");
            if events.is_empty() && report.skipped == 0 && !self.sender.insists {
                return Err(Rejection::Unreadable(refusal.to_string()));
            }
        }
        let mut batch = Batch::live(ledger, Until::Logged);
        batch.write(events).await.map_err(unavailable)?;
        batch.finish(report).await.map(Receipt::Taken).map_err(unavailable)
    }

    fn count(&self) -> Result<(), Rejection> {
        let (start, deliveries) = &mut *self.second.lock().unwrap_or_else(PoisonError::into_inner);
        if start.elapsed() >= Duration::from_secs(1) {
            (*start, *deliveries) = (Instant::now(), 0);
        }
        *deliveries += 1;
        if *deliveries > self.rate { Err(Rejection::TooMany(self.rate)) } else { Ok(()) }
    }
}
