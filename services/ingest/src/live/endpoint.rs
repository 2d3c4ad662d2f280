//! Takes a webhook's delivery: checks who sent it, reads it as a file, and appends its events.

use std::collections::BTreeSet;
use std::io::Cursor;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use formats::{Limits, Options};
use log::EncodedBatch;
use model::Subject;
use proto::Event;

use super::pages::Pages;
use super::webhook::{Delivery, Handshake, Opened, Rejection, Sender, Webhook};
use crate::authority;
use crate::batch_writer::BatchWriter;
use crate::clock::now;
use crate::destination::{Destination, Until};
use crate::memory::{self, Reservation};
use crate::refusals::{self, DeliveryName, EarlierRefusals};
use crate::report::Report;

pub enum Receipt {
    Taken(Report),
    Handshake(Handshake),
}

pub struct WebhookEndpoint {
    pub name: String,
    pub kind: &'static str,
    pub sender: Sender,
    webhook: Box<dyn Webhook>,
    rate: u32,
    /// When the current second began, and how many deliveries it has had.
    second: Mutex<(Instant, u32)>,
}

impl WebhookEndpoint {
    pub(super) fn new(name: &str, kind: &'static str, sender: Sender, webhook: Box<dyn Webhook>, rate: u32) -> Self {
        Self { name: name.into(), kind, sender, webhook, rate, second: (Instant::now(), 0).into() }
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
            Some(name) => DeliveryName::unique(name),
            None => DeliveryName::of_content("a delivery".into(), &content),
        };
        let earlier = EarlierRefusals::of(&ledger.store, vec![&label.id]).await;
        let mut batch = BatchWriter::live(ledger, Until::Logged);

        let taken = self.take(ledger, content, &mut batch).await;
        let cause = match &taken {
            Ok(report) => refusals::cause_in(report),
            Err(Rejection::Forbidden(cause) | Rejection::Unreadable(cause)) => Some(cause.clone()),
            // Its sender tries again.
            Err(_) => return taken.map(Receipt::Taken),
        };
        let outcome = match &cause {
            Some(cause) => {
                tracing::warn!(webhook = self.name, cause, "a webhook has refused a record");
                earlier.refusal(&self.name, &label, cause)
            }
            None => earlier.reading(&label),
        };
        batch.write(outcome.into_iter().collect()).await?;
        Ok(Receipt::Taken(batch.finish(taken?).await?))
    }

    /// Records that its sender has delivered something which was not even read.
    pub async fn refuse_unread(&self, ledger: &Destination, cause: &str) -> Result<(), Rejection> {
        self.count()?;
        let label = DeliveryName::of_content("a delivery".into(), format!("{} {}", self.name, now()).as_bytes());
        let refusal = EarlierRefusals::default().refusal(&self.name, &label, cause);
        Ok(BatchWriter::live(ledger, Until::Logged).write(refusal.into_iter().collect()).await?)
    }

    async fn take(&self, ledger: &Destination, content: Vec<u8>, batch: &mut BatchWriter) -> Result<Report, Rejection> {
        let mut limits = Limits { expansion_ratio: 1, ..ledger.limits };
        limits.expanded_size.0 = self.sender.largest_body as u64;
        let (mut pages, permit) = (
            Pages::new(&self.name, ledger.formats, self.webhook.options(Options::new(now, limits))),
            memory::parser_permit().await?,
        );
        let (mut events, report) = pages.read(Cursor::new(content)).await?;
        drop(pages);
        self.admit(&events)?;
        if let Some(refusal) = report.errors.first().filter(|_| events.is_empty() && report.skipped == 0)
            && !self.sender.insists
        {
            return Err(Rejection::Unreadable(refusal.to_string()));
        }

        let subjects: BTreeSet<Subject> = events.iter().filter_map(|event| Subject::parse(&event.subject)).collect();
        events.iter_mut().for_each(|event| batch.stamp(event));
        let (batches, mut memory) = (EncodedBatch::all_of(events), Reservation::default());
        memory.grow(batches.iter().map(EncodedBatch::size).sum())?;
        drop(permit);

        if let Some(scope) = self.webhook.scope() {
            authority::require_claims_of(&ledger.store, subjects, &scope).await?;
        } else if !self.webhook.accounts().is_empty() {
            // A cluster's name can be in several accounts, and its event says in which.
            let vms = subjects
                .into_iter()
                .filter(|subject| matches!(subject, Subject::Vm(_) | Subject::Resource(_)))
                .collect();
            authority::require_own_subjects(&ledger.store, vms, |event| self.has_account_of(event)).await?;
        }
        for encoded in batches {
            batch.write_batch(encoded).await?;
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
