//! Goes through all that a step has taken in. Each chunk is worked out while the one before it is written.

use std::collections::BTreeSet;

use engine::load::Fetched;
use engine::pipeline::Stage;
use futures::FutureExt;
use tokio::sync::mpsc;

use super::filing::{self, AtHand};
use super::intake::Intake;
use super::revision::{self, Revision, Stages};
use super::writer::Writer;
use super::{Step, carried, listings};
use crate::database::Transaction;
use crate::fetch::Fetcher;
use crate::sorter::Sorted;
use crate::tables::entities::{EntityId, NewIds};
use crate::tables::manifests;
use crate::threads::work_ahead;
use crate::{Result, views};

const ENTITIES_AT_ONCE: usize = 512;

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
    views::refresh(transaction, &passes.fetcher, &Vec::from_iter(passes.writer.finish().await?)).await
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
        let ((filed, mut to_assess), (assessed, mut to_write)) = (mpsc::channel(1), mpsc::channel(1));
        let filing = async {
            let filed = filed;
            // The others stop early only by an error, which is then the outcome.
            while let Some(chunk) = filing::file(transaction, fetcher, new_ids, &mut sorted).await? {
                filed.send(chunk).await.ok();
            }
            Ok(())
        };
        let assessing = async {
            let assessed = assessed;
            while let Some((filed, vms)) = to_assess.recv().await {
                assessed.send((filed, assess(transaction, fetcher, stages, vms).await?)).await.ok();
            }
            Ok(())
        };
        let writing = async {
            while let Some((filed, revisions)) = to_write.recv().await {
                for revision in &revisions {
                    waiting.remove(&revision.id);
                }
                writer.write_filed(fetcher, filed).await?;
                writer.write_revisions(revisions).await?;
            }
            Ok(())
        };
        tokio::try_join!(filing, assessing, writing).map(drop)
    }

    async fn revise(&mut self, stages: Stages, waiting: BTreeSet<EntityId>) -> Result<()> {
        let Self { transaction, fetcher, writer, .. } = self;
        let (transaction, fetcher) = (*transaction, &*fetcher);
        let revise = |ids: &[EntityId]| {
            let targets = revision::load(transaction, ids.to_vec());
            async move { revision::revise(transaction, fetcher, stages, targets.await?, Fetched::default()).await }
                .boxed()
        };
        let (revising, mut revised) =
            work_ahead(Vec::from_iter(waiting).chunks(ENTITIES_AT_ONCE).map(revise).collect());
        let writing = async {
            while let Some(revisions) = revised.recv().await {
                writer.write_revisions(revisions).await?;
            }
            Ok(())
        };
        tokio::try_join!(revising, writing).map(drop)
    }
}

async fn assess(transaction: &Transaction, fetcher: &Fetcher, stages: Stages, vms: AtHand) -> Result<Vec<Revision>> {
    let events = vms.iter().filter_map(|(target, events)| Some((target.entity.subject()?, events.clone()))).collect();
    let targets = vms.into_iter().map(|(target, _)| target).collect();
    revision::revise(transaction, fetcher, stages, targets, Fetched { events, ..Fetched::default() }).await
}
