//! One pass through the stages, for the entities whose rows may have been different then.

use std::collections::HashMap;

use engine::Entity;
use engine::index::Key;
use engine::pipeline::{self, DirtyEntities, Stage};
use model::{Span, Time};

use super::entries::PastEntries;
use super::listings;
use crate::Result;
use crate::database::{Row, Transaction};
use crate::fetch::{Fetcher, Purpose};
use crate::sql::Sql;
use crate::tables::entities::{self, EntityId, NewIds};
use crate::tables::facets::FacetsIds;
use crate::tables::outputs::{NewOutput, Outputs, StageOutput};
use crate::tables::spans::{SpanRows, SpanTables};
use crate::tables::{dependencies, vm_changes};

const ENTITIES_AT_ONCE: usize = 2048;

const PAST_TABLES: SpanTables = [
    "past_vm_spans",
    "past_claim_spans",
    "past_resource_spans",
    "past_rule_failures",
    "past_finding_spans",
    "past_storm_members",
];

struct Pass<'a> {
    transaction: &'a Transaction,
    fetcher: &'a mut Fetcher,
    dirty: DirtyEntities,
    entries: PastEntries,
    facets: FacetsIds,
    new_ids: NewIds,
    has_new_entities: bool,
}

/// Tells whether any that had rows then is no longer in the store at all.
pub async fn run(transaction: &Transaction, fetcher: &mut Fetcher) -> Result<bool> {
    let retractions = fetcher.retractions(transaction).await?.clone();
    listings::revise(transaction, &retractions, &mut fetcher.overlay).await?;

    let (dirty, entries, facets) = Default::default();
    let mut pass = Pass {
        transaction,
        fetcher,
        dirty,
        entries,
        facets,
        new_ids: NewIds::load(transaction).await?,
        has_new_entities: false,
    };
    pass.invalidate_unsettled().await?;
    while let Some((stage, entities)) = pass.dirty.take() {
        for chunk in entities.chunks(ENTITIES_AT_ONCE) {
            pass.assess(stage, chunk).await?;
        }
        pass.end_stage().await?;
    }
    Ok(pass.has_new_entities)
}

impl Pass<'_> {
    fn known_at(&self) -> Time {
        self.fetcher.overlay.known_at
    }

    async fn invalidate_unsettled(&mut self) -> Result<()> {
        let select = Sql::new("SELECT name FROM outputs JOIN entities USING (entity)")
            .with(" WHERE first_recorded_at <= ", self.known_at());
        let select = select.with(" AND first_recorded_at + settled_after > ", self.known_at());
        select
            .for_each(self.transaction, |row| {
                row.parsed("name", Entity::parse).map(|entity| self.dirty.invalidate(entity))
            })
            .await?;

        let overlay = &self.fetcher.overlay;
        overlay.deltas.keys().filter_map(Entity::of).for_each(|entity| self.dirty.invalidate(entity));
        let mut changes: Vec<(Key, Span)> =
            overlay.deltas.keys().map(|subject| (Key::of_events(subject), Span::ALWAYS)).collect();
        for (series, times) in &overlay.listing_times {
            let key = Key::of_listings(series);
            changes.extend(times.keys().map(|&at| (key, Span::instant(at))));
        }
        self.invalidate_readers(changes).await
    }

    async fn invalidate_readers(&mut self, changes: Vec<(Key, Span)>) -> Result<()> {
        dependencies::for_each_reader(self.transaction, changes, Some(self.known_at()), |_, entity| {
            self.dirty.invalidate(entity)
        })
        .await
    }

    async fn assess(&mut self, stage: Stage, chunk: &[Entity]) -> Result<()> {
        let mut tasks = self.fetcher.batch(Default::default());
        for entity in chunk {
            let (config, entity) = (self.fetcher.config.clone(), entity.clone());
            tasks.add(|loader| async move { NewOutput::of(pipeline::run(&loader, &config, stage, &entity).await) });
        }
        let assessed = self.fetcher.run(self.transaction, Purpose::Rules, tasks).await?;
        let read = |row: &Row| Ok((row.text("name")?, (EntityId::of(row)?, Outputs::of(row)?)));
        let stored = entities::by_name("name, entity, first_recorded_at, outputs", chunk.iter().map(Entity::to_string))
            .map(self.transaction, read)
            .await?;
        let mut stored: HashMap<String, _> = stored.into_iter().collect();

        let (mut revised, mut new_entities, mut rows) = (Vec::new(), Vec::new(), SpanRows::default());
        let mut changes = Vec::new();
        for (entity, new) in chunk.iter().zip(assessed) {
            let (id, mut outputs) = stored.remove(&entity.to_string()).unzip();
            let (mut new, old) = (new?, self.visible_output(outputs.as_mut(), stage));
            // Only what comes or goes matters here, and not since when it has been known.
            new.output.recorded = old.recorded;
            new.entry_changes(&old).into_iter().try_for_each(|change| self.entries.add(entity, change))?;
            if new.output.rows != old.rows {
                let id = id.unwrap_or_else(|| {
                    let id = self.new_ids.take();
                    new_entities.push(entities::row(id, entity.to_string(), Vec::new()));
                    id
                });
                revised.push([id.into()]);
                changes.extend(new.rows.changed_in.iter().map(|&period| vm_changes::row(period, id)));
                rows.add(id, new.rows)?;
            }
        }
        self.has_new_entities |= !new_entities.is_empty();
        Sql::insert("past_entities", new_entities).run(self.transaction).await?;
        Sql::insert("past_revised", revised).run(self.transaction).await?;
        Sql::insert("past_vm_changes", changes.into_iter().collect::<Result<_>>()?).run(self.transaction).await?;
        rows.write(self.transaction, PAST_TABLES, &mut self.facets).await.map(drop)
    }

    /// What the stored tables show of a stage's output. They hide entries by the stage's time, and rows by the entity's.
    fn visible_output(&self, outputs: Option<&mut Outputs>, stage: Stage) -> StageOutput {
        let Some(outputs) = outputs.filter(|outputs| outputs.recorded().first <= self.known_at()) else {
            return StageOutput::default();
        };
        let output = outputs.take(stage);
        if output.recorded.first <= self.known_at() { output } else { output.without_entries() }
    }

    async fn end_stage(&mut self) -> Result<()> {
        let changed = std::mem::take(&mut self.entries).apply(self.transaction, &mut self.fetcher.overlay).await?;
        self.invalidate_readers(changed.iter().map(|changed| (changed.key, changed.span)).collect()).await?;
        changed.into_iter().filter_map(|changed| changed.reader).for_each(|reader| self.dirty.invalidate(reader));
        Ok(())
    }
}
