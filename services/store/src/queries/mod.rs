//! What can be asked of the store. Lists come from its tables, and details from the ledger, on demand.

mod blind_spots;
mod findings;
mod history;
mod inventory;
mod sources;

use std::sync::Arc;

use ledger::{Inquiry, Known, Time, World};
use log::{Frontier, Log, Status};

use crate::database::Transaction;
use crate::progress::Progress;
use crate::sql::Sql;
use crate::{Error, Lens, Result, loader};
pub use blind_spots::{Deferred, Refusal};
pub use findings::FindingFilter;
pub use history::{Census, Episode, Headcount};
pub use inventory::{Tally, VmFilter};
pub use sources::{Batch, LastRead, LastTurn};

/// Bounds how much of the ledger is in memory.
const QUESTIONS_AT_ONCE: usize = 2048;

pub struct Snapshot {
    transaction: Transaction,
    lens: Arc<Lens>,
    log: Log,
    progress: Progress,
}

/// How a snapshot stands to the log.
pub struct Lag {
    /// How many events of the log it does not reflect.
    pub events: u64,
    /// Whether a working projector would have folded some of those by now.
    pub is_overdue: bool,
    /// Why the projector has stopped.
    pub halted: Option<String>,
    /// Why the log may have more than that.
    pub log_problem: Option<String>,
}

/// The time that a query is about, and what it is narrowed to.
#[derive(Clone)]
pub struct Filter {
    pub at: Time,
    /// By which an acknowledgement has expired or not. It is `at`, if the query names a time.
    pub now: Time,
    pub provider: Option<String>,
    pub account: Option<String>,
    /// Any of these, unless there are none.
    pub clusters: Vec<String>,
    pub team: Option<String>,
}

impl Filter {
    /// About the same time, and narrowed to nothing.
    pub fn widened(&self) -> Self {
        Self { provider: None, account: None, clusters: Vec::new(), team: None, ..*self }
    }

    /// The spans that had begun by the time.
    fn begun(&self, select: Sql) -> Sql {
        self.narrow(select.with(" WHERE since <= ", self.at))
    }

    fn narrow(&self, sql: Sql) -> Sql {
        let sql = sql.with_some(" AND provider = ", self.provider.clone());
        let sql = sql.with_some(" AND account = ", self.account.clone()).with_some(" AND team = ", self.team.clone());
        if self.clusters.is_empty() { sql } else { sql.with_list(" AND cluster IN ", self.clusters.clone()) }
    }

    /// The spans that hold at the time.
    fn current(&self, select: Sql) -> Sql {
        self.begun(select).with(" AND until > ", self.at)
    }
}

impl Snapshot {
    pub(crate) fn new(transaction: Transaction, lens: Arc<Lens>, log: Log, progress: Progress) -> Self {
        Self { transaction, lens, log, progress }
    }

    /// Whether nothing has been folded.
    pub async fn is_empty(&mut self) -> Result<bool> {
        Ok(Sql::new("SELECT 1 FROM batches LIMIT 1").rows(&mut self.transaction).await?.is_empty())
    }

    /// How much of the log it reflects.
    pub fn frontier(&self) -> &Frontier {
        &self.progress.bookmark.next
    }

    pub async fn lag(&mut self) -> Result<Lag> {
        let (Status { head, overdue, problem }, folded) = (self.log.status().await?, &self.progress.bookmark.next);
        let events = self.log.count(folded, &head).await?;
        let is_overdue = events > 0 && !folded.covers(&overdue);
        Ok(Lag { events, is_overdue, halted: self.progress.halted.clone(), log_problem: problem })
    }

    pub async fn ask<T: Send>(&mut self, ask: impl Fn(&Inquiry) -> Known<T> + Sync) -> Result<T> {
        self.ask_each(&[()], |inquiry, ()| ask(inquiry))
            .await?
            .pop()
            .ok_or_else(|| Error::damaged("a question has no answer"))
    }

    pub async fn ask_each<Q: Sync, T: Send>(
        &mut self,
        questions: &[Q],
        ask: impl Fn(&Inquiry, &Q) -> Known<T> + Sync,
    ) -> Result<Vec<T>> {
        let (ask, mut answers) = (|inquiry: Inquiry, question: &Q| ask(&inquiry, question), Vec::new());
        for questions in questions.chunks(QUESTIONS_AT_ONCE) {
            let mut world = World::default();
            answers
                .extend(loader::answer(&mut self.transaction, &self.lens, &mut world, |_| None, questions, ask).await?);
        }
        Ok(answers)
    }
}
