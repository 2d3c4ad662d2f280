//! The least that a store must do: one pass through the pipeline, with the default policy.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use model::listing::{ListingTime, Series};
use model::{EventSet, Span, Subject, Time};

use super::provider::PlainProvider;
use crate::entity::Entity;
use crate::index::IndexEntry;
use crate::load::{Batch, Entries, Fetched, Loader, Requests};
use crate::pipeline::{self, DirtyEntities, FindingRow};
use crate::policy::{Policy, ProjectionConfig};
use crate::rules::Kind;

pub struct MemoryStore {
    config: Arc<ProjectionConfig>,
    events: BTreeMap<Subject, EventSet>,
    listings: BTreeMap<Series, Vec<ListingTime>>,
    entries: BTreeSet<IndexEntry>,
    findings: Vec<(Span, FindingRow)>,
}

impl MemoryStore {
    pub(super) fn fold(events: BTreeMap<Subject, EventSet>, listings: BTreeMap<Series, Vec<ListingTime>>) -> Self {
        let mut dirty = DirtyEntities::default();
        events.keys().filter_map(Entity::of).for_each(|entity| dirty.invalidate(entity));
        let config = Arc::new(ProjectionConfig::new(Policy::default(), &PlainProvider));
        let mut store =
            Self { config: config.clone(), events, listings, entries: BTreeSet::new(), findings: Vec::new() };

        while let Some((stage, entities)) = dirty.take() {
            for entity in entities {
                let config = config.clone();
                let assessment =
                    store.load(|loader| async move { pipeline::run(&loader, &config, stage, &entity).await });
                for reader in assessment.entries.iter().filter_map(|entry| entry.reader.clone()) {
                    dirty.invalidate(reader);
                }
                store.entries.extend(assessment.entries);
                store.findings.extend(assessment.rows.findings);
            }
        }
        store
    }

    pub fn load<T: Send, F: Future<Output = T> + Send + 'static>(&self, task: impl FnOnce(Loader) -> F) -> T {
        let mut batch = Batch::new(self.config.link.clone(), Fetched::default());
        batch.add(task);
        while let Some(requests) = batch.run() {
            batch.supply(self.fetch(requests));
        }
        batch.results().expect("entries are read as they were written").remove(0)
    }

    pub fn findings(&self, kind: Kind) -> impl Iterator<Item = &(Span, FindingRow)> {
        self.findings.iter().filter(move |(_, row)| row.condition.cause.kind() == kind)
    }

    /// Such as `suspected 09:00, confirmed 09:05, closed 10:00`, for each finding of a kind in turn.
    pub fn changes(&self, kind: Kind) -> String {
        let mut changes = Vec::new();
        let mut was_confirmed = false;
        let mut add = |change, time: Time| changes.push(format!("{change} {}", time.format("%H:%M")));
        for (span, FindingRow { episode, condition, .. }) in self.findings(kind) {
            if span.from == episode.from || condition.is_confirmed() != was_confirmed {
                was_confirmed = condition.is_confirmed();
                add(if was_confirmed { "confirmed" } else { "suspected" }, span.from);
            }
            if span.until == episode.until && span.until < Time::MAX {
                add("closed", span.until);
            }
        }
        changes.join(", ")
    }

    fn fetch(&self, requests: Requests) -> Fetched {
        let mut fetched = Fetched::default();
        for subject in requests.events {
            fetched.events.extend(self.events.get(&subject).map(|set| (subject, set.clone().into())));
        }
        for series in requests.listings {
            fetched.listings.extend(self.listings.get(&series).map(|times| (series, times.as_slice().into())));
        }
        for lookup in requests.entries {
            let entries =
                self.entries.iter().filter(|entry| entry.key == lookup.key && entry.span.overlaps(lookup.span));
            let bodies = entries.map(|entry| entry.body.clone()).collect();
            fetched.entries.insert(lookup, Entries { bodies, ..Entries::default() }.into());
        }
        fetched
    }
}
