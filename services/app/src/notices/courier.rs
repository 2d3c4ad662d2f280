//! Empties one destination's outbox, in order.

use std::collections::{BTreeMap, HashSet};
use std::convert::Infallible;
use std::time::Duration;

use explain::Finding;
use ingest::live::Failure;
use model::Time;
use notify::{BLIND, Destination, DestinationType, Message, Sender};
use proto::Notice;
use store::FindingFilter;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::error::Error;
use crate::params::View;
use crate::service::Service;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_mins(1);
/// Of a destination that asks for one.
const LONGEST_ASKED_PAUSE: Duration = Duration::from_hours(1);
const GIVEN_UP_AFTER: Duration = Duration::from_hours(8 * 24);
/// How often an Alertmanager is given all that is open.
const REFRESH_EVERY: Duration = Duration::from_mins(1);
/// A scan leaves the rest for the next.
const ATTEMPTS_IN_A_SCAN: u32 = 3;

pub struct Courier<'a> {
    service: &'a Service,
    destination: &'a Destination,
    /// One that has been sent, and that the log has yet to take as that.
    unrecorded: Option<Notice>,
    /// Why each that was given up was.
    given_up: Vec<String>,
}

impl<'a> Courier<'a> {
    pub fn new(service: &'a Service, destination: &'a Destination) -> Self {
        Self { service, destination, unrecorded: None, given_up: Vec::new() }
    }

    /// Returns what went wrong.
    pub async fn deliver_patiently(mut self) -> Vec<String> {
        let mut outcome = self.deliver().await;
        for attempt in 1..ATTEMPTS_IN_A_SCAN {
            if outcome.as_ref().is_err_and(|failure| failure.pause <= Some(FIRST_PAUSE * attempt)) {
                sleep(FIRST_PAUSE * attempt).await;
                outcome = self.deliver().await;
            }
        }
        let waiting = outcome.err().map(|failure| format!("its messages wait for the next scan: {failure}"));
        self.given_up
            .into_iter()
            .chain(waiting)
            .map(|problem| format!("{}: {problem}", self.destination.name))
            .collect()
    }

    pub async fn keep_delivering(mut self, mut queued: watch::Receiver<()>) -> Infallible {
        let (destination, mut pause) = (&self.destination.name, Duration::ZERO);
        loop {
            queued.mark_unchanged();
            let outcome = self.deliver().await;
            self.given_up.drain(..).for_each(|problem| tracing::warn!(destination, problem, "a message is lost"));
            match outcome {
                Ok(()) => {
                    pause = Duration::ZERO;
                    drop(timeout(REFRESH_EVERY, queued.changed()).await);
                }
                Err(failure) => {
                    if pause.is_zero() {
                        tracing::warn!(destination, problem = failure.to_string(), "messages wait in the outbox");
                    }
                    pause = (pause * 3 / 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
                    sleep(failure.pause.unwrap_or_default().clamp(pause, LONGEST_ASKED_PAUSE)).await;
                }
            }
        }
    }

    async fn deliver(&mut self) -> Result<(), Failure> {
        self.settle().await?;
        self.service.store.catch_up().await?;
        let waiting = self.service.store.snapshot().await?.outbox(&self.destination.name).await?;
        let is_alertmanager = self.destination.kind == DestinationType::Alertmanager;
        if waiting.is_empty() && !is_alertmanager {
            return Ok(());
        }
        let mut sender = Sender::new(self.destination)?;
        for notice in waiting {
            let is_overdue = ingest::now().since(notice.queued_at.map_or(Time::MIN, Time::from)) > GIVEN_UP_AFTER;
            let findings = self.findings_of(&notice).await.map_err(unreadable)?;
            let problem = match sender.send(&self.message(&notice, findings)).await {
                Ok(_) => String::new(),
                Err(failure) if failure.pause.is_some() && !is_overdue => return Err(failure),
                Err(failure) => {
                    self.given_up.push(format!("gave up on {:?}: {failure}", notice.title));
                    failure.to_string()
                }
            };
            self.unrecorded = Some(Notice { settled: true, problem, ..notice });
            self.settle().await?;
        }
        if is_alertmanager { self.refresh_alerts(&sender).await } else { Ok(()) }
    }

    async fn settle(&mut self) -> Result<(), Failure> {
        if let Some(notice) = self.unrecorded.clone() {
            self.service.record_notices(vec![notice]).await.map_err(unreadable)?;
            self.unrecorded = None;
        }
        Ok(())
    }

    /// An alert stops firing while all of its findings are acknowledged.
    async fn refresh_alerts(&self, sender: &Sender<'_>) -> Result<(), Failure> {
        let mut reader = self.service.read(&View::default()).await.map_err(unreadable)?;
        let mut open = reader.snapshot.open_notices(&self.destination.name).await?;
        open.retain(|notice| notice.settled);
        if open.is_empty() {
            return Ok(());
        }
        let (findings, _) = reader.findings(&FindingFilter::default()).await.map_err(unreadable)?;
        drop(reader);
        let names = |is_silenced| -> HashSet<&str> {
            let findings = findings.iter().filter(|finding| finding.acknowledged == is_silenced);
            findings.flat_map(|finding| [finding.id.as_str(), finding.cause.as_str()]).collect()
        };
        let (loud, silenced) = (names(false), names(true));
        let is_among = |notice: &Notice, names: &HashSet<&str>| {
            [&notice.cause].into_iter().chain(&notice.members).any(|name| names.contains(name.as_str()))
        };
        let messages: Vec<Message> = open.iter().map(|notice| self.message(notice, Vec::new())).collect();
        let alerts: Vec<_> = messages
            .iter()
            .map(|message| (message, is_among(message.notice, &loud) || !is_among(message.notice, &silenced)))
            .collect();
        sender.send_alerts(&alerts).await.map(drop)
    }

    fn message<'n>(&self, notice: &'n Notice, findings: Vec<Finding>) -> Message<'n>
    where
        'a: 'n,
    {
        Message { notice, findings, public_url: self.service.public_url.as_deref(), is_test: false }
    }

    /// The latest episode of each, where the destination takes those.
    async fn findings_of(&self, notice: &Notice) -> Result<Vec<Finding>, Error> {
        if self.destination.kind != DestinationType::Webhook || notice.cause == BLIND {
            return Ok(Vec::new());
        }
        let only = FindingFilter { closed: true, ids: Some(notice.members.clone()), ..FindingFilter::default() };
        let (episodes, _) = self.service.read(&View::default()).await?.findings(&only).await?;
        let mut latest: BTreeMap<String, Finding> =
            episodes.into_iter().map(|finding| (finding.id.to_string(), finding)).collect();
        Ok(notice.members.iter().filter_map(|id| latest.remove(id)).collect())
    }
}

fn unreadable(error: Error) -> Failure {
    Failure::transient(error.to_string())
}
