//! Events that arrive ready-made.

mod body;

use std::collections::BTreeSet;

use log::EncodedBatch;
use model::{Subject, event, validity};
use proto::{Change, Event};
use tokio::task::spawn_blocking;

use crate::authority;
use crate::batch_writer::BatchWriter;
use crate::clock::now;
use crate::destination::{Destination, Until};
use crate::error::Error;
use crate::memory::{self, Reservation};
use crate::report::Report;
pub use body::Encoding;

/// Appends the events that the ledger has made of a person's command, and waits until queries see them.
pub async fn record(ledger: &Destination, mut events: Vec<Event>) -> Result<Report, Error> {
    for (event, number) in events.iter_mut().zip(1..) {
        event::fill_in(event, "user");
        validity::check(event).map_err(|cause| Error::Invalid { number, cause: cause.to_string() })?;
    }
    let mut batch = BatchWriter::new(ledger, Until::Visible);
    batch.write(events).await?;
    batch.finish(Report::default()).await
}

/// The events of another system's request, which are taken all or none.
pub struct Submission {
    batch: BatchWriter,
    batches: Vec<EncodedBatch>,
    subjects: BTreeSet<Subject>,
    scopes: BTreeSet<String>,
    /// Those of its events, in order.
    pub acknowledgements: Vec<Event>,
    memory: Reservation,
}

impl Submission {
    /// `admit` may amend each event, or say why its sender must not send it.
    pub async fn read(
        ledger: &Destination,
        (body, encoding): (Vec<u8>, Encoding),
        until: Until,
        admit: impl Fn(&mut Event) -> Result<(), String> + Send + 'static,
    ) -> Result<Self, Error> {
        let mut submission = Self {
            batch: BatchWriter::new(ledger, until),
            batches: Vec::new(),
            subjects: BTreeSet::new(),
            scopes: BTreeSet::new(),
            acknowledgements: Vec::new(),
            memory: Reservation::default(),
        };
        let permit = memory::parser_permit().await?;
        let reading = move || {
            let (_permit, mut number) = (permit, 0);
            body::read(&body, encoding, &mut |event| {
                number += 1;
                let mut event = event.map_err(|cause| Error::Invalid { number, cause })?;
                admit(&mut event).map_err(|cause| Error::Forbidden { number, cause })?;
                submission.add(checked(event).map_err(|cause| Error::Invalid { number, cause })?)
            })?;
            submission.memory.grow(submission.batches.iter().map(EncodedBatch::size).sum())?;
            Ok(submission)
        };
        spawn_blocking(reading).await?
    }

    fn add(&mut self, mut event: Event) -> Result<(), Error> {
        self.batch.stamp(&mut event);
        if Subject::parse(&event.subject).is_some_and(|subject| self.subjects.insert(subject)) {
            self.memory.grow(2 * size_of::<Subject>() + event.subject.len())?;
        }
        if self.scopes.insert(event.scope.clone()) {
            self.memory.grow(2 * size_of::<String>() + event.scope.len())?;
        }
        if matches!(event.change, Some(Change::Acknowledged(_))) {
            self.memory.grow(model::footprint::of_event(&event))?;
            self.acknowledgements.push(event.clone());
        }
        EncodedBatch::push_onto(&mut self.batches, event);
        Ok(())
    }

    /// Fails if it tells of anything that the ledger knows from other sources alone.
    pub async fn require_own(&mut self, ledger: &Destination, source: &str) -> Result<(), Error> {
        let subjects = std::mem::take(&mut self.subjects);
        authority::require_own_subjects(&ledger.store, subjects, |event| event.source == source).await?;
        authority::require_own_scopes(&ledger.store, &self.scopes).await
    }

    pub async fn append(mut self) -> Result<Report, Error> {
        let records = self.batches.iter().map(|encoded| encoded.len() as u64).sum();
        for encoded in self.batches {
            self.batch.write_batch(encoded).await?;
        }
        drop(self.memory);
        self.batch.finish(Report { records, ..Report::default() }).await
    }
}

fn checked(mut event: Event) -> Result<Event, String> {
    if event::is_shared(&event) || matches!(event.change, Some(Change::Listing(_) | Change::Billed(_))) {
        return Err(format!(
            "`{}` is part of a listing or a bill, which only an import can write",
            event::kind(&event)
        ));
    }
    if event::is_bookkeeping(&event) {
        return Err(format!("only vmledger itself can write `{}`", event::kind(&event)));
    }
    event.recorded_at = None;
    event::fill_in(&mut event, "api");
    let valid = validity::check(&event).and_then(|()| validity::check_time(event::time(&event), now()));
    valid.map(|()| event).map_err(|invalid| invalid.to_string())
}
