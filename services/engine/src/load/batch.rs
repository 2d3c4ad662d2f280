use std::sync::Arc;
use std::task::{Context, Waker};

use futures::FutureExt;
use futures::future::{BoxFuture, MaybeDone, maybe_done};
use model::{EventSet, Subject};
use rayon::prelude::*;

use super::loader::Loader;
use super::shared::{Fetched, LinkConfig, Requests, Shared};

/// Fewer tasks than twice this are run on the calling thread.
const WORTH_A_THREAD: usize = 32;

#[derive(Debug)]
pub struct Undecodable(pub postcard::Error);

/// Tasks that load together: `while let Some(requests) = batch.run() { batch.supply(fetch(requests)) }`.
pub struct Batch<T> {
    shared: Arc<Shared>,
    tasks: Vec<MaybeDone<BoxFuture<'static, T>>>,
}

impl<T: Send> Batch<T> {
    /// `at_hand` is what need not be fetched.
    pub fn new(config: Arc<LinkConfig>, at_hand: Fetched) -> Self {
        Self { shared: Shared::new(config, at_hand).into(), tasks: Vec::new() }
    }

    pub fn add<F: Future<Output = T> + Send + 'static>(&mut self, task: impl FnOnce(Loader) -> F) {
        self.tasks.push(maybe_done(task(Loader::new(self.shared.clone(), None)).boxed()));
    }

    /// Adds a task that is given its subject's events, and runs it at once, while the processor still has those in its cache.
    pub fn start<F: Future<Output = T> + Send + 'static>(
        &mut self,
        given: (Subject, Arc<EventSet>),
        task: impl FnOnce(Loader) -> F,
    ) {
        let mut task = maybe_done(task(Loader::new(self.shared.clone(), Some(given))).boxed());
        advance(&mut task);
        self.tasks.push(task);
    }

    pub fn is_done(&self) -> bool {
        self.tasks.iter().all(|task| matches!(task, MaybeDone::Done(_)))
    }

    /// Runs each task until it is done or waits for the store, on every core. `None` once all are done.
    pub fn run(&mut self) -> Option<Requests> {
        let mut waiting: Vec<_> = self.tasks.iter_mut().filter(|task| !matches!(task, MaybeDone::Done(_))).collect();
        waiting.par_iter_mut().with_min_len(WORTH_A_THREAD).for_each(|task| advance(task));
        (!self.is_done()).then(|| self.shared.requests())
    }

    pub fn supply(&mut self, fetched: Fetched) {
        self.shared.supply(fetched);
    }

    /// What it has of clusters and scopes. The next batch is likely to want the same.
    pub fn common(&self) -> Fetched {
        self.shared.common()
    }

    /// In the order in which the tasks were added.
    pub fn results(self) -> Result<Vec<T>, Undecodable> {
        if let Some(error) = self.shared.damage.get() {
            return Err(Undecodable(error.clone()));
        }
        Ok(self
            .tasks
            .into_iter()
            .filter_map(|task| if let MaybeDone::Done(result) = task { Some(result) } else { None })
            .collect())
    }
}

/// Runs the task until it is done, or waits for the store.
fn advance<T>(task: &mut MaybeDone<BoxFuture<'static, T>>) {
    let _ = task.poll_unpin(&mut Context::from_waker(Waker::noop()));
}
