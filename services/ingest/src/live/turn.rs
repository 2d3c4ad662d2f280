//! What a poller is handed each time that it runs.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use formats::{Options, Parser};
use ledger::listing::{Members, Series};
use ledger::{Time, event};
use proto::{Change, Event};
use store::Snapshot;

use super::pages::Pages;
use super::{Failure, now};
use crate::Destination;
use crate::Report;
use crate::batch::Batch;

/// Past this many, a repeated event goes to the log again, where it counts once all the same.
const MOST_REMEMBERED: usize = 100_000;

#[async_trait]
pub trait Poller: Send + Sync {
    /// Reads what is new. It may move the checkpoint past whatever the turn has taken.
    async fn poll(&mut self, turn: &mut Turn) -> Result<(), Failure>;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// A watch or a queue is listened to until the next turn is due.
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
    History,
}

pub struct Turn {
    pub mode: Mode,
    pub every: Duration,
    pub timeout: Duration,
    /// Empty at first.
    pub checkpoint: String,
    /// Something for a person to know, that is no failure.
    pub remark: Option<String>,
    /// The same, where it leaves something unread that a person could have read.
    pub warning: Option<String>,
    /// How many things it has seen, or seen happen.
    pub(super) records: u64,
    /// The first thing that went wrong without stopping the turn.
    pub(super) problem: Option<String>,
    pub(super) ledger: Destination,
    pub(super) batch: Batch,
    /// The ids of the events that the turn before gave, and of those that this one has. Their windows overlap.
    pub(super) repeats: HashSet<String>,
    pub(super) taken: HashSet<String>,
}

impl Turn {
    pub fn options(&self) -> Options {
        Options::at(now(), self.ledger.limits)
    }

    /// Begins a complete listing, as of now.
    pub fn listing(&self, name: &str, parser: Parser, options: Options) -> Pages {
        Pages::new(name, Options { parser: Some(parser), observed_at: Some(options.now), complete: true, ..options })
    }

    pub async fn add(&mut self, listing: &mut Pages, page: Vec<u8>) -> Result<(), Failure> {
        let (events, report) = listing.read(page).await?;
        self.note(report);
        self.write(events).await
    }

    pub async fn finish(&mut self, listing: Pages) -> Result<(), Failure> {
        let (events, report) = listing.finish();
        self.note(report);
        self.write(events).await
    }

    /// Takes documents that tell what happened, and tells of each whether all of it could be read.
    pub async fn take(
        &mut self,
        documents: impl IntoIterator<Item = (String, Vec<u8>)>,
        parser: Parser,
        options: Options,
    ) -> Result<Vec<bool>, Failure> {
        let options = Options { parser: Some(parser), ..options };
        let (mut all, mut are_sound) = (Vec::new(), Vec::new());
        for (name, content) in documents {
            let (events, report) = Pages::new(&name, options.clone()).read(content).await?;
            all.extend(events.into_iter().filter(|event| !event::is_shared(event)));
            are_sound.push(report.errors.is_empty());
            self.note(report);
        }
        self.write(all).await.map(|()| are_sound)
    }

    /// Returns once the log has the events.
    pub async fn write(&mut self, mut events: Vec<Event>) -> Result<(), Failure> {
        let ids: Vec<String> = events.iter().filter(|it| !event::is_shared(it)).map(|it| it.id.clone()).collect();
        let is_frame = |event: &Event| matches!(event.change, Some(Change::Manifest(_) | Change::Listing(_)));
        self.records += events.iter().filter(|event| !is_frame(event)).count() as u64;
        events.retain(|event| !self.repeats.contains(&event.id));
        self.batch.write(events).await?;
        self.taken.extend(ids.into_iter().take(MOST_REMEMBERED.saturating_sub(self.taken.len())));
        Ok(())
    }

    pub fn complain(&mut self, problem: impl ToString) {
        self.problem.get_or_insert_with(|| problem.to_string());
    }

    /// Until when a queue is read.
    pub fn end(&self) -> Instant {
        Instant::now() + if self.mode == Mode::Once { self.timeout } else { self.every }
    }

    /// The turn has ended before its queue was seen empty.
    pub fn leave_backlog(&mut self) {
        if self.mode == Mode::Once {
            self.complain("the queue has more than one turn can take; scan again, or raise its `timeout`");
        }
    }

    pub async fn last_members(&self, series: &Series) -> Result<Members, Failure> {
        Ok(self.snapshot().await?.members_before(series, Time::NEVER).await?)
    }

    pub async fn snapshot(&self) -> Result<Snapshot, Failure> {
        self.ledger.store.freshen().await?;
        Ok(self.ledger.store.snapshot().await?)
    }

    fn note(&mut self, report: Report) {
        report.errors.iter().for_each(|refusal| self.complain(refusal));
    }
}
