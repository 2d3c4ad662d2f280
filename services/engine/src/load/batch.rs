use std::sync::Arc;
use std::task::{Context, Waker};

use futures::FutureExt;
use futures::future::{BoxFuture, MaybeDone, maybe_done};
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
        self.tasks.push(maybe_done(task(Loader::new(self.shared.clone())).boxed()));
    }

    /// Runs each task until it is done or waits for the store, on every core. `None` once all are done.
    pub fn run(&mut self) -> Option<Requests> {
        let tasks = self.tasks.par_iter_mut().with_min_len(WORTH_A_THREAD);
        let polls = tasks.map(|task| task.poll_unpin(&mut Context::from_waker(Waker::noop())));
        let waiting = polls.filter(|poll| poll.is_pending()).count();
        (waiting > 0).then(|| self.shared.requests())
    }

    pub fn supply(&mut self, fetched: Fetched) {
        self.shared.supply(fetched);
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
