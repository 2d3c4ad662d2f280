//! Writes the events of one import or request, which are retracted together.

use std::collections::HashSet;
use std::sync::Arc;

use log::{EncodedBatch, Frontier, Log};
use model::event;
use proto::Event;
use store::Store;
use tokio::task::spawn_blocking;

use crate::destination::{Destination, Until};
use crate::error::Error;
use crate::impact::{self, CompleteListing, Impact};
use crate::meters;
use crate::report::Report;

/// Past this, a sighting that an import repeats may be appended twice, which only takes room.
const MOST_REMEMBERED: usize = 200_000;

pub struct BatchWriter {
    pub id: String,
    log: Log,
    store: Arc<Store>,
    until: Until,
    /// How far the store must come to have all of it.
    appended: Frontier,
    /// Sightings belong to no batch, so the store cannot count them for one. In a dry run, this is every event.
    new: u64,
    duplicates: u64,
    /// Kept only if the batch will wait to see what they end.
    listings: Vec<CompleteListing>,
    is_store_down: bool,
    /// The shared events that it has come upon. The store hears of them only at the end.
    shared: HashSet<String>,
}

impl BatchWriter {
    pub fn new(Destination { log, store, .. }: &Destination, until: Until) -> Self {
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        Self {
            id: format!("b-{:016x}", high ^ low),
            log: log.clone(),
            store: store.clone(),
            until,
            appended: Frontier::default(),
            new: 0,
            duplicates: 0,
            listings: Vec::new(),
            is_store_down: false,
            shared: HashSet::new(),
        }
    }

    /// Of a poller or a webhook. There are so many of those that `sources` leaves them out.
    pub fn live(ledger: &Destination, until: Until) -> Self {
        let batch = Self::new(ledger, until);
        Self { id: batch.id.replacen("b-", "live-", 1), ..batch }
    }

    /// Makes the event one of the batch, if it is of a kind that can be retracted.
    pub fn stamp(&self, event: &mut Event) {
        event.batch = if event::is_retractable(event) { self.id.clone() } else { String::new() };
    }

    pub async fn write(&mut self, mut events: Vec<Event>) -> Result<(), Error> {
        if self.until == Until::Read {
            self.new += events.iter().filter(|event| !event::is_part(event)).count() as u64;
            return Ok(());
        }
        if self.until == Until::Visible {
            self.listings.extend(events.iter().filter_map(CompleteListing::of));
        }
        self.drop_known(&mut events).await;
        if events.is_empty() {
            return Ok(());
        }
        events.iter_mut().for_each(|event| self.stamp(event));
        for encoded in spawn_blocking(|| EncodedBatch::all_of(events)).await? {
            self.write_batch(encoded).await?;
        }
        Ok(())
    }

    /// Appends events that already have the batch's id, and that no listing shares.
    pub async fn write_batch(&mut self, encoded: EncodedBatch) -> Result<(), Error> {
        if self.until == Until::Read {
            self.new += encoded.len() as u64;
        } else if !encoded.is_empty() {
            let events = encoded.len();
            self.appended.join(&self.log.append(encoded).await?);
            meters::EVENTS.inc_by(events as u64);
        }
        Ok(())
    }

    /// Leaves out the shared events that the log has, so that an unchanged listing costs one small event.
    async fn drop_known(&mut self, events: &mut Vec<Event>) {
        if self.shared.len() > MOST_REMEMBERED {
            self.shared.clear();
        }
        let is_unmet = |event: &&Event| event::is_shared(event) && !self.shared.contains(&event.id);
        let shared: Vec<&str> = events.iter().filter(is_unmet).map(|event| event.id.as_str()).collect();
        if !shared.is_empty() && !self.is_store_down {
            // That only saves room, so the import goes on without it.
            match async { self.store.snapshot().await?.shared_among(shared).await }.await {
                Ok(found) => self.shared.extend(found),
                Err(_) => self.is_store_down = true,
            }
        }
        events.retain(|event| {
            let is_new = !event::is_shared(event) || self.shared.insert(event.id.clone());
            if event::is_shared(event) && !event::is_part(event) {
                *if is_new { &mut self.new } else { &mut self.duplicates } += 1;
            }
            is_new
        });
    }

    pub async fn finish(self, report: Report) -> Result<Report, Error> {
        meters::count(&report);
        match self.until {
            Until::Read => return Ok(Report { events: Some(self.new), ..report }),
            Until::Logged => return Ok(Report { batch: Some(self.id), ..report }),
            Until::Visible => {}
        }
        let (folded, Impact { ended, warnings }) =
            self.folded().await.map_err(|cause| Error::Unseen { batch: self.id.clone(), cause })?;
        let (new, duplicates) = folded.map_or((0, 0), |batch| (batch.events, batch.duplicates));
        Ok(Report {
            batch: Some(self.id),
            events: Some(self.new + new),
            duplicates: Some(self.duplicates + duplicates),
            ended: Some(ended),
            warnings,
            ..report
        })
    }

    async fn folded(&self) -> store::Result<(Option<store::BatchRecord>, Impact)> {
        self.store.recovering(|| self.effect(), store::Error::is_damage_in).await
    }

    async fn effect(&self) -> store::Result<(Option<store::BatchRecord>, Impact)> {
        self.store.catch_up_to(&self.appended).await?;
        let mut snapshot = self.store.snapshot().await?;
        let impact = impact::of(&mut snapshot, &self.id, &self.listings).await?;
        Ok((snapshot.batches(Some(&self.id), 1).await?.pop(), impact))
    }
}
