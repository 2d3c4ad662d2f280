//! Events that arrive ready-made.

mod body;

use std::collections::BTreeSet;

use ledger::{Subject, event, validity};
use log::Parcel;
use proto::{Change, Event};
use tokio::task::spawn_blocking;

use crate::batch::Batch;
use crate::live::now;
use crate::memory::{self, Reservation};
use crate::{Destination, Error, Report, Until, authority};
pub use body::Encoding;

/// Appends the events that the ledger has made of a person's command, and waits until queries see them.
pub async fn record(ledger: &Destination, mut events: Vec<Event>) -> Result<Report, Error> {
    for (event, number) in events.iter_mut().zip(1..) {
        event::fill_in(event, "user");
        validity::check(event).map_err(|cause| Error::Invalid { number, cause: cause.to_string() })?;
    }
    let mut batch = Batch::new(&ledger.log, &ledger.store, Until::Visible);
    batch.write(events).await?;
    batch.finish(Report::default()).await
}

/// The events of another system's request, which are taken all or none.
pub struct Submission {
    batch: Batch,
    parcels: Vec<Parcel>,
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
            batch: Batch::new(&ledger.log, &ledger.store, until),
            parcels: Vec::new(),
            subjects: BTreeSet::new(),
            scopes: BTreeSet::new(),
            acknowledgements: Vec::new(),
            memory: Reservation::default(),
        };
        let turn = memory::turn_to_parse().await?;
        let reading = move || {
            let (_turn, mut number) = (turn, 0);
            body::read(&body, encoding, &mut |event| {
                number += 1;
                let mut event = event.map_err(|cause| Error::Invalid { number, cause })?;
                admit(&mut event).map_err(|cause| Error::Forbidden { number, cause })?;
                submission.add(checked(event).map_err(|cause| Error::Invalid { number, cause })?)
            })?;
            submission.memory.grow(submission.parcels.iter().map(Parcel::size).sum())?;
            Ok(submission)
        };
        spawn_blocking(reading).await?
    }

    fn add(&mut self, mut event: Event) -> Result<(), Error> {
        self.batch.stamp(&mut event);
        if self.subjects.insert(event.subject.as_str().into()) {
            self.memory.grow(2 * size_of::<Subject>() + event.subject.len())?;
        }
        if self.scopes.insert(event.scope.clone()) {
            self.memory.grow(2 * size_of::<String>() + event.scope.len())?;
        }
        if matches!(event.change, Some(Change::Acknowledged(_))) {
            self.memory.grow(ledger::footprint::of_event(&event))?;
            self.acknowledgements.push(event.clone());
        }
        Parcel::push_onto(&mut self.parcels, event);
        Ok(())
    }

    /// Fails if it tells of anything that the ledger knows from other sources alone.
    pub async fn require_own(&mut self, ledger: &Destination, source: &str) -> Result<(), Error> {
        let subjects = std::mem::take(&mut self.subjects);
        authority::require_own_subjects(&ledger.store, subjects, |event| event.source == source).await?;
        authority::require_own_scopes(&ledger.store, &self.scopes).await
    }

    pub async fn append(mut self) -> Result<Report, Error> {
        let records = self.parcels.iter().map(|parcel| parcel.len() as u64).sum();
        for parcel in self.parcels {
            self.batch.write_parcel(parcel).await?;
        }
        drop(self.memory);
        self.batch.finish(Report { records, ..Report::default() }).await
    }
}

fn checked(mut event: Event) -> Result<Event, String> {
    if event::is_shared(&event) || matches!(event.change, Some(Change::Listing(_))) {
        return Err(format!("`{}` is part of a listing, which only an import can write", event::kind(&event)));
    }
    if event::is_bookkeeping(&event) {
        return Err(format!("only vmledger itself can write `{}`", event::kind(&event)));
    }
    event.recorded_at = None;
    event::fill_in(&mut event, "api");
    let valid = validity::check(&event).and_then(|()| validity::check_time(event::time(&event), now()));
    valid.map(|()| event).map_err(|invalid| invalid.to_string())
}
