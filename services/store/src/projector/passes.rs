//! Goes through all that a step has taken in. Each chunk is worked out while the one before it is written.

use std::collections::BTreeSet;

use engine::load::Fetched;
use engine::pipeline::Stage;

use super::filing::{self, AtHand, Filed};
use super::intake::Intake;
use super::revision::{self, Revision, Stages};
use super::writer::Writer;
use super::{Step, carried, listings};
use crate::database::Transaction;
use crate::fetch::Fetcher;
use crate::sorter::Sorted;
use crate::tables::entities::{EntityId, NewIds};
use crate::tables::manifests;
use crate::{Result, views};

const ENTITIES_AT_ONCE: usize = 1024;

type Assessed = (Vec<Filed>, Vec<Revision>);

struct Passes<'t> {
    transaction: &'t Transaction,
    fetcher: Fetcher,
    new_ids: NewIds,
    writer: Writer<'t>,
}

pub async fn run(
    Step { transaction, config, spill_folder, .. }: Step<'_>,
    mut intake: Intake,
    has_views: bool,
) -> Result<()> {
    intake.write_shared(transaction).await?;
    manifests::mark_whole(transaction).await?;
    let Intake { mut amendments, batches, retracted, .. } = intake;
    let (fetcher, mut writer) = (Fetcher::new(config), Writer::new(transaction, &spill_folder, batches, has_views));

    listings::mark_retracted(transaction, retracted.iter().copied()).await?;
    listings::apply(transaction, fetcher.retractions(transaction).await?, &mut amendments, &mut writer.dirty).await?;
    carried::for_each_subject(transaction, retracted, |id, subject| writer.invalidate(id, &subject)).await?;

    let mut passes = Passes { transaction, fetcher, new_ids: NewIds::load(transaction).await?, writer };
    passes.file(amendments.of_others.take().await?, Stages::OfVms, &mut BTreeSet::new()).await?;
    passes.writer.end_stage(&mut passes.new_ids).await?;
    passes.run_stages(amendments.of_vms.take().await?).await?;
    views::refresh(transaction, &passes.fetcher, passes.writer.finish().await?.into_iter()).await
}

impl Passes<'_> {
    async fn run_stages(&mut self, vms: Sorted) -> Result<()> {
        // Unless claims have changed too, the stages between a VM's own two seldom change what it reads.
        let has_claims = self.writer.dirty.has_any_at(Stage::IdentifyClusters);
        let mut stages = if has_claims { Stages::One(Stage::IndexVms) } else { Stages::OfVms };
        let mut waiting = self.writer.dirty.begin(Stage::IndexVms);
        self.file(vms, stages, &mut waiting).await?;
        loop {
            self.revise(stages, waiting).await?;
            self.writer.end_stage(&mut self.new_ids).await?;
            let Some(stage) = self.writer.dirty.next_stage() else { return Ok(()) };
            (stages, waiting) = (Stages::One(stage), self.writer.dirty.begin(stage));
        }
    }

    /// Each VM among the subjects goes through the stages too, and so need no longer be `waiting` for that.
    async fn file(&mut self, mut sorted: Sorted, stages: Stages, waiting: &mut BTreeSet<EntityId>) -> Result<()> {
        let Self { transaction, fetcher, new_ids, writer } = self;
        // Three chunks are under way at once: one is filed, one assessed, and one written.
        let (mut filed, mut assessed) = (filing::file(transaction, fetcher, new_ids, &mut sorted).await?, None);
        while filed.is_some() || assessed.is_some() {
            let writing = async {
                let Some((filed, revisions)): Option<Assessed> = assessed else { return Ok(()) };
                for revision in &revisions {
                    waiting.remove(&revision.id);
                }
                writer.write_filed(fetcher, filed).await?;
                writer.write_revisions(revisions).await
            };
            let filing = filing::file(transaction, fetcher, new_ids, &mut sorted);
            (assessed, filed, ()) = tokio::try_join!(assess(transaction, fetcher, stages, filed), filing, writing)?;
        }
        Ok(())
    }

    async fn revise(&mut self, stages: Stages, waiting: BTreeSet<EntityId>) -> Result<()> {
        let Self { transaction, fetcher, writer, .. } = self;
        let (mut waiting, mut revisions) = (waiting.into_iter(), Vec::new());
        while waiting.len() > 0 {
            let ids = waiting.by_ref().take(ENTITIES_AT_ONCE).collect();
            let revising = async {
                let targets = revision::load(transaction, ids).await?;
                revision::revise(transaction, fetcher, stages, targets, Fetched::default()).await
            };
            (revisions, ()) = tokio::try_join!(revising, writer.write_revisions(revisions))?;
        }
        writer.write_revisions(revisions).await
    }
}

async fn assess(
    transaction: &Transaction,
    fetcher: &Fetcher,
    stages: Stages,
    chunk: Option<(Vec<Filed>, AtHand)>,
) -> Result<Option<Assessed>> {
    let Some((filed, vms)) = chunk else { return Ok(None) };
    let events = vms.iter().filter_map(|(target, events)| Some((target.entity.subject()?, events.clone()))).collect();
    let targets = vms.into_iter().map(|(target, _)| target).collect();
    let revisions =
        revision::revise(transaction, fetcher, stages, targets, Fetched { events, ..Fetched::default() }).await?;
    Ok(Some((filed, revisions)))
}
