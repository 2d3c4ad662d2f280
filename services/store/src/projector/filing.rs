//! Adds what a step has for some subjects to what is stored of them. Duplicates fall out here.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use engine::Entity;
use engine::index::Key;
use model::{EventSet, Subject, event};
use prost::Message;
use proto::Event;

use super::amendments::Amendment;
use super::batches::Batches;
use super::revision::Target;
use crate::database::{Row, Transaction};
use crate::fetch::{Fetcher, Purpose};
use crate::sorter::Sorted;
use crate::sql::Cell;
use crate::tables::entities::{self, EntityId, NewIds};
use crate::tables::events::{Origin, Selection, StoredEvents};
use crate::tables::outputs::Outputs;
use crate::tables::terms::Terms;
use crate::threads::{in_parallel, map_in_parallel};
use crate::{Error, Result, encoding};

const SUBJECTS_AT_ONCE: usize = 512;

/// What filing has yet to write.
#[derive(Default)]
pub struct Filed {
    pub subjects: Vec<(EntityId, Subject)>,
    pub rows: Vec<[Cell; 4]>,
    pub terms: Terms,
    pub batches: Batches,
    pub carried: Vec<(Key, EntityId)>,
}

/// VMs that have just been filed, with their events.
pub type AtHand = Vec<(Target, Arc<EventSet>)>;

struct Pending {
    id: EntityId,
    subject: Subject,
    events: StoredEvents,
    outputs: Outputs,
    amendments: Vec<u8>,
}

/// Takes the next subjects. `None` at the end.
pub async fn file(
    transaction: &Transaction,
    fetcher: &Fetcher,
    new_ids: &mut NewIds,
    sorted: &mut Sorted,
) -> Result<Option<(Vec<Filed>, AtHand)>> {
    let read = |name: &[u8], amendments: &[u8]| Ok((String::from_utf8_lossy(name).into_owned(), amendments.to_vec()));
    let Some(chunk) = sorted.chunk(SUBJECTS_AT_ONCE, read)? else { return Ok(None) };
    let pending = load(transaction, new_ids, chunk).await?;
    let terms = fetcher.terms(transaction, pending.iter().flat_map(|subject| subject.events.terms()).collect()).await?;
    let selection = fetcher.selection(transaction, Purpose::Rules).await?;

    let file_some = move |some: Vec<Pending>| {
        let mut filed = Filed { terms: terms.clone(), ..Filed::default() };
        let at_hand = some
            .into_iter()
            .filter_map(|subject| filed.add(subject, &selection).transpose())
            .collect::<Result<AtHand>>()?;
        Ok((filed, at_hand))
    };
    let (filed, at_hand): (Vec<Filed>, Vec<AtHand>) = in_parallel(pending, file_some).await?.into_iter().unzip();
    Ok(Some((filed, at_hand.into_iter().flatten().collect())))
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
        let subject = Subject::parse(&name)?;
        let (id, events, outputs) =
            stored.remove(&name).unwrap_or_else(|| (new_ids.take(), StoredEvents::default(), Outputs::default()));
        Some(Pending { id, subject, events, outputs, amendments })
    });
    Ok(pending.collect())
}

impl Filed {
    fn add(
        &mut self,
        Pending { id, subject, mut events, outputs, amendments }: Pending,
        selection: &Selection,
    ) -> Result<Option<(Target, Arc<EventSet>)>> {
        let mut batches = BTreeMap::new();
        for amendment in encoding::decode_all(&amendments)? {
            self.amend(&mut events, amendment, &mut batches)?;
        }
        events.settle(&selection.retractions, |batch, is_duplicate| self.batches.count(&batches[&batch], is_duplicate));
        self.carried.extend(batches.into_keys().map(|batch| (batch, id)));
        self.rows.push(entities::row(id, subject.to_string(), events.pack()?));

        let mut at_hand = None;
        if let Subject::Vm(vm) = &subject {
            let target = Target { id, entity: Entity::Vm(vm.clone()), outputs };
            at_hand = Some((target, events.select(&subject, &self.terms, selection)?.into()));
        }
        self.subjects.push((id, subject));
        Ok(at_hand)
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
