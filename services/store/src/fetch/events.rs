//! Loads subjects' events, and the terms that they use.

use std::collections::BTreeSet;
use std::sync::Arc;

use engine::index::Key;
use foldhash::{HashMap, HashSet};
use model::{EventSet, Subject};

use super::{Fetcher, Purpose};
use crate::Result;
use crate::database::{Row, Transaction};
use crate::tables::entities;
use crate::tables::events::{Selection, StoredEvents};
use crate::tables::terms::Terms;
use crate::threads::map_in_parallel;

/// Past this, those that are known are read again.
const MOST_TERMS: usize = 50_000;

impl Fetcher {
    pub(super) async fn events(
        &self,
        transaction: &Transaction,
        purpose: Purpose,
        subjects: BTreeSet<Subject>,
    ) -> Result<HashMap<Subject, Arc<EventSet>>> {
        if subjects.is_empty() {
            return Ok(HashMap::default());
        }
        let read = |row: &Row| Ok((row.parsed("name", Subject::parse)?, row.bytes("events")?.to_vec()));
        let packed =
            entities::by_name("name, events", subjects.iter().map(Subject::to_string)).map(transaction, read).await?;
        let stored = map_in_parallel(packed, |(subject, bytes)| Ok((subject, StoredEvents::unpack(&bytes)?))).await?;
        let mut terms = self.terms(transaction, stored.iter().flat_map(|(_, events)| events.terms()).collect()).await?;

        let mut stored: HashMap<Subject, StoredEvents> = stored.into_iter().collect();
        for subject in subjects {
            for change in self.overlay.deltas.get(&subject).into_iter().flatten() {
                stored.entry(subject.clone()).or_default().change_delta(change, &mut terms)?;
            }
        }
        let selection = self.selection(transaction, purpose).await?;
        let select = move |(subject, events): (Subject, StoredEvents)| {
            let set = events.select(&subject, &terms, &selection)?;
            Ok((subject, Arc::new(set)))
        };
        Ok(map_in_parallel(stored.into_iter().collect(), select).await?.into_iter().collect())
    }

    pub async fn selection(&self, transaction: &Transaction, purpose: Purpose) -> Result<Selection> {
        Ok(Selection {
            known_at: self.overlay.known_at,
            retractions: self.retractions(transaction).await?.clone(),
            for_rules: (purpose == Purpose::Rules).then(|| self.config.clone()),
        })
    }

    pub async fn terms(&self, transaction: &Transaction, keys: HashSet<Key>) -> Result<Terms> {
        let mut known = self.terms.lock().await;
        if known.0.len() > MOST_TERMS {
            known.0.clear();
        }
        let missing = keys.iter().copied().filter(|key| !known.0.contains_key(key)).collect();
        known.0.extend(Terms::load(transaction, missing).await?.0);
        Ok(Terms(keys.into_iter().filter_map(|key| Some((key, known.0.get(&key)?.clone()))).collect()))
    }

    /// Saves those that are not known to be stored.
    pub async fn save_terms(&self, transaction: &Transaction, mut terms: Terms) -> Result<()> {
        let mut known = self.terms.lock().await;
        terms.0.retain(|key, _| !known.0.contains_key(key));
        known.0.extend(terms.0.clone());
        terms.save(transaction).await
    }
}
