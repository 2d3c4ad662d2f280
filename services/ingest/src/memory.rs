//! Bounds the memory that senders can take, however many come at once.

use std::sync::Arc;
use std::sync::LazyLock;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use crate::error::Error;

/// For the bodies of requests, and for their events until the log has those.
static BYTES: LazyLock<Arc<Semaphore>> = LazyLock::new(|| Semaphore::new(192 << 20).into());
/// A body takes many times its size while it is parsed.
static PARSERS: Semaphore = Semaphore::const_new(2);

/// Memory that is given back when this is dropped.
#[derive(Default)]
pub struct Reservation(Option<OwnedSemaphorePermit>);

impl Reservation {
    /// It never waits, since those who wait would hold what others are waiting for.
    pub fn grow(&mut self, bytes: usize) -> Result<(), Error> {
        let more = u32::try_from(bytes).ok().and_then(|bytes| BYTES.clone().try_acquire_many_owned(bytes).ok());
        match (&mut self.0, more.ok_or(Error::Busy)?) {
            (Some(held), more) => held.merge(more),
            (none, more) => *none = Some(more),
        }
        Ok(())
    }
}

pub(crate) async fn parser_permit() -> Result<SemaphorePermit<'static>, Error> {
    PARSERS.acquire().await.map_err(|_| Error::Busy)
}
