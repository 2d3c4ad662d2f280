//! Goes through all that a step has taken in. Each chunk is worked out while the one before it is written.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::thread::available_parallelism;

use engine::pipeline::Stage;
use futures::{FutureExt, StreamExt, stream};

use super::filing::Filing;
use super::intake::Intake;
use super::revision::{Reviser, Stages};
use super::writer::Writer;
use super::{Step, carried, listings};
use crate::Result;
use crate::database::Transaction;
use crate::fetch::Fetcher;
use crate::sorter::Sorted;
use crate::tables::entities::{EntityId, NewIds};
use crate::tables::manifests;
use crate::threads::work_ahead;

const ENTITIES_AT_ONCE: usize = 512;
/// More would only wait for the one writer.
const MOST_CORES: usize = 4;

struct Passes<'t> {
    transaction: &'t Transaction,
    fetcher: Fetcher,
    new_ids: NewIds,
    writer: Writer<'t>,
    has_views: bool,
}

pub async fn run(
    Step { transaction, config, spill_folder, .. }: Step<'_>,
    mut intake: Intake,
    has_views: bool,
) -> Result<()> {
    intake.write_shared(transaction).await?;
    manifests::mark_whole(transaction).await?;
    let Intake { mut amendments, batches, retracted, .. } = intake;
    let (fetcher, mut writer) = (Fetcher::new(config), Writer::new(transaction, &spill_folder, batches));

    listings::mark_retracted(transaction, retracted.iter().copied()).await?;
    listings::apply(transaction, fetcher.retractions(transaction).await?, &mut amendments, &mut writer.dirty).await?;
    carried::for_each_subject(transaction, retracted, |id, subject| writer.invalidate(id, &subject)).await?;

    let mut passes = Passes { transaction, fetcher, new_ids: NewIds::load(transaction).await?, writer, has_views };
    passes.file(amendments.of_others.take().await?, Stages::OfVms, &mut BTreeSet::new()).await?;
    passes.writer.end_stage(&mut passes.new_ids).await?;
    passes.run_stages(amendments.of_vms.take().await?).await?;
    let stale = passes.writer.finish().await?;
    if has_views { stale.refresh(transaction, &passes.fetcher).await } else { Ok(()) }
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
    async fn file(&mut self, sorted: Sorted, stages: Stages, waiting: &mut BTreeSet<EntityId>) -> Result<()> {
        let reviser = self.reviser(stages);
        let Self { transaction, fetcher, new_ids, writer, .. } = self;
        let filing = &Filing { transaction, fetcher, reviser, common: Mutex::default() };
        let tasks = stream::try_unfold((sorted, new_ids), move |(mut sorted, new_ids)| async move {
            let chunk = filing.next_chunk(&mut sorted, new_ids).await?;
            Ok(chunk.map(|chunk| (filing.file(chunk).boxed(), (sorted, new_ids))))
        });
        let cores = available_parallelism().map_or(1, usize::from).min(MOST_CORES);
        let (working, mut done) = work_ahead(tasks.boxed(), cores + 1);
        let writing = async {
            while let Some((filed, revisions)) = done.next().await {
                for revision in &revisions {
                    waiting.remove(&revision.id);
                }
                writer.write_filed(fetcher, filed).await?;
                writer.write_revisions(revisions).await?;
            }
            Ok(())
        };
        tokio::try_join!(working, writing).map(drop)
    }

    async fn revise(&mut self, stages: Stages, waiting: BTreeSet<EntityId>) -> Result<()> {
        let reviser = self.reviser(stages);
        let Self { transaction, fetcher, writer, .. } = self;
        let revise = |ids: &[EntityId]| Ok(reviser.clone().revise_all(transaction, fetcher, ids.to_vec()).boxed());
        let tasks: Vec<_> = Vec::from_iter(waiting).chunks(ENTITIES_AT_ONCE).map(revise).collect();
        let (working, mut done) = work_ahead(stream::iter(tasks).boxed(), 1);
        let writing = async {
            while let Some(revisions) = done.next().await {
                writer.write_revisions(revisions).await?;
            }
            Ok(())
        };
        tokio::try_join!(working, writing).map(drop)
    }

    fn reviser(&self, stages: Stages) -> Reviser {
        let views = self.has_views.then_some(self.transaction.dialect);
        Reviser { config: self.fetcher.config.clone(), stages, views }
    }
}
