//! Replaces a damaged store. All of it comes from the log, so nothing is lost.

use std::sync::PoisonError;
use std::time::{Duration, Instant};

use crate::database::StoreFile;
use crate::{Result, Store};

/// Damage that comes back at once is not mended by another rebuild.
const RECOVER_EVERY: Duration = Duration::from_secs(30);

impl Store {
    /// Makes the attempt. If that finds damage, it is made once more, on a store that is folded anew.
    pub async fn recovering<T, F>(&self, attempt: impl Fn() -> F, found_damage: fn(&T) -> bool) -> T
    where
        F: Future<Output = T>,
    {
        let file = self.database.file().await;
        let outcome = attempt().await;
        if !found_damage(&outcome) {
            return outcome;
        }
        if let Err(error) = Box::pin(self.recover(file)).await {
            tracing::error!(%error, "cannot replace the damaged store");
            return outcome;
        }
        drop(outcome);
        attempt().await
    }

    pub fn has_recovered(&self) -> bool {
        self.recovered_at.lock().unwrap_or_else(PoisonError::into_inner).is_some()
    }

    async fn recover(&self, damaged: Option<StoreFile>) -> Result<()> {
        if damaged.as_ref().is_some_and(StoreFile::is_set_aside) || !self.may_recover() {
            return Ok(());
        }
        tracing::warn!("the store is damaged, so it is being folded anew from the log");
        match damaged {
            Some(file) => Ok(file.set_aside()?),
            None => self.refold_now().await.map(drop),
        }
    }

    fn may_recover(&self) -> bool {
        let mut last = self.recovered_at.lock().unwrap_or_else(PoisonError::into_inner);
        let may = last.is_none_or(|at| at.elapsed() > RECOVER_EVERY);
        if may {
            *last = Some(Instant::now());
        }
        may
    }
}
