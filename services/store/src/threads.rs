//! Work that would hold up the tasks which wait for the database or a network.

use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, TryFutureExt, TryStreamExt};
use rayon::prelude::*;
use tokio::sync::{mpsc, oneshot};

use crate::Result;

/// Fewer items than this are not worth the trip to another thread.
const ITEMS_FOR_A_THREAD: usize = 64;

pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(std::io::Error::from)?
}

pub type Task<'a, T> = BoxFuture<'a, Result<T>>;

/// In the order of their tasks.
pub struct Results<T>(mpsc::Receiver<oneshot::Receiver<T>>);

impl<T> Results<T> {
    /// `None` at the end, and once a task has failed.
    pub async fn next(&mut self) -> Option<T> {
        self.0.recv().await?.await.ok()
    }
}

/// The first of the two runs the tasks, and keeps `ahead` of whoever takes their results by so many. So some have the cores
/// while another waits for the database.
pub fn work_ahead<'a, T: Send + 'a>(
    tasks: BoxStream<'a, Result<Task<'a, T>>>,
    ahead: usize,
) -> (Task<'a, ()>, Results<T>) {
    let (queue, results) = mpsc::channel(ahead);
    // A task that holds the transaction must go on being polled while the queue is full, so `buffered` would not do.
    let admitted = tasks.and_then(move |task| {
        let (queue, (sender, result)) = (queue.clone(), oneshot::channel());
        async move {
            queue.send(result).await.ok();
            Ok((task, sender))
        }
    });
    let working =
        admitted.try_for_each_concurrent(None, |(task, sender)| task.map_ok(|result| drop(sender.send(result))));
    (working.boxed(), Results(results))
}

/// On every core. The results are in the order of the items.
pub async fn map_in_parallel<I: Send + 'static, T: Send + 'static>(
    items: Vec<I>,
    work: impl Fn(I) -> Result<T> + Send + Sync + 'static,
) -> Result<Vec<T>> {
    if items.len() < ITEMS_FOR_A_THREAD {
        return items.into_iter().map(work).collect();
    }
    blocking(move || items.into_par_iter().with_min_len(ITEMS_FOR_A_THREAD).map(work).collect()).await
}
