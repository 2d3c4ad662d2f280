//! Runs pollers: takes their turns, keeps their checkpoints, and records how each turn ended.

use std::collections::HashSet;
use std::convert::Infallible;
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};
use ledger::{Subject, event};
use proto::{Change, Event, Polled};
use tokio::task::{JoinError, JoinSet};
use tokio::time::sleep;

use super::{Failure, Mode, Part, Poller, Side, Source, Turn, now};
use crate::Destination;
use crate::Until;
use crate::batch::Batch;

const RENEW_EVERY: Duration = Duration::from_secs(1);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
/// A failing poller waits at most this many times its usual interval.
const MOST_INTERVALS: u32 = 5;

pub struct Job {
    pub name: String,
    pub side: Side,
    poller: Box<dyn Poller>,
    every: Duration,
    timeout: Duration,
    /// `None` until it has been loaded.
    checkpoint: Option<String>,
    taken: HashSet<String>,
}

pub struct Outcome {
    pub records: u64,
    pub remark: Option<String>,
    pub warning: Option<String>,
    pub problem: Option<String>,
    /// `None` unless the turn was stopped.
    failure: Option<Failure>,
}

impl Job {
    pub(super) fn new(source: &Source, Part { name, side, poller }: Part) -> Self {
        let (name, every, timeout) = (format!("{}/{name}", source.name), source.every, source.timeout);
        Self { name, side, poller, every, timeout, checkpoint: None, taken: HashSet::new() }
    }

    pub async fn take_turn(&mut self, ledger: &Destination, mode: Mode) -> Outcome {
        let until = if mode == Mode::Trial { Until::Read } else { Until::Logged };
        let mut turn = Turn {
            name: self.name.clone(),
            rereads: false,
            refusal: None,
            mode,
            every: self.every,
            timeout: self.timeout,
            checkpoint: String::new(),
            remark: None,
            warning: None,
            records: 0,
            problem: None,
            ledger: ledger.clone(),
            batch: Batch::live(ledger, until),
            repeats: std::mem::take(&mut self.taken),
            taken: HashSet::new(),
        };
        let failure = self.run(&mut turn).await.err();
        let problem = failure.as_ref().map(Failure::to_string).or(turn.problem).or(turn.refusal);
        self.taken = turn.taken;
        Outcome { records: turn.records, remark: turn.remark, warning: turn.warning, problem, failure }
    }

    async fn run(&mut self, turn: &mut Turn) -> Result<(), Failure> {
        turn.checkpoint = match self.checkpoint.clone() {
            None if turn.mode != Mode::Trial => self.stored_checkpoint(&turn.ledger).await?,
            known => known.unwrap_or_default(),
        };
        let polled = self.poller.poll(turn).await;
        self.checkpoint = Some(turn.checkpoint.clone());

        let problem = polled.as_ref().err().map(Failure::to_string).or(turn.problem.clone()).unwrap_or_default();
        let mut ending = Event {
            subject: Subject::poller(&self.name).into(),
            occurred_at: Some(now().into()),
            change: Some(Change::Polled(Polled { problem, checkpoint: turn.checkpoint.clone() })),
            ..Event::default()
        };
        event::fill_in(&mut ending, "poller");
        let recorded = turn.batch.write(vec![ending]).await;
        polled.and(recorded.map_err(Failure::from))
    }

    async fn stored_checkpoint(&self, ledger: &Destination) -> store::Result<String> {
        ledger.store.freshen().await?;
        let last = ledger.store.snapshot().await?.last_turns(Some(&self.name)).await?.pop();
        Ok(last.map(|turn| turn.checkpoint).unwrap_or_default())
    }

    async fn keep_polling(mut self, ledger: Destination) -> Infallible {
        let longest = self.every * MOST_INTERVALS;
        let backoff = ExponentialBuilder::new().with_min_delay(FIRST_PAUSE).with_max_delay(longest);
        let backoff = backoff.without_max_times().with_jitter();
        let (mut pauses, mut last_problem, mut last_warning) = (backoff.build(), None, None);
        loop {
            let start = Instant::now();
            let Outcome { problem, failure, warning, .. } = self.take_turn(&ledger, Mode::Follow).await;
            if warning.is_some() && warning != last_warning {
                tracing::warn!(poller = self.name, warning, "a poller leaves something unread");
                last_warning = warning;
            }
            match &problem {
                _ if problem == last_problem => {}
                Some(problem) => tracing::warn!(poller = self.name, problem, "a poller has failed"),
                None => tracing::info!(poller = self.name, "a poller works again"),
            }
            last_problem = problem;
            sleep(match failure {
                // A wrong password that is tried in quick succession can lock its account.
                Some(Failure { pause, .. }) => {
                    pauses.next().unwrap_or(longest).max(pause.unwrap_or(self.every)).min(longest)
                }
                None => {
                    pauses = backoff.build();
                    self.every.saturating_sub(start.elapsed()).mul_f64(1.0 - fastrand::f64() / 10.0)
                }
            })
            .await;
        }
    }
}

/// Polls the source for as long as no other process does. Returns only if a poller has crashed.
pub async fn follow(source: Source, ledger: Destination) -> JoinError {
    let mut running = JoinSet::new();
    loop {
        match ledger.store.lease(&source.name).await {
            Ok(true) if running.is_empty() => {
                tracing::info!(source = source.name, "this process now polls a source");
                running.extend(source.jobs().into_iter().map(|job| job.keep_polling(ledger.clone())));
            }
            Ok(false) => running.shutdown().await,
            // While the store is down nobody can take over, so whoever was polling goes on.
            Ok(true) | Err(_) => {}
        }
        tokio::select! {
            () = sleep(RENEW_EVERY) => {}
            // Ending the process gives up the lease, so that the source does not go unread in silence.
            Some(Err(crash)) = running.join_next() => return crash,
        }
    }
}
