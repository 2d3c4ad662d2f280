//! Puts each event where it belongs. Duplicates fall out here.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use log::{Block, Unreadable};
use model::{EventRef, Subject, Time, event};
use prost::Message;
use proto::{Change, Event};

use super::write_batch::WriteBatch;
use super::{bookkeeping, deferred, listings};
use crate::database::Transaction;
use crate::sql::{Cell, Sql};
use crate::{Result, encoding};

/// The events of one step, sorted by where they go.
#[derive(Default)]
struct Sorted {
    shared: Vec<[Cell; 3]>,
    deferred: Vec<[Cell; 4]>,
    by_subject: HashMap<String, Vec<(Event, EventRef)>>,
    totals: BTreeMap<String, BatchTotals>,
}

/// What this step has seen of one batch.
struct BatchTotals {
    recorded_at: Time,
    source: String,
    newest_at: Time,
    events: i64,
    duplicates: i64,
    subjects: Vec<String>,
}

pub async fn file(batch: &mut WriteBatch<'_>, blocks: Vec<Block>, now: Time) -> Result<()> {
    let retracted = retract(batch, &blocks).await?;
    let mut sorted = Sorted::default();
    for Block { position, events } in blocks {
        for event in events {
            if event::is_shared(&event) {
                sorted.shared.push(shared_row(event, position.into()));
            } else if event::is_bookkeeping(&event) {
                bookkeeping::file(batch.transaction, event).await?;
            } else if !matches!(event.change, None | Some(Change::Retracted(_))) && !retracted.contains(&event.batch) {
                sorted.add(batch.transaction, event, position.into(), now).await?;
            }
        }
    }

    let Sorted { shared, deferred, by_subject, mut totals } = sorted;
    batch.transaction.for_rows("INSERT INTO shared (id, position, event)", shared, " ON CONFLICT DO NOTHING").await?;
    deferred::keep(batch.transaction, deferred).await?;
    let mut by_subject: Vec<_> =
        by_subject.into_iter().filter_map(|(name, events)| Some((Subject::parse(&name)?, events))).collect();
    by_subject.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
    let add = |set: &mut model::EventSet, events: Vec<(Event, EventRef)>| {
        for (event, origin) in events {
            let of_batch = totals.get_mut(&origin.batch);
            let is_new = set.add(event, origin);
            of_batch.into_iter().for_each(|totals| totals.count(is_new));
        }
    };
    batch.amend(by_subject, add).await?;
    add_totals(batch.transaction, totals).await
}

impl Sorted {
    async fn add(&mut self, transaction: &mut Transaction, mut event: Event, position: i64, now: Time) -> Result<()> {
        let totals = self.totals.entry(event.batch.clone()).or_insert_with(|| BatchTotals::new(&event));
        totals.include(&event);
        if deferred::was_ahead(&event) {
            deferred::distrust(&mut event);
            if event::time(&event) > now {
                self.deferred.push(deferred::row(event, position));
                return Ok(());
            }
        }
        if let Some(Change::Listing(listing)) = &event.change {
            totals.count(listings::enqueue(transaction, &event, listing, position).await?);
            return Ok(());
        }
        let origin = EventRef { batch: std::mem::take(&mut event.batch), position };
        let filed = self.by_subject.entry(event.subject.clone()).or_default();
        if filed.last().is_none_or(|(_, last)| last.batch != origin.batch) {
            totals.subjects.push(std::mem::take(&mut event.subject));
        }
        filed.push((event, origin));
        Ok(())
    }
}

fn shared_row(event: Event, position: i64) -> [Cell; 3] {
    let said = Event { source: String::new(), batch: String::new(), recorded_at: None, evidence: None, ..event };
    [said.id.as_str().into(), position.into(), said.encode_to_vec().into()]
}

/// Keeps each message that is no event as a batch without events, so that it shows until it is retracted.
pub async fn set_aside(transaction: &mut Transaction, unreadable: Vec<Unreadable>) -> Result<()> {
    let row = |Unreadable { batch, recorded_at: at, problem }| {
        [batch.into(), at.into(), "unreadable".into(), at.into(), 0.into(), 0.into(), problem.into()]
    };
    transaction.for_rows("INSERT INTO batches", unreadable.into_iter().map(row).collect(), "").await.map(drop)
}

/// Carries out the retractions among the events, and returns those of their batches that have ever been retracted.
async fn retract(batch: &mut WriteBatch<'_>, blocks: &[Block]) -> Result<HashSet<String>> {
    let events = || blocks.iter().flat_map(|block| &block.events);
    let retractions = events().filter(|event| matches!(event.change, Some(Change::Retracted(_))));
    for subject in retractions.filter_map(|event| Subject::parse(&event.subject)).collect::<Vec<_>>() {
        if let Subject::Batch(id) = subject {
            retract_one(batch, &id).await?;
        }
    }
    let ids: BTreeSet<&str> = events().map(|event| event.batch.as_str()).collect();
    let ids = ids.into_iter().map(Cell::from).collect();
    let retracted = batch.transaction.for_keys("SELECT batch FROM retracted WHERE batch", ids).await?;
    retracted.iter().map(|row| row.text("batch")).collect()
}

async fn retract_one(batch: &mut WriteBatch<'_>, id: &str) -> Result<()> {
    batch.transaction.for_rows("INSERT INTO retracted (batch)", vec![[id.into()]], " ON CONFLICT DO NOTHING").await?;
    let carried = Sql::new("DELETE FROM carried").with(" WHERE batch = ", id).text(" RETURNING subjects");
    for row in carried.rows(batch.transaction).await? {
        let names: Vec<String> = encoding::decode(row.bytes("subjects")?)?;
        let subjects = names.iter().filter_map(|name| Some((Subject::parse(name)?, ()))).collect();
        batch.amend(subjects, |events, ()| events.retract(id)).await?;
    }
    listings::retract(batch, id).await?;
    deferred::retract(batch.transaction, id).await
}

async fn add_totals(transaction: &mut Transaction, totals: BTreeMap<String, BatchTotals>) -> Result<()> {
    let (mut batches, mut carried) = (Vec::new(), Vec::new());
    for (batch, BatchTotals { recorded_at, source, newest_at, events, duplicates, subjects }) in totals {
        if !subjects.is_empty() {
            carried.push([batch.as_str().into(), encoding::encode(&subjects)?.into()]);
        }
        batches.push([
            batch.into(),
            recorded_at.into(),
            source.into(),
            newest_at.into(),
            events.into(),
            duplicates.into(),
        ]);
    }
    let add_up = " ON CONFLICT (batch) DO UPDATE SET
        events = batches.events + excluded.events,
        duplicates = batches.duplicates + excluded.duplicates,
        recorded_at = CASE WHEN excluded.recorded_at < batches.recorded_at THEN excluded.recorded_at ELSE batches.recorded_at END,
        source = CASE WHEN excluded.source < batches.source THEN excluded.source ELSE batches.source END,
        newest_at = CASE WHEN excluded.newest_at > batches.newest_at THEN excluded.newest_at ELSE batches.newest_at END";
    transaction
        .for_rows("INSERT INTO batches (batch, recorded_at, source, newest_at, events, duplicates)", batches, add_up)
        .await?;
    transaction.for_rows("INSERT INTO carried (batch, subjects)", carried, "").await.map(drop)
}

impl BatchTotals {
    fn new(first: &Event) -> Self {
        let source = first.source.clone();
        Self { recorded_at: Time::MAX, source, newest_at: Time::MIN, events: 0, duplicates: 0, subjects: Vec::new() }
    }

    /// Whichever partition's events come first, it ends the same.
    fn include(&mut self, event: &Event) {
        self.recorded_at = self.recorded_at.min(event.recorded_at.map_or(Time::MIN, Time::from));
        self.newest_at = self.newest_at.max(event::time(event));
        if event.source < self.source {
            self.source.clone_from(&event.source);
        }
    }

    fn count(&mut self, is_new: bool) {
        if is_new {
            self.events += 1;
        } else {
            self.duplicates += 1;
        }
    }
}
