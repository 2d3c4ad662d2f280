//! Runs one poller: calls it, keeps its checkpoint, and records how each poll ended.

use std::collections::HashSet;
use std::convert::Infallible;
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};
use model::{Subject, event};
use proto::{Change, Event, Polled};
use tokio::time::sleep;

use super::failure::Failure;
use super::poll_context::{Mode, PollContext, Poller, Side};
use crate::batch_writer::BatchWriter;
use crate::clock::now;
use crate::destination::{Destination, Until};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
/// A failing poller waits at most this many times its usual interval.
const MOST_INTERVALS: u32 = 5;
/// One that has nothing to read waits so many.
const IDLE_INTERVALS: u32 = 10;
/// Resources take an hour to become leftovers, and their calls count against the same allowance as the VMs'.
const RESOURCE_INTERVALS: u32 = 5;

/// One of a source's pollers.
pub struct PollerSpec {
    pub name: String,
    pub side: Side,
    pub poller: Box<dyn Poller>,
}

impl PollerSpec {
    pub fn new(name: impl Into<String>, side: Side, poller: impl Poller + 'static) -> Self {
        Self { name: name.into(), side, poller: Box::new(poller) }
    }
}

pub struct Job {
    pub name: String,
    pub side: Side,
    /// How far back it reads at the least, whatever it has read before.
    pub history: Option<Duration>,
    poller: Box<dyn Poller>,
    every: Duration,
    timeout: Duration,
    /// `None` until it has been loaded.
    checkpoint: Option<String>,
    taken: HashSet<String>,
}

pub struct PollReport {
    pub records: u64,
    pub remark: Option<String>,
    pub warning: Option<String>,
    pub problem: Option<String>,
    pub is_idle: bool,
    pub is_skipped: bool,
    /// `None` unless the poll was stopped.
    failure: Option<Failure>,
}

impl Job {
    pub(super) fn new(
        source: &str,
        PollerSpec { name, side, poller }: PollerSpec,
        every: Duration,
        timeout: Duration,
    ) -> Self {
        Self {
            name: format!("{source}/{name}"),
            side,
            history: None,
            poller,
            every,
            timeout,
            checkpoint: None,
            taken: HashSet::new(),
        }
    }

    pub async fn poll(&mut self, ledger: &Destination, mode: Mode) -> PollReport {
        let until = if mode == Mode::Trial { Until::Read } else { Until::Logged };
        let mut context = PollContext {
            name: self.name.clone(),
            history: self.history,
            is_idle: false,
            is_skipped: false,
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
            batch: BatchWriter::live(ledger, until),
            repeats: std::mem::take(&mut self.taken),
            taken: HashSet::new(),
        };
        let failure = self.run(&mut context).await.err();
        let problem = failure.as_ref().map(Failure::to_string).or(context.problem).or(context.refusal);
        self.taken = context.taken;
        PollReport {
            records: context.records,
            remark: context.remark,
            warning: context.warning,
            problem,
            is_idle: context.is_idle,
            is_skipped: context.is_skipped,
            failure,
        }
    }

    async fn run(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        context.checkpoint = match self.checkpoint.clone() {
            None if context.mode != Mode::Trial => self.stored_checkpoint(&context.ledger).await?,
            known => known.unwrap_or_default(),
        };
        let polled = self.poller.poll(context).await;
        self.checkpoint = Some(context.checkpoint.clone());
        if context.is_skipped {
            return polled;
        }

        let problem = polled.as_ref().err().map(Failure::to_string).or(context.problem.clone()).unwrap_or_default();
        let mut ending = Event {
            subject: Subject::Poller(self.name.clone()).into(),
            occurred_at: Some(now().into()),
            change: Some(Change::Polled(Polled { problem, checkpoint: context.checkpoint.clone() })),
            ..Event::default()
        };
        event::fill_in(&mut ending, "poller");
        let recorded = context.batch.write(vec![ending]).await;
        polled.and(recorded.map_err(Failure::from))
    }

    async fn stored_checkpoint(&self, ledger: &Destination) -> store::Result<String> {
        ledger.store.freshen().await?;
        let last = ledger.store.snapshot().await?.last_polls(Some(&self.name)).await?.pop();
        Ok(last.map(|poll| poll.checkpoint).unwrap_or_default())
    }

    pub(super) async fn keep_polling(mut self, ledger: Destination) -> Infallible {
        let longest = self.every * MOST_INTERVALS;
        let backoff = ExponentialBuilder::new().with_min_delay(FIRST_PAUSE).with_max_delay(longest);
        let backoff = backoff.without_max_times().with_jitter();
        let (mut pauses, mut last_problem, mut last_warning) = (backoff.build(), None, None);
        loop {
            let start = Instant::now();
            let PollReport { problem, failure, warning, is_idle, .. } = self.poll(&ledger, Mode::Follow).await;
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
                    let intervals = match self.side {
                        _ if is_idle => IDLE_INTERVALS,
                        Side::Resources => RESOURCE_INTERVALS,
                        _ => 1,
                    };
                    let every = (self.every * intervals).min(ledger.stale_after / 3).max(self.every);
                    every.saturating_sub(start.elapsed()).mul_f64(1.0 - fastrand::f64() / 10.0)
                }
            })
            .await;
        }
    }
}
