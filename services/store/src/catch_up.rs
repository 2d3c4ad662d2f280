//! Brings the store up to a point in the log: by folding, or by waiting for whoever does.

use std::time::{Duration, Instant};

use log::{Frontier, Status};

use crate::progress::Progress;
use crate::{Duty, Error, Result, Store};

const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);
/// How long a service waits for a projector that does not move.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long a query waits for another that is folding, before it answers with what there is.
const PATIENCE_TO_ANSWER: Duration = Duration::from_secs(2);

impl Store {
    /// Returns once queries see all that the log had when it was called.
    pub async fn catch_up(&self) -> Result<()> {
        self.catch_up_to(&self.log.head().await?).await
    }

    pub async fn catch_up_to(&self, target: &Frontier) -> Result<()> {
        self.recovering(|| self.fold_or_wait(target), Error::is_damage_in).await
    }

    async fn fold_or_wait(&self, target: &Frontier) -> Result<()> {
        let start = Instant::now();
        let (mut reached, mut moved_at) = (Frontier::default(), start);
        loop {
            if self.folds_on_demand() {
                self.try_fold(target).await?;
            }
            match self.progress().await? {
                Progress { halted: Some(cause), .. } => return Err(Error::Halted(cause)),
                Progress { checkpoint, .. } if checkpoint.next.covers(target) => return Ok(()),
                Progress { checkpoint, .. } if checkpoint.next != reached => {
                    (reached, moved_at) = (checkpoint.next, Instant::now())
                }
                _ if !self.folds_on_demand() && moved_at.elapsed() > PATIENCE => return Err(Error::Stalled),
                _ => {}
            }
            pause(start).await;
        }
    }

    /// What comes before a query. Trouble with the log does not keep it from being answered, and shows in its coverage.
    pub async fn freshen(&self) -> Result<()> {
        if !self.folds_on_demand() {
            return Ok(());
        }
        let Status { head, problem: None, .. } = self.log.status().await? else { return Ok(()) };
        match self.recovering(|| self.fold_or_wait_a_little(&head), Error::is_damage_in).await {
            Err(Error::Log(log::Error::Halt(_) | log::Error::Unavailable(_))) => Ok(()),
            outcome => outcome,
        }
    }

    async fn fold_or_wait_a_little(&self, head: &Frontier) -> Result<()> {
        let start = Instant::now();
        loop {
            self.try_fold(head).await?;
            let Progress { checkpoint, halted, .. } = self.progress().await?;
            if halted.is_some() || checkpoint.next.covers(head) || start.elapsed() > PATIENCE_TO_ANSWER {
                return Ok(());
            }
            pause(start).await;
        }
    }

    /// A service that shares its store leaves folding to its projector, so that no request is held up by it.
    fn folds_on_demand(&self) -> bool {
        self.duty.is_command() || (self.duty == Duty::Projector && !self.database.is_shared())
    }
}

/// Looks grow rarer as a wait grows longer, or the crowd behind a slow projector would slow it further.
async fn pause(waiting_since: Instant) {
    tokio::time::sleep((waiting_since.elapsed() / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
}
