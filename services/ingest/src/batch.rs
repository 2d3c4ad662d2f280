//! Writes the events of one import or request, which are retracted together.

use std::collections::HashSet;
use std::sync::Arc;

use ledger::event;
use log::{Log, Packed};
use proto::{Change, Event};
use store::Store;
use tokio::task::{JoinHandle, spawn_blocking};

use crate::{Error, Report, Until};

pub struct Batch<'a> {
    pub id: String,
    log: &'a Log,
    store: &'a Arc<Store>,
    until: Until,
    /// Sightings belong to no batch, so the store cannot count them for one. In a dry run, this is every event.
    new: u64,
    duplicates: u64,
    unprojected: usize,
    projecting: Option<JoinHandle<store::Result<()>>>,
}

impl<'a> Batch<'a> {
    pub fn new(log: &'a Log, store: &'a Arc<Store>, until: Until) -> Self {
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        Self {
            id: format!("b-{:016x}", high ^ low),
            log,
            store,
            until,
            new: 0,
            duplicates: 0,
            unprojected: 0,
            projecting: None,
        }
    }

    /// Appends the events as one block.
    pub async fn write(&mut self, mut events: Vec<Event>) -> Result<(), Error> {
        if self.until == Until::Read {
            self.new += events.iter().filter(|event| !is_manifest(event)).count() as u64;
            return Ok(());
        }
        self.drop_known(&mut events).await?;
        if events.is_empty() {
            return Ok(());
        }
        for event in &mut events {
            let is_retractable = !event::is_shared(event) && !matches!(event.change, Some(Change::Retracted(_)));
            event.batch = if is_retractable { self.id.clone() } else { String::new() };
        }
        self.write_packed(spawn_blocking(|| Packed::new(events)).await??).await
    }

    /// Appends events that already have the batch's id, and that no listing shares.
    pub async fn write_packed(&mut self, packed: Packed) -> Result<(), Error> {
        if self.until == Until::Read {
            self.new += packed.events as u64;
        } else if packed.events > 0 {
            self.unprojected += packed.events;
            self.log.append(packed).await?;
            self.project_meanwhile().await?;
        }
        Ok(())
    }

    /// Leaves out the sightings and manifests that the log has, so that an unchanged listing costs one small event.
    async fn drop_known(&mut self, events: &mut Vec<Event>) -> Result<(), Error> {
        let shared: Vec<&str> =
            events.iter().filter(|event| event::is_shared(event)).map(|event| event.id.as_str()).collect();
        let mut known =
            if shared.is_empty() { HashSet::new() } else { self.store.snapshot().await?.shared_among(shared).await? };
        events.retain(|event| {
            let is_new = !event::is_shared(event) || known.insert(event.id.clone());
            if event::is_shared(event) && !is_manifest(event) {
                *if is_new { &mut self.new } else { &mut self.duplicates } += 1;
            }
            is_new
        });
        Ok(())
    }

    /// Folds a long import while the rest of it is still being read.
    async fn project_meanwhile(&mut self) -> Result<(), Error> {
        if let Some(finished) = self.projecting.take_if(|task| task.is_finished()) {
            finished.await??;
        }
        if self.until == Until::Visible && self.unprojected >= store::SMALLEST_STEP && self.projecting.is_none() {
            let store = self.store.clone();
            self.projecting = Some(tokio::spawn(async move { store.work_off().await }));
            self.unprojected = 0;
        }
        Ok(())
    }

    pub async fn finish(self, report: Report) -> Result<Report, Error> {
        match self.until {
            Until::Read => return Ok(Report { events: Some(self.new), ..report }),
            Until::Logged => return Ok(Report { batch: Some(self.id), ..report }),
            Until::Visible => {}
        }
        if let Some(projecting) = self.projecting {
            projecting.await??;
        }
        self.store.catch_up().await?;
        let folded = self.store.snapshot().await?.batches(Some(&self.id), 1).await?.pop();
        let (new, duplicates) = folded.map_or((0, 0), |batch| (batch.events, batch.duplicates));
        Ok(Report {
            batch: Some(self.id),
            events: Some(self.new + new),
            duplicates: Some(self.duplicates + duplicates),
            ..report
        })
    }
}

fn is_manifest(event: &Event) -> bool {
    matches!(event.change, Some(Change::Manifest(_)))
}
