//! Adds what a step has for some subjects to what is stored of them. Duplicates fall out here.
//!
//! A VM goes into the pipeline as soon as it is filed, on the same thread. Most then have all that they need, and are done
//! with before the next is begun. That is much quicker than holding a chunk's facts in memory.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use engine::index::Key;
use engine::load::{Batch, Fetched, Lookup};
use engine::{Entity, pipeline};
use model::{Subject, event};
use prost::Message;
use proto::Event;

use super::amendments::Amendment;
use super::batches::Batches;
use super::revision::{Reviser, Revision, Target};
use crate::database::{Row, Transaction};
use crate::fetch::{self, Fetcher, Purpose};
use crate::sorter::Sorted;
use crate::sql::Cell;
use crate::tables::entities::{self, EntityId, NewIds};
use crate::tables::events::{Origin, Selection, StoredEvents};
use crate::tables::outputs::Outputs;
use crate::tables::terms::Terms;
use crate::threads::{blocking, map_in_parallel};
use crate::{Error, Result, encoding};

const SUBJECTS_AT_ONCE: usize = 512;
/// Past this, what one chunk has fetched is not passed on to the next.
const MOST_IN_COMMON: usize = 2048;

/// What filing has yet to write.
#[derive(Default)]
pub struct Filed {
    pub subjects: Vec<(EntityId, Subject)>,
    pub new_rows: Vec<[Cell; 4]>,
    pub changed_rows: Vec<[Cell; 4]>,
    pub terms: Terms,
    pub batches: Batches,
    pub carried: Vec<(Key, EntityId)>,
}

pub struct Pending {
    id: EntityId,
    is_new: bool,
    subject: Subject,
    events: StoredEvents,
    outputs: Outputs,
    amendments: Vec<u8>,
}

pub struct Filing<'a> {
    pub transaction: &'a Transaction,
    pub fetcher: &'a Fetcher,
    pub reviser: Reviser,
    /// What the last chunk has fetched of clusters and scopes.
    pub common: Mutex<Fetched>,
}

impl Filing<'_> {
    /// `None` at the end.
    pub async fn next_chunk(&self, sorted: &mut Sorted, new_ids: &mut NewIds) -> Result<Option<Vec<Pending>>> {
        let read =
            |name: &[u8], amendments: &[u8]| Ok((String::from_utf8_lossy(name).into_owned(), amendments.to_vec()));
        let Some(chunk) = sorted.chunk(SUBJECTS_AT_ONCE, read)? else { return Ok(None) };
        load(self.transaction, new_ids, chunk).await.map(Some)
    }

    pub async fn file(&self, chunk: Vec<Pending>) -> Result<(Filed, Vec<Revision>)> {
        let Self { transaction, fetcher, .. } = *self;
        let terms =
            fetcher.terms(transaction, chunk.iter().flat_map(|subject| subject.events.terms()).collect()).await?;
        let selection = fetcher.selection(transaction, Purpose::Rules).await?;
        let (mut tasks, reviser) = (fetcher.batch(self.at_hand(&chunk).await?), self.reviser.clone());
        let file_all = move || {
            let mut filed = Filed { terms, ..Filed::default() };
            chunk.into_iter().try_for_each(|subject| filed.add(subject, &selection, &reviser, &mut tasks))?;
            Ok((filed, tasks))
        };
        let (filed, tasks) = blocking(file_all).await?;

        let tasks = fetcher.complete(transaction, Purpose::Rules, tasks).await?;
        let common = tasks.common();
        if common.events.len() + common.entries.len() + common.listings.len() <= MOST_IN_COMMON {
            *self.common() = common;
        }
        Ok((filed, fetch::results(tasks).await?.into_iter().collect::<Result<_>>()?))
    }

    /// What the chunk's VMs are sure or likely to ask for.
    async fn at_hand(&self, chunk: &[Pending]) -> Result<Fetched> {
        let vms = chunk.iter().filter(|_| self.reviser.assesses_vms());
        let lookups: Vec<(Lookup, bool)> =
            vms.filter_map(|vm| Some((pipeline::first_lookup(vm.subject.vm()?), vm.is_new))).collect();
        let of_known: BTreeSet<Lookup> =
            lookups.iter().filter(|(_, is_new)| !is_new).map(|&(lookup, _)| lookup).collect();
        let found = self.fetcher.entries(self.transaction, of_known).await?;

        let (mut at_hand, nothing) = (self.common().clone(), Arc::default());
        at_hand.entries.extend(lookups.into_iter().map(|(lookup, _)| (lookup, Arc::clone(&nothing))).chain(found));
        Ok(at_hand)
    }

    fn common(&self) -> MutexGuard<'_, Fetched> {
        self.common.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn load(transaction: &Transaction, new_ids: &mut NewIds, chunk: Vec<(String, Vec<u8>)>) -> Result<Vec<Pending>> {
    let read =
        |row: &Row| Ok((row.text("name")?, (EntityId::of(row)?, row.bytes("events")?.to_vec(), Outputs::of(row)?)));
    let stored = entities::by_name(
        "entity, name, events, first_recorded_at, outputs",
        chunk.iter().map(|(name, _)| name.clone()),
    )
    .map(transaction, read)
    .await?;
    let unpack = |(name, (id, events, outputs)): (String, (EntityId, Vec<u8>, Outputs))| {
        Ok((name, (id, StoredEvents::unpack(&events)?, outputs)))
    };
    let mut stored: HashMap<String, _> = map_in_parallel(stored, unpack).await?.into_iter().collect();

    let pending = chunk.into_iter().filter_map(|(name, amendments)| {
        let (subject, stored) = (Subject::parse(&name)?, stored.remove(&name));
        let is_new = stored.is_none();
        let (id, events, outputs) =
            stored.unwrap_or_else(|| (new_ids.take(), StoredEvents::default(), Outputs::default()));
        Some(Pending { id, is_new, subject, events, outputs, amendments })
    });
    Ok(pending.collect())
}

impl Filed {
    fn add(
        &mut self,
        Pending { id, is_new, subject, mut events, outputs, amendments }: Pending,
        selection: &Selection,
        reviser: &Reviser,
        tasks: &mut Batch<Result<Revision>>,
    ) -> Result<()> {
        let mut batches = BTreeMap::new();
        for amendment in encoding::decode_all(&amendments)? {
            self.amend(&mut events, amendment, &mut batches)?;
        }
        events.settle(&selection.retractions, |batch, is_duplicate| self.batches.count(&batches[&batch], is_duplicate));
        self.carried.extend(batches.into_keys().map(|batch| (batch, id)));
        let rows = if is_new { &mut self.new_rows } else { &mut self.changed_rows };
        rows.push(entities::row(id, subject.to_string(), events.pack()?));

        if let Subject::Vm(vm) = &subject {
            let target = Target { id, entity: Entity::Vm(vm.clone()), outputs };
            let given = (subject.clone(), events.select(&subject, &self.terms, selection)?.into());
            tasks.start(given, |loader| reviser.clone().revise(loader, target));
        }
        self.subjects.push((id, subject));
        Ok(())
    }

    /// `batches` gets the name of each that has carried an event.
    fn amend(
        &mut self,
        events: &mut StoredEvents,
        amendment: Amendment,
        batches: &mut BTreeMap<Key, String>,
    ) -> Result<()> {
        let (encoded, position, recorded_at) = match amendment {
            Amendment::Event { encoded, position, recorded_at } => (encoded, position, recorded_at),
            Amendment::Delta(change) => return events.change_delta(&change, &mut self.terms),
        };
        let damaged = |cause| Error::from(log::Error::damaged(position.into(), std::io::Error::from(cause)));
        let mut event = Event::decode(encoded).map_err(damaged)?;
        event.recorded_at = Some(recorded_at.into());
        let is_carried = event.change.is_some() && !event::is_shared(&event);
        let batch = is_carried.then(|| self.batches.include(&event));
        let batch_name = std::mem::take(&mut event.batch);
        (event.recorded_at, event.evidence) = (None, None);
        match batch {
            Some(batch) => {
                batches.insert(batch, batch_name);
                events.add_event(event, Origin { batch, recorded_at, position }, &mut self.terms)
            }
            None if event::is_shared(&event) => events.add_sighting(event, &mut self.terms),
            None => Ok(()),
        }
    }
}
