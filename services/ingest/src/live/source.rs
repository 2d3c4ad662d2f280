//! A `[[source]]` of the configuration, and what a provider tells of each type of source.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use model::RequiredHolder;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::endpoint::WebhookEndpoint;
use super::failure::Failure;
use super::job::{Job, PollerSpec};
use super::poll_context::Side;
use super::survey::{SURVEY, Survey, SurveyOutcome};
use super::webhook::{Sender, Webhook};
use crate::destination::Destination;

/// Leaves room in a subject for the names of its pollers.
const LONGEST_NAME: usize = 200;

pub struct SourceType {
    pub name: &'static str,
    /// `None` unless it is a webhook.
    pub sender: Option<Sender>,
    parse: fn(Value) -> serde_json::Result<Arc<dyn Connector>>,
}

impl SourceType {
    pub const fn polled<T: Connector + DeserializeOwned + 'static>(name: &'static str) -> Self {
        Self { name, sender: None, parse: |settings| Ok(Arc::new(serde_json::from_value::<T>(settings)?)) }
    }

    pub const fn webhook<T: Connector + DeserializeOwned + 'static>(name: &'static str, sender: Sender) -> Self {
        Self { sender: Some(sender), ..Self::polled::<T>(name) }
    }
}

/// A source's own settings. Only a survey connects anywhere.
#[async_trait]
pub trait Connector: Send + Sync {
    /// Finds out what there is to read.
    async fn survey(&self, folder: &Path, _timeout: Duration) -> Survey {
        Survey::of(self.pollers(folder))
    }

    /// Those that its settings alone call for. Relative paths start at `folder`.
    fn pollers(&self, _folder: &Path) -> Vec<PollerSpec> {
        Vec::new()
    }

    fn webhook(&self, _folder: &Path) -> Option<Box<dyn Webhook>> {
        None
    }

    /// The scope whose members it can end, and the key that tells that from another source's.
    fn exclusive_scope(&self) -> Option<(String, &'static str)> {
        None
    }

    /// The VMs that the user says its claims must hold.
    fn required_holder(&self) -> Option<RequiredHolder> {
        None
    }

    /// The statements that it needs in its provider's policy.
    fn permissions(&self) -> Vec<Value> {
        Vec::new()
    }
}

#[derive(Clone)]
pub struct Source {
    pub name: String,
    pub kind: &'static str,
    sender: Option<Sender>,
    every: Duration,
    timeout: Duration,
    rate: u32,
    connector: Arc<dyn Connector>,
    folder: Arc<Path>,
}

/// A `[[source]]` as it is written.
#[derive(Deserialize)]
pub struct SourceEntry {
    #[serde(rename = "type")]
    kind: String,
    name: Option<String>,
    #[serde(default, with = "humantime_serde")]
    every: Option<Duration>,
    #[serde(default, with = "humantime_serde")]
    timeout: Option<Duration>,
    rate: Option<u32>,
    #[serde(flatten)]
    settings: Map<String, Value>,
}

impl Source {
    pub fn new(
        SourceEntry { kind, name, every, timeout, rate, settings }: SourceEntry,
        types: &[&SourceType],
    ) -> Result<Self, String> {
        let all = || types.iter().map(|known| known.name).collect::<Vec<_>>().join(", ");
        let kind = types
            .iter()
            .find(|known| known.name == kind)
            .ok_or_else(|| format!("a source's `type` must be one of {}", all()))?;
        let name = name.unwrap_or_else(|| kind.name.into());
        let (every, timeout) = (every.unwrap_or(Duration::from_mins(1)), timeout.unwrap_or(Duration::from_mins(2)));
        let is_sensible = |duration| (Duration::from_secs(1)..=Duration::from_hours(24)).contains(duration);
        if !(1..=LONGEST_NAME).contains(&name.len()) || ![every, timeout].iter().all(is_sensible) {
            return Err(format!(
                "a source's `name` must have 1 to {LONGEST_NAME} bytes, and its `every` and `timeout` be from 1s to 24h"
            ));
        }
        let connector = (kind.parse)(settings.into()).map_err(|cause| format!("the source {name:?}: {cause}"))?;
        Ok(Self {
            name,
            kind: kind.name,
            sender: kind.sender,
            every,
            timeout,
            rate: rate.unwrap_or(500),
            connector,
            folder: Path::new("").into(),
        })
    }

    /// Its relative paths start at the folder.
    pub fn within(self, folder: &Path) -> Self {
        Self { folder: folder.into(), ..self }
    }

    /// Two sources of one name would share their checkpoints, and two of one scope end each other's members.
    pub fn check_distinct(sources: &[Self]) -> Result<(), Failure> {
        let (mut names, mut scopes) = (HashSet::new(), HashSet::new());
        for Self { name, kind, connector, .. } in sources {
            if !names.insert(name) {
                return Err(Failure::permanent(format!("two sources are called {name:?}; give each its own `name`")));
            }
            if let Some((_, key)) =
                connector.exclusive_scope().filter(|(scope, _)| !scopes.insert((kind, scope.clone())))
            {
                return Err(Failure::permanent(format!(
                    "give the source {name:?} its own `{key}`, or it would end what another has"
                )));
            }
        }
        Ok(())
    }

    /// A survey's problem is told by a poller of its own, so that it shows and clears as any other does.
    pub async fn survey(&self, ledger: &Destination) -> Survey<Job> {
        let mut survey = self.connector.survey(&self.folder, self.timeout).await;
        let name = format!("{}/{SURVEY}", self.name);
        let last = async { ledger.store.snapshot().await?.last_polls(Some(&name)).await };
        let has_failed = last.await.is_ok_and(|last| last.iter().any(|poll| poll.problem.is_some()));
        if survey.problem.is_some() || has_failed {
            survey.pollers.push(PollerSpec::new(SURVEY, Side::History, SurveyOutcome(survey.problem.clone())));
        }
        survey.map(|spec| Job::new(&self.name, spec, self.every, self.timeout))
    }

    pub fn endpoint(&self) -> Option<WebhookEndpoint> {
        Some(WebhookEndpoint::new(
            &self.name,
            self.kind,
            self.sender?,
            self.connector.webhook(&self.folder)?,
            self.rate,
        ))
    }

    pub fn permissions(&self) -> Vec<Value> {
        self.connector.permissions()
    }

    pub fn required_holder(&self) -> Option<RequiredHolder> {
        self.connector.required_holder()
    }
}
