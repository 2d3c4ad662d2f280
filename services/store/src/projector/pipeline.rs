//! Takes the dirty entities through the engine's stages, many at a time, and writes what has changed.

use std::collections::BTreeMap;

use engine::Entity;
use engine::index::Key;
use engine::load::{Batch, Fetched};
use engine::pipeline::{self, Assessment, Rows, Stage};
use futures::FutureExt;
use model::Subject;

use super::index::IndexChanges;
use super::outputs::{EntryRef, StageOutput};
use super::rows::RowChanges;
use super::sql_views;
use super::write_batch::{Flush, WriteBatch};
use crate::balance::BalanceChanges;
use crate::{Result, encoding, loader};

const ENTITIES_AT_ONCE: usize = 1024;

pub async fn run(mut batch: WriteBatch<'_>) -> Result<()> {
    let mut balance = BalanceChanges::default();
    while let Some((stage, entities)) = batch.dirty.take(ENTITIES_AT_ONCE) {
        run_stage(&mut batch, stage, entities, &mut balance).await?;
    }
    let findings = std::mem::take(&mut batch.changed_findings).into_iter().map(Subject::Finding).collect();
    sql_views::write_biographies(&mut batch, findings).await?;
    batch.flush_all().await?;
    balance.write(batch.transaction).await
}

/// An assessment as the tables have it. It is made on the thread that worked it out.
struct EncodedAssessment {
    output: StageOutput,
    rows: Rows,
    bodies: BTreeMap<EntryRef, Vec<u8>>,
}

impl EncodedAssessment {
    fn new(Assessment { rows, entries, dependencies }: Assessment) -> Result<Self> {
        let bodies: BTreeMap<EntryRef, Vec<u8>> = entries.into_iter().map(EntryRef::split).collect();
        let hash = if rows.is_empty() { None } else { Some(Key::of_bytes(&encoding::encode(&rows)?)) };
        Ok(Self {
            output: StageOutput { rows: hash, entries: bodies.keys().cloned().collect(), dependencies },
            rows,
            bodies,
        })
    }
}

async fn run_stage(
    batch: &mut WriteBatch<'_>,
    stage: Stage,
    entities: Vec<Entity>,
    balance: &mut BalanceChanges,
) -> Result<()> {
    let names: Vec<String> = entities.iter().map(Entity::to_string).collect();
    batch.load(&names).await?;
    let assessments = assess(batch, stage, &entities, &names).await?;

    let (mut index, mut rows) = (IndexChanges::default(), RowChanges::new(batch.transaction.has_views()));
    for (name, assessment) in names.iter().zip(assessments) {
        let EncodedAssessment { output, rows: new_rows, bodies } = assessment?;
        let entity = batch.loaded.entry(name.clone()).or_default();
        let old = entity.outputs.replace(stage, output.clone());
        entity.is_changed |= old != output;
        index.replace(&old.entries, bodies);
        if old.rows != output.rows {
            rows.replace(name, old.rows.is_some(), new_rows, balance)?;
        }
    }
    if stage == Stage::AssessVms {
        sql_views::write_biographies(batch, entities.iter().filter_map(Entity::subject).collect()).await?;
    }

    // One core packs those that are done while the other writes.
    let done = entities.iter().zip(names).filter(|(entity, _)| Stage::all_of(entity).last() == Some(&stage));
    let flush = Flush::prepare(done.filter_map(|(_, name)| batch.loaded.remove_entry(&name)).collect());
    rows.write(batch, balance).await?;
    index.write(batch).await?;
    flush.await?.write(batch.transaction).await
}

async fn assess(
    batch: &mut WriteBatch<'_>,
    stage: Stage,
    entities: &[Entity],
    names: &[String],
) -> Result<Vec<Result<EncodedAssessment>>> {
    let unsaved = |name: &str| batch.loaded.get(name).map(|entity| entity.events.clone());
    let own_events = entities.iter().zip(names).filter_map(|(entity, name)| entity.subject().zip(unsaved(name)));
    let mut tasks =
        Batch::new(batch.config.link.clone(), Fetched { events: own_events.collect(), ..Fetched::default() });
    for entity in entities {
        tasks.add(|loader| {
            pipeline::run(loader, batch.config.clone(), stage, entity.clone()).map(EncodedAssessment::new)
        });
    }
    loader::run(batch.transaction, tasks, &unsaved).await
}
