//! Puts each event that is read where it belongs. Most are only queued under their subjects, and not even decoded.

use std::collections::BTreeSet;

use engine::index::Key;
use log::{EncodedBlock, ReadBatch};
use model::{Subject, Time, validity};
use prost::Message;
use proto::{Change, Event, Timestamp};

use super::amendments::{Amendment, Amendments};
use super::batches::Batches;
use super::bookkeeping::Bookkeeping;
use super::deferred;
use super::listings::NewListings;
use crate::database::Transaction;
use crate::sorter::{Sorter, SpillFolder};
use crate::sql::{Cell, Sql};
use crate::tables::charges::NewCharges;
use crate::tables::event_id::EventId;
use crate::tables::manifests;
use crate::tables::retractions::batch_key;
use crate::{Error, Result};

const MEMORY_FOR_SHARED: usize = 8 << 20;
const SHARED_AT_ONCE: usize = 8192;

pub struct Intake {
    pub amendments: Amendments,
    pub batches: Batches,
    /// The batches that this step retracts.
    pub retracted: BTreeSet<Key>,
    pub events: u64,
    pub last_recorded_at: Time,
    now: Time,
    /// The position of each event that is shared, by its id.
    shared: Sorter,
    charges: NewCharges,
    listings: NewListings,
    bookkeeping: Bookkeeping,
    manifests: Vec<[Cell; 3]>,
    deferred: Vec<[Cell; 6]>,
}

/// The few fields of an `Event` that tell where it goes.
#[derive(Message)]
struct Heading {
    #[prost(string, tag = "1")]
    id: String,
    #[prost(string, tag = "2")]
    subject: String,
    #[prost(message, optional, tag = "3")]
    occurred_at: Option<Timestamp>,
    #[prost(message, optional, tag = "4")]
    recorded_at: Option<Timestamp>,
    #[prost(message, optional, tag = "25")]
    sighted: Option<()>,
}

impl Intake {
    pub fn new(folder: &SpillFolder, now: Time) -> Self {
        Self {
            amendments: Amendments::new(folder),
            batches: Batches::default(),
            retracted: BTreeSet::new(),
            events: 0,
            last_recorded_at: Time::MIN,
            now,
            shared: Sorter::new(folder, MEMORY_FOR_SHARED),
            charges: NewCharges::new(folder),
            listings: NewListings::default(),
            bookkeeping: Bookkeeping::default(),
            manifests: Vec::new(),
            deferred: Vec::new(),
        }
    }

    pub async fn release_deferred(&mut self, transaction: &Transaction) -> Result<()> {
        for (event, position) in deferred::release(transaction, self.now).await? {
            self.add_decoded(event, position)?;
        }
        Ok(())
    }

    pub fn add(&mut self, ReadBatch { blocks, unreadable, .. }: ReadBatch<EncodedBlock>) -> Result<()> {
        for message in unreadable {
            self.last_recorded_at = self.last_recorded_at.max(message.recorded_at);
            self.batches.add_unreadable(message);
        }
        for block in blocks {
            for encoded in block.events() {
                self.events += 1;
                self.add_encoded(encoded?, &block)?;
            }
        }
        Ok(())
    }

    fn add_encoded(&mut self, encoded: &[u8], block: &EncodedBlock) -> Result<()> {
        let damaged = |cause| Error::from(log::Error::damaged(block.position, std::io::Error::from(cause)));
        let heading = Heading::decode(encoded).map_err(damaged)?;
        let (position, recorded_at) =
            (block.position.into(), heading.recorded_at.map_or(block.recorded_at, Time::from));
        self.last_recorded_at = self.last_recorded_at.max(recorded_at);
        let was_ahead = heading.occurred_at.is_some_and(|at| validity::check_time(at.into(), recorded_at).is_err());

        if let (Some(subject @ (Subject::Vm(_) | Subject::Claim(_) | Subject::Resource(_))), false) =
            (Subject::parse(&heading.subject), was_ahead)
        {
            if heading.sighted.is_some() {
                self.add_shared(&heading.id.as_str().into(), position)?;
            }
            return self.amendments.add(subject, &Amendment::Event { encoded, position, recorded_at });
        }
        let mut event = Event { recorded_at: Some(recorded_at.into()), ..Event::decode(encoded).map_err(damaged)? };
        if was_ahead && model::event::is_retractable(&event) {
            let is_waiting = model::event::time(&event) > self.now;
            self.batches.include(&event);
            self.deferred.push(deferred::put_off(&mut event, position, is_waiting));
            if is_waiting {
                return Ok(());
            }
        }
        self.add_decoded(event, position)
    }

    fn add_decoded(&mut self, event: Event, position: i64) -> Result<()> {
        let Some(subject) = Subject::parse(&event.subject) else { return Ok(()) };
        let recorded_at = event.recorded_at.map_or(Time::MIN, Time::from);
        self.last_recorded_at = self.last_recorded_at.max(recorded_at);
        match (&event.change, subject) {
            (Some(Change::Manifest(manifest)), _) => {
                let id = event.id.as_str().into();
                self.manifests.push(manifests::row(&id, manifest.clone())?);
                self.add_shared(&id, position)?;
            }
            (Some(Change::Charges(part)), _) => {
                self.charges.add(&event.id, part)?;
                self.add_shared(&event.id.as_str().into(), position)?;
            }
            (Some(Change::Listing(listing)), _) => {
                self.batches.include(&event);
                self.listings.add(&event, listing, position);
            }
            (Some(Change::Retracted(_)), Subject::Batch(batch)) => {
                self.retracted.insert(batch_key(&batch));
                self.bookkeeping.add_retraction(batch, recorded_at);
            }
            _ if model::event::is_bookkeeping(&event) => self.bookkeeping.add(event),
            (change, subject) => {
                if matches!(change, Some(Change::Sighted(_))) {
                    self.add_shared(&event.id.as_str().into(), position)?;
                }
                self.amendments
                    .add(subject, &Amendment::Event { encoded: &event.encode_to_vec(), position, recorded_at })?;
            }
        }
        Ok(())
    }

    fn add_shared(&mut self, id: &EventId, position: i64) -> Result<()> {
        self.shared.insert(&id.to_bytes(), &position.to_be_bytes())
    }

    /// Writes what is in order already, or is little.
    pub async fn write_rows(&mut self, transaction: &Transaction) -> Result<()> {
        std::mem::take(&mut self.bookkeeping).write(transaction).await?;
        Sql::insert("manifests", std::mem::take(&mut self.manifests))
            .text(" ON CONFLICT DO NOTHING")
            .run(transaction)
            .await?;
        Sql::insert("deferred", std::mem::take(&mut self.deferred)).run(transaction).await?;
        std::mem::take(&mut self.listings).write(transaction, &mut self.batches).await?;
        self.batches.write_if_many(transaction).await
    }

    pub async fn write_shared(&mut self, transaction: &Transaction) -> Result<()> {
        let row = |id: &[u8], positions: &[u8]| {
            let first = positions.first_chunk().map_or(0, |&position| i64::from_be_bytes(position));
            Ok([Cell::from(id.to_vec()), first.into()])
        };
        let mut sorted = self.shared.take().await?;
        while let Some(rows) = sorted.chunk(SHARED_AT_ONCE, row)? {
            Sql::insert("shared", rows).text(" ON CONFLICT DO NOTHING").run(transaction).await?;
        }
        self.charges.write(transaction).await
    }
}
