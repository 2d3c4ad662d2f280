//! What a poller is handed each time that it runs.

use std::collections::HashSet;
use std::io::{Cursor, Read};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use formats::{Formats, Options};
use model::listing::{Members, Series};
use model::{Subject, Time, event};
use proto::{Change, Event};
use store::Snapshot;

use super::failure::Failure;
use super::pages::Pages;
use crate::batch_writer::BatchWriter;
use crate::clock::now;
use crate::destination::Destination;
use crate::refusals::{self, DeliveryName, EarlierRefusals};
use crate::report::Report;

/// Past this many, a repeated event goes to the log again, where it counts once all the same.
const MOST_REMEMBERED: usize = 100_000;
const EVENTS_AT_ONCE: usize = 2048;

#[async_trait]
pub trait Poller: Send + Sync {
    /// Reads what is new. It may move the checkpoint past whatever the poll has taken.
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure>;
}

#[async_trait]
impl Poller for Box<dyn Poller> {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        (**self).poll(context).await
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// A watch or a queue is listened to until the next poll is due.
    Follow,
    Once,
    /// Each kind of call is tried, and nothing is recorded or consumed.
    Trial,
}

/// What a poller reads. A ghost shows only if the claims are read after the VMs.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Vms,
    Claims,
    /// Disks, addresses, interfaces and load balancers, which are read less often.
    Resources,
    History,
    /// It asks about what the others have found, so a scan runs it after them.
    FollowUp,
    /// History that is gone from its source once it has been read.
    Queue,
}

/// A file or a message that tells what happened.
pub struct Document {
    pub label: DeliveryName,
    pub content: Result<Box<dyn Read + Send>, Failure>,
}

impl Document {
    /// Its name tells it from any other.
    pub fn named(name: String, content: Vec<u8>) -> Self {
        Self { label: DeliveryName::unique(name), content: Ok(Box::new(Cursor::new(content))) }
    }

    pub fn unnamed(description: &str, content: Vec<u8>) -> Self {
        Self {
            label: DeliveryName::of_content(description.into(), &content),
            content: Ok(Box::new(Cursor::new(content))),
        }
    }
}

pub struct PollContext {
    /// The poller's.
    pub name: String,
    pub mode: Mode,
    pub every: Duration,
    pub timeout: Duration,
    /// How far back the user wants it to read, whatever it has read before.
    pub history: Option<Duration>,
    /// There was nothing to read, and is unlikely to be soon.
    pub is_idle: bool,
    /// It has asked its source nothing, so the poll is not recorded.
    pub is_skipped: bool,
    /// Empty at first.
    pub checkpoint: String,
    /// Something for a person to know, that is no failure.
    pub remark: Option<String>,
    /// The same, where it leaves something unread that a person could have read.
    pub warning: Option<String>,
    /// Most of what it takes, it has taken in earlier polls. So what the store has is left out.
    pub rereads: bool,
    pub(super) records: u64,
    /// The first thing that went wrong without stopping the poll.
    pub(super) problem: Option<String>,
    /// The first document that was refused. Each is a blind spot of its own, so this is no failure of the poller.
    pub(super) refusal: Option<String>,
    pub(super) ledger: Destination,
    pub(super) batch: BatchWriter,
    /// The ids of the events that the poll before gave, and of those that this one has. Their windows overlap.
    pub(super) repeats: HashSet<String>,
    pub(super) taken: HashSet<String>,
}

impl PollContext {
    pub fn options(&self) -> Options {
        Options::new(now, self.ledger.limits)
    }

    /// Begins a complete listing, as of now.
    pub fn listing(&self, name: &str, formats: Formats, options: Options) -> Pages {
        Pages::new(name, formats, Options { observed_at: Some(options.now), complete: true, ..options })
    }

    pub async fn add(&mut self, listing: &mut Pages, page: Vec<u8>) -> Result<(), Failure> {
        self.add_stream(listing, Cursor::new(page)).await
    }

    pub async fn add_stream(&mut self, listing: &mut Pages, page: impl Read + Send + 'static) -> Result<(), Failure> {
        let (events, report) = listing.read(page).await?;
        self.complain_of(report);
        self.write(events).await
    }

    pub async fn finish(&mut self, listing: Pages) -> Result<(), Failure> {
        let (events, report) = listing.finish();
        self.complain_of(report);
        self.write(events).await
    }

    /// Tells of each document whether it is done with: all of it could be read, or a person has dismissed it.
    pub async fn take(
        &mut self,
        documents: Vec<Document>,
        formats: Formats,
        options: Options,
    ) -> Result<Vec<bool>, Failure> {
        let earlier = EarlierRefusals::of(
            &self.ledger.store,
            documents.iter().map(|document| document.label.id.as_str()).collect(),
        )
        .await;
        let (mut all, mut are_done) = (Vec::new(), Vec::new());
        for Document { label, content } in documents {
            let cause = match content {
                Ok(content) => {
                    let (events, report) = Pages::new(&label.name, formats, options.clone()).read(content).await?;
                    all.extend(events.into_iter().filter(|event| !event::is_shared(event)));
                    refusals::cause_in(&report)
                }
                Err(failure) => Some(format!("it cannot be fetched: {failure}")),
            };
            let cause = cause.filter(|_| !earlier.is_dismissed(&label));
            are_done.push(cause.is_none());
            match cause {
                Some(cause) => {
                    all.extend(earlier.refusal(&self.name, &label, &cause));
                    self.refusal.get_or_insert(format!("{}: {cause}", label.name));
                }
                None => all.extend(earlier.reading(&label)),
            }
            if all.len() >= EVENTS_AT_ONCE {
                self.write_news(std::mem::take(&mut all)).await?;
            }
        }
        self.write_news(all).await.map(|()| are_done)
    }

    async fn write_news(&mut self, mut events: Vec<Event>) -> Result<(), Failure> {
        // That only saves room, so a store that is down does not stop the poll.
        if self.rereads
            && let Ok(are_known) = self.are_known(&events).await
        {
            events = events
                .into_iter()
                .zip(are_known)
                .filter_map(|(event, is_known)| (!is_known).then_some(event))
                .collect();
        }
        self.write(events).await
    }

    async fn are_known(&self, events: &[Event]) -> Result<Vec<bool>, Failure> {
        let ids = events.iter().map(|event| (Subject::parse(&event.subject), event.id.clone())).collect();
        let mut snapshot = self.snapshot().await?;
        let are_known = snapshot.load_each(ids, |loader, (subject, id): (Option<Subject>, String)| async move {
            let Some(subject) = subject else { return false };
            loader.events(subject).await.everything().any(|known| known.id == id)
        });
        Ok(are_known.await?)
    }

    /// Returns once the log has the events.
    pub async fn write(&mut self, mut events: Vec<Event>) -> Result<(), Failure> {
        let ids: Vec<String> =
            events.iter().filter(|event| !event::is_shared(event)).map(|event| event.id.clone()).collect();
        let is_frame =
            |event: &Event| matches!(event.change, Some(Change::Manifest(_) | Change::Listing(_) | Change::Refused(_)));
        self.records += events.iter().filter(|event| !is_frame(event)).count() as u64;
        events.retain(|event| !self.repeats.contains(&event.id));
        self.batch.write(events).await?;
        self.taken.extend(ids.into_iter().take(MOST_REMEMBERED.saturating_sub(self.taken.len())));
        Ok(())
    }

    /// How many things it has seen, or seen happen.
    pub fn records(&self) -> u64 {
        self.records
    }

    pub fn complain(&mut self, problem: impl ToString) {
        self.problem.get_or_insert_with(|| problem.to_string());
    }

    /// Until when a queue is read.
    pub fn end(&self) -> Instant {
        Instant::now() + if self.mode == Mode::Once { self.timeout } else { self.every }
    }

    /// The poll has ended before its queue was seen empty.
    pub fn leave_backlog(&mut self) {
        if self.mode == Mode::Once {
            self.complain("the queue has more than one poll can take; scan again, or raise its `timeout`");
        }
    }

    pub async fn last_members(&self, series: &Series) -> Result<Members, Failure> {
        Ok(self.snapshot().await?.members_before(series, Time::MAX).await?)
    }

    pub async fn snapshot(&self) -> Result<Snapshot, Failure> {
        self.ledger.store.freshen().await?;
        Ok(self.ledger.store.snapshot().await?)
    }

    fn complain_of(&mut self, report: Report) {
        report.errors.iter().for_each(|refusal| self.complain(refusal));
    }
}
