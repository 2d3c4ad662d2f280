//! A service's projector: it stands by until the lease is free, and then folds whatever arrives.

use std::convert::Infallible;
use std::sync::atomic::Ordering;
use std::time::Duration;

use log::Status;

use crate::database::LeaderLease;
use crate::steps::is_deferred_due;
use crate::{Error, Result, Store};

const STAND_BY: Duration = Duration::from_secs(1);
const LOOK_EVERY: Duration = Duration::from_millis(20);
/// Commands fold for themselves in an embedded ledger, so its service need not be as quick.
const LOOK_AT_FILE_EVERY: Duration = Duration::from_millis(200);
const REVIEW_EVERY: Duration = Duration::from_secs(30);

impl Store {
    /// After any error it gives up the lease, since another process may be better placed, and then tries again.
    pub async fn follow(&self) -> Infallible {
        let mut last_error = None;
        loop {
            let attempt =
                || async { if self.database.is_shared() { self.lead().await } else { self.fold_file().await } };
            let outcome = self.recovering(attempt, Error::is_damage_in).await;
            let has_served = self.is_projector.swap(false, Ordering::Relaxed);
            let error = outcome.err().map(|error| error.to_string());
            if let Some(error) = error.as_ref().filter(|_| has_served || error != last_error) {
                tracing::error!(error, "cannot fold the log");
            }
            let is_calm = error.is_none() && !self.database.is_shared();
            last_error = error;
            tokio::time::sleep(if is_calm { LOOK_AT_FILE_EVERY } else { STAND_BY }).await;
        }
    }

    /// Whether this process is the one that folds.
    pub fn is_projector(&self) -> bool {
        self.is_projector.load(Ordering::Relaxed) || (self.duty == crate::Duty::Projector && !self.database.is_shared())
    }

    /// It holds the lock only while it folds, so a command never depends on it.
    async fn fold_file(&self) -> Result<()> {
        self.try_fold(&self.log.head().await?).await
    }

    async fn lead(&self) -> Result<()> {
        let Some(lease) = self.database.claim().await? else { return Ok(()) };
        let serving = async {
            self.confirm_log().await?;
            // Tables of another policy can be kept up meanwhile. Those of other rules cannot.
            if self.configs.of(&self.progress().await?).is_err() {
                self.refold_if_due(&lease).await?;
            }
            self.get_past_halt(&lease).await?;
            tokio::try_join!(self.keep_folding(&lease), self.keep_reviewing(&lease)).map(drop)
        };
        tokio::select! {
            outcome = serving => self.noting_a_halt(&lease, outcome).await,
            () = lease.lost() => Err(Error::Fenced),
        }
    }

    /// A store that had stopped stays marked so until it has come past the cause.
    async fn get_past_halt(&self, lease: &LeaderLease) -> Result<()> {
        if self.progress().await?.halted.is_some() {
            self.fold(lease, &mut self.reader().await?, &self.log.head().await?).await?;
            self.set_halted(lease, None).await?;
        }
        Ok(())
    }

    async fn keep_folding(&self, lease: &LeaderLease) -> Result<Infallible> {
        let mut reader = self.reader().await?;
        loop {
            let head = match self.log.status().await? {
                Status { head, problem: None, .. } if head.covers(&reader.checkpoint().next) => head,
                // The status may only be a moment old, or the store may have been rebuilt from another log.
                _ => {
                    self.confirm_log().await?;
                    reader = self.reader().await?;
                    self.log.head().await?
                }
            };
            if !reader.checkpoint().next.covers(&head) {
                self.fold(lease, &mut reader, &head).await?;
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    /// A log can be made anew, and grow past the store, between two looks at its head.
    async fn keep_reviewing(&self, lease: &LeaderLease) -> Result<Infallible> {
        loop {
            self.refold_if_due(lease).await?;
            let progress = self.progress().await?;
            if is_deferred_due(&progress) {
                self.fold(lease, &mut self.reader().await?, &progress.checkpoint.next).await?;
            }
            if !self.is_projector.swap(true, Ordering::Relaxed) {
                tracing::info!("this process is now the projector");
            }
            tokio::time::sleep(REVIEW_EVERY).await;
            self.confirm_log().await?;
        }
    }
}
