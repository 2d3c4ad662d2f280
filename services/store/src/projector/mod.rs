//! One step of the projection, of any size: from one webhook's event to the whole log.
//!
//! The events are sorted by subject, and the listings are turned into deltas on their members. Then each subject that has
//! changed is filed once, and the pipeline runs for whatever that has touched. What is written to a table whose keys are
//! in no such order is sorted too. So memory is bounded, and a step's cost is in proportion to its size.

mod amendments;
mod batches;
mod bookkeeping;
mod carried;
mod deferred;
mod dirty;
mod filing;
mod index;
mod intake;
mod listings;
mod passes;
mod revision;
mod row_counts;
mod writer;

use std::sync::Arc;

use engine::ProjectionConfig;
use futures::FutureExt;
use futures::future::BoxFuture;
use log::{Frontier, Reader};
use model::Time;

use crate::database::Transaction;
use crate::progress::Progress;
use crate::sorter::SpillFolder;
use crate::threads::blocking;
use crate::{Error, Result};
use intake::Intake;

const EVENTS_IN_A_READ: usize = 16_000;

pub struct Step<'a> {
    pub transaction: &'a Transaction,
    pub config: Arc<ProjectionConfig>,
    pub spill_folder: SpillFolder,
    /// Events that are dated later wait for their time.
    pub now: Time,
}

pub struct Folded {
    pub events: u64,
    /// Why it could not read as far as it should. What it had read by then is folded.
    pub interruption: Option<Error>,
}

impl<'a> Step<'a> {
    /// Folds up to the target, or about `most_events`. The progress is changed, and not saved.
    pub fn fold(
        self,
        progress: &'a mut Progress,
        reader: &'a mut Reader,
        target: &'a Frontier,
        most_events: usize,
    ) -> BoxFuture<'a, Result<Folded>> {
        async move {
            let (intake, interruption) = self.take_in(progress, reader, target, most_events).await?;
            let events = intake.events;
            progress.last_recorded_at = progress.last_recorded_at.max(intake.last_recorded_at);
            passes::run(self, intake, progress.has_views).await?;
            Ok(Folded { events, interruption })
        }
        .boxed()
    }

    /// Each read is sorted while the next is under way.
    async fn take_in(
        &self,
        progress: &mut Progress,
        reader: &mut Reader,
        target: &Frontier,
        most_events: usize,
    ) -> Result<(Intake, Option<Error>)> {
        let mut intake = Intake::new(&self.spill_folder, self.now);
        if progress.next_deferred.is_some_and(|at| at <= self.now) {
            intake.release_deferred(self.transaction).await?;
        }
        let at_once = EVENTS_IN_A_READ.min(most_events);
        let (mut next, mut asked_for) = (reader.read_encoded(target, at_once).await, at_once);
        loop {
            let batch = match next {
                Ok(Some(batch)) => batch,
                ended => {
                    return intake.write_rows(self.transaction).await.map(|()| (intake, ended.err().map(Error::from)));
                }
            };
            progress.checkpoint = batch.to.clone();
            let reading =
                async { if asked_for < most_events { reader.read_encoded(target, at_once).await } else { Ok(None) } };
            let sorted;
            (next, sorted) = tokio::join!(reading, blocking(move || intake.add(batch).map(|()| intake)));
            (intake, asked_for) = (sorted?, asked_for.saturating_add(at_once));
            intake.write_rows(self.transaction).await?;
        }
    }
}
