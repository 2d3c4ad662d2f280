//! Work that would hold up the tasks which wait for the database or a network.

use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use rayon::prelude::*;
use tokio::sync::mpsc;

use crate::Result;

/// Fewer items than this are not worth the trip to another thread.
const ITEMS_FOR_A_THREAD: usize = 64;

pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(std::io::Error::from)?
}

/// Gives the tasks' results as they come, for as long as the first of the two is polled. It keeps a little ahead of whoever takes
/// them, so that one task has the cores while another waits for the database.
pub fn work_ahead<'a, T: Send + 'a>(
    tasks: Vec<BoxFuture<'a, Result<T>>>,
) -> (BoxFuture<'a, Result<()>>, mpsc::Receiver<T>) {
    let (sender, receiver) = mpsc::channel(1);
    // A task that holds the transaction must go on being polled while another waits to be taken.
    let run = move |task: BoxFuture<'a, Result<T>>| {
        let sender = sender.clone();
        async move {
            sender.send(task.await?).await.ok();
            Ok(())
        }
        .boxed()
    };
    let working = stream::iter(Vec::from_iter(tasks.into_iter().map(run))).buffer_unordered(2).try_collect();
    (working.boxed(), receiver)
}

/// Works on some of the items at a time, on every core. The results are in the order of the items.
pub async fn in_parallel<I: Send + 'static, T: Send + 'static>(
    items: Vec<I>,
    work: impl Fn(Vec<I>) -> Result<T> + Send + Sync + 'static,
) -> Result<Vec<T>> {
    if items.len() < ITEMS_FOR_A_THREAD {
        return Ok(vec![work(items)?]);
    }
    blocking(move || items.into_par_iter().chunks(ITEMS_FOR_A_THREAD).map(work).collect()).await
}

pub async fn map_in_parallel<I: Send + 'static, T: Send + 'static>(
    items: Vec<I>,
    work: impl Fn(I) -> Result<T> + Send + Sync + 'static,
) -> Result<Vec<T>> {
    let results = in_parallel(items, move |some| some.into_iter().map(&work).collect::<Result<Vec<T>>>()).await?;
    Ok(results.into_iter().flatten().collect())
}
