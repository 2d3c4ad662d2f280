//! Work that would hold up the tasks which wait for the database or a network.

use rayon::prelude::*;

use crate::Result;

/// Fewer items than this are not worth the trip to another thread.
const ITEMS_FOR_A_THREAD: usize = 64;

pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(std::io::Error::from)?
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
