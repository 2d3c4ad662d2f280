//! Takes a webhook's delivery: checks who sent it, reads it as a file, and appends its events.

use std::collections::BTreeSet;
use std::io::Cursor;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use formats::{Limits, Options};
use ledger::{Subject, SubjectKind};
use log::Parcel;
use proto::Event;

use super::pages::Pages;
use super::{Source, now};
use crate::Destination;
use crate::batch::Batch;
use crate::providers::types;
use crate::refusals::{self, Earlier, Label};
use crate::{Error, Report, Reservation, Until, authority, memory};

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

    /// What its sender calls the delivery, if that tells it from any other.
    fn name_of(&self, _content: &[u8]) -> Option<String> {
        None
    }

    /// Those whose VMs it may tell of. Without any, it may tell of all.
    fn accounts(&self) -> &[String] {
        &[]
    }

    /// The one whose claims it may tell of. Without it, it may tell of all.
    fn scope(&self) -> Option<String> {
        None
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
    #[error("{}", Error::Busy)]
    Busy,
    /// The sender should try again.
    #[error("{0}")]
    Unavailable(String),
}

impl From<Error> for Rejection {
    fn from(error: Error) -> Self {
        match error {
            Error::Busy => Self::Busy,
            Error::Foreign(_) => Self::Forbidden(error.to_string()),
            _ => Self::Unavailable(error.to_string()),
        }
    }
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
        let label = match self.webhook.name_of(&content) {
            Some(name) => Label::unique(name),
            None => Label::of_content("a delivery".into(), &content),
        };
        let earlier = Earlier::of(&ledger.store, vec![&label.id]).await;
        let mut batch = Batch::live(ledger, Until::Logged);

        let taken = self.take(ledger, content, &mut batch).await;
        let cause = match &taken {
            Ok(report) => refusals::cause_in(report),
            Err(Rejection::Forbidden(cause) | Rejection::Unreadable(cause)) => Some(cause.clone()),
            // Its sender tries again.
            Err(_) => return taken.map(Receipt::Taken),
        };
        let word = match &cause {
            Some(cause) => {
                tracing::warn!(webhook = self.name, cause, "a webhook has refused a record");
                earlier.refusal(&self.name, &label, cause)
            }
            None => earlier.reading(&label),
        };
        batch.write(word.into_iter().collect()).await?;
        Ok(Receipt::Taken(batch.finish(taken?).await?))
    }

    /// Records that its sender has delivered something which was not even read.
    pub async fn turn_away(&self, ledger: &Destination, cause: &str) -> Result<(), Rejection> {
        self.count()?;
        let label = Label::of_content("a delivery".into(), format!("{} {}", self.name, now()).as_bytes());
        let refusal = Earlier::default().refusal(&self.name, &label, cause);
        Ok(Batch::live(ledger, Until::Logged).write(refusal.into_iter().collect()).await?)
    }

    async fn take(&self, ledger: &Destination, content: Vec<u8>, batch: &mut Batch) -> Result<Report, Rejection> {
        let mut limits = Limits { expansion_ratio: 1, ..ledger.limits };
        limits.expanded_size.0 = self.sender.largest_body as u64;
        let (mut pages, turn) =
            (Pages::new(&self.name, self.webhook.options(Options::new(now, limits))), memory::turn_to_parse().await?);
        let (mut events, report) = pages.read(Cursor::new(content)).await?;
        drop(pages);
        self.admit(&events)?;
        if let Some(refusal) = report.errors.first().filter(|_| events.is_empty() && report.skipped == 0)
            && !self.sender.insists
        {
            return Err(Rejection::Unreadable(refusal.to_string()));
        }

        let subjects: BTreeSet<Subject> = events.iter().map(|event| event.subject.as_str().into()).collect();
        events.iter_mut().for_each(|event| batch.stamp(event));
        let (parcels, mut memory) = (Parcel::all_of(events), Reservation::default());
        memory.grow(parcels.iter().map(Parcel::size).sum())?;
        drop(turn);

        if let Some(scope) = self.webhook.scope() {
            authority::require_claims_of(&ledger.store, subjects, &scope).await?;
        } else if !self.webhook.accounts().is_empty() {
            // A cluster's name can be in several accounts, and its event says in which.
            let vms = subjects.into_iter().filter(|it| it.kind() == SubjectKind::Vm).collect();
            authority::require_own_subjects(&ledger.store, vms, |event| self.has_account_of(event)).await?;
        }
        for parcel in parcels {
            batch.write_parcel(parcel).await?;
        }
        Ok(report)
    }

    fn admit(&self, events: &[Event]) -> Result<(), Rejection> {
        for event in events {
            if !self.sender.speaks_for.contains(&event.source.as_str()) {
                return Err(Rejection::Forbidden(format!("this webhook takes no records of {}", event.source)));
            }
            if !self.webhook.accounts().is_empty() && !self.has_account_of(event) {
                return Err(Rejection::Forbidden(format!(
                    "{} is not in one of this source's `accounts`",
                    event.subject
                )));
            }
        }
        Ok(())
    }

    fn has_account_of(&self, event: &Event) -> bool {
        event.place.as_ref().is_some_and(|place| self.webhook.accounts().contains(&place.account))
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
