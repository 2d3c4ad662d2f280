mod history;
mod targets;

use std::collections::HashMap;
use std::str::FromStr;

use engine::load::Loader;
use explain::{Acknowledgement, Finding, acknowledgements};
use model::{FindingId, Span, Subject, Time};
use proto::{Change, Event};
use serde::{Deserialize, Serialize};
use tokio::sync::MutexGuard;
use utoipa::{IntoParams, ToSchema};

use crate::error::Error;
use crate::lookup;
use crate::params::{View, When, typed_time};
use crate::record::user_event;
use crate::service::Service;
pub use history::AckRecord;
pub use targets::{AckTarget, Acknowledged};

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams, ToSchema)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct AckParams {
    /// Why it may stay, for whoever looks next
    pub reason: String,
    /// When it shows again: RFC 3339, a date, or a length of time such as 4h [default: once it closes and opens anew]
    #[param(value_type = Option<String>)]
    #[schema(value_type = Option<String>)]
    pub until: Option<Expiry>,
    /// Take the place of the acknowledgement that it has
    pub replace: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Signature {
    /// Who says so. A token's name takes its place
    pub by: Option<String>,
}

/// Unlike a [`When`], it counts a length of time forward.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Expiry(Time);

impl FromStr for Expiry {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let time = typed_time(text).or_else(|| Some(When::now().0 + humantime::parse_duration(text).ok()?));
        time.map(Self).ok_or_else(|| format!("{text:?} is not a time such as 2026-02-10T08:00:00Z, 2026-02-10 or 4h"))
    }
}

impl TryFrom<String> for Expiry {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl AckParams {
    fn checked_until(&self) -> Result<Option<Time>, Error> {
        match self.until.map(|Expiry(until)| until) {
            _ if self.reason.trim().is_empty() => Err(Error::invalid("give a `reason`, for whoever looks next")),
            Some(until) if until <= ingest::now() => {
                Err(Error::invalid(format!("`until` is {until}, which has passed")))
            }
            until => Ok(until),
        }
    }
}

impl Service {
    /// Silences an open finding, and a storm's children with it.
    pub async fn ack(&self, id: &str, params: AckParams, by: Option<String>) -> Result<Finding, Error> {
        let until = params.checked_until()?;
        let AckParams { reason, replace, .. } = params;
        let _acknowledging = self.acknowledging.lock().await;
        let finding = self.open_finding(id).await?;
        match own_acknowledgement(&finding) {
            Some(first) if (&first.by, &first.reason, first.until) == (&by, &reason, until) => Ok(finding),
            Some(first) if !replace => Err(taken(first, "give --replace to put yours in its place")),
            _ => {
                self.append_to(
                    finding,
                    by,
                    proto::Acknowledged { reason, until: until.map(Into::into), withdrawn: false },
                )
                .await
            }
        }
    }

    /// Lets a finding show again.
    pub async fn unack(&self, id: &str, by: Option<String>) -> Result<Finding, Error> {
        let finding = self.open_finding(id).await?;
        if let Some(kept) = finding.acknowledgement.as_ref().filter(|word| word.kept) {
            return Err(Error::conflict(format!("{} is {kept}; take away that rule or tag", finding.id)));
        }
        match finding.acknowledgement.as_ref().map(|acknowledgement| &acknowledgement.finding) {
            None => Ok(finding),
            Some(storm) if *storm != finding.id => {
                Err(Error::conflict(format!("{} is silenced by its storm; run: vmledger unack {storm}", finding.id)))
            }
            Some(_) => self.append_to(finding, by, proto::Acknowledged { withdrawn: true, ..Default::default() }).await,
        }
    }

    /// Fails if one of the events would take the place of an acknowledgement that has not been withdrawn.
    ///
    /// No other is made in this process for as long as the guard is kept.
    pub async fn require_no_replacement(&self, events: &[Event]) -> Result<Option<MutexGuard<'_, ()>>, Error> {
        if events.is_empty() {
            return Ok(None);
        }
        let acknowledging = self.acknowledging.lock().await;
        self.store.catch_up().await?;
        let (mut reader, mut standing) = (self.read(&View::default()).await?, HashMap::new());
        for event in events {
            let Some(new) = FindingId::parse(&event.subject).and_then(|id| Acknowledgement::of(&id, event)) else {
                continue;
            };
            let first = match standing.remove(&new.finding) {
                Some(first) => first,
                None => {
                    lookup::finding(&mut reader, &new.finding).await?.as_ref().and_then(own_acknowledgement).cloned()
                }
            };
            if let Some(first) = first
                && !new.withdrawn
                && (&first.by, &first.reason, first.until) != (&new.by, &new.reason, new.until)
            {
                return Err(taken(&first, "withdraw that first"));
            }
            standing.insert(new.finding.clone(), (!new.withdrawn).then_some(new));
        }
        Ok(Some(acknowledging))
    }

    async fn latest_episode(&self, id: &str) -> Result<Finding, Error> {
        self.store.catch_up().await?;
        lookup::finding(&mut self.read(&View::default()).await?, id).await?.ok_or_else(|| lookup::no_finding(id))
    }

    async fn open_finding(&self, id: &str) -> Result<Finding, Error> {
        match self.latest_episode(id).await? {
            Finding { id, closed_at: Some(at), .. } => Err(Error::conflict(format!("{id} has been closed since {at}"))),
            finding => Ok(finding),
        }
    }

    async fn append_to(
        &self,
        finding: Finding,
        by: Option<String>,
        change: proto::Acknowledged,
    ) -> Result<Finding, Error> {
        self.append_to_all(vec![(finding.id.clone(), finding.episode(), change)], by).await?;
        self.latest_episode(&finding.id).await
    }

    /// Each counts only within its episode, and after the one before it, whichever clocks dated those.
    async fn append_to_all(
        &self,
        words: Vec<(FindingId, Span, proto::Acknowledged)>,
        by: Option<String>,
    ) -> Result<(), Error> {
        let dated = |loader: Loader, (id, episode, word): (FindingId, Span, proto::Acknowledged)| async move {
            let earlier = acknowledgements(&loader, &id, episode).await;
            (id, earlier.last().map_or(episode.from, |last| last.at.next()), word)
        };
        let dated = self.store.snapshot().await?.load_each(words, dated).await?;
        let event = |(id, at, word): (_, Time, _)| {
            user_event(by.clone(), Subject::Finding(id), at.max(ingest::now()), Change::Acknowledged(word))
        };
        self.record(dated.into_iter().map(event).collect()).await.map(drop)
    }
}

/// Not that of its storm, or of its being kept.
fn own_acknowledgement(finding: &Finding) -> Option<&Acknowledgement> {
    finding.acknowledgement.as_ref().filter(|own| own.finding == finding.id && !own.kept && finding.closed_at.is_none())
}

fn taken(first: &Acknowledgement, advice: &str) -> Error {
    Error::conflict(format!("{} is already {first}; {advice}", first.finding))
}
