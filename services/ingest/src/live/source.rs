//! A `[[source]]` of the configuration, and what each provider's module tells of its types.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::{Failure, Inbox, Job, Poller, Sender, Side, Webhook};
use crate::providers::types;

/// Leaves room in a subject for the names of its pollers.
const LONGEST_NAME: usize = 200;

pub struct Provider {
    /// The first has the provider's own name.
    pub types: &'static [SourceType],
    /// Whether this machine has a login that the first type would use by default.
    pub has_login: fn() -> bool,
    /// The least that these sources of its own need, in its own notation. Without any, that `scan` does.
    pub policy: Option<fn(&[&Source]) -> String>,
}

impl Provider {
    pub fn name(&self) -> &'static str {
        self.types[0].name
    }
}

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

/// A source's own settings. None of this connects anywhere.
pub trait Connector: Send + Sync {
    /// Relative paths start at `folder`.
    fn pollers(&self, _folder: &Path) -> Vec<Part> {
        Vec::new()
    }

    fn webhook(&self, _folder: &Path) -> Option<Box<dyn Webhook>> {
        None
    }

    /// What it can end the members of, and which key tells that from another source's.
    fn territory(&self) -> Option<(String, &'static str)> {
        None
    }

    /// The statements that it needs in its provider's policy.
    fn permissions(&self) -> Vec<Value> {
        Vec::new()
    }
}

pub struct Part {
    pub name: String,
    pub side: Side,
    pub poller: Box<dyn Poller>,
}

impl Part {
    pub fn new(name: impl Into<String>, side: Side, poller: impl Poller + 'static) -> Self {
        Self { name: name.into(), side, poller: Box::new(poller) }
    }
}

#[derive(Clone)]
pub struct Source {
    pub name: String,
    pub kind: &'static str,
    pub(super) every: Duration,
    pub(super) timeout: Duration,
    rate: u32,
    connector: Arc<dyn Connector>,
    folder: Arc<Path>,
}

#[derive(Deserialize)]
struct Entry {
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

impl<'de> Deserialize<'de> for Source {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Entry::deserialize(from)?.try_into().map_err(D::Error::custom)
    }
}

impl TryFrom<Entry> for Source {
    type Error = String;

    fn try_from(Entry { kind, name, every, timeout, rate, settings }: Entry) -> Result<Self, String> {
        let all = || types().map(|it| it.name).collect::<Vec<_>>().join(", ");
        let kind =
            types().find(|it| it.name == kind).ok_or_else(|| format!("a source's `type` must be one of {}", all()))?;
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
            every,
            timeout,
            rate: rate.unwrap_or(500),
            connector,
            folder: Path::new("").into(),
        })
    }
}

impl Source {
    /// As if the configuration had these keys.
    pub fn of(entry: Value) -> serde_json::Result<Self> {
        serde_json::from_value(entry)
    }

    /// Its relative paths start at the folder.
    pub fn within(self, folder: &Path) -> Self {
        Self { folder: folder.into(), ..self }
    }

    /// Two sources of one name would share their checkpoints, and two of one territory end each other's members.
    pub fn check_distinct(sources: &[Self]) -> Result<(), Failure> {
        let (mut names, mut territories) = (HashSet::new(), HashSet::new());
        for Self { name, kind, connector, .. } in sources {
            if !names.insert(name) {
                return Err(Failure::lasting(format!("two sources are called {name:?}; give each its own `name`")));
            }
            if let Some((_, key)) = connector.territory().filter(|it| !territories.insert((kind, it.0.clone()))) {
                return Err(Failure::lasting(format!(
                    "give the source {name:?} its own `{key}`, or it would end what another has"
                )));
            }
        }
        Ok(())
    }

    pub fn jobs(&self) -> Vec<Job> {
        self.connector.pollers(&self.folder).into_iter().map(|part| Job::new(self, part)).collect()
    }

    pub fn inbox(&self) -> Option<Inbox> {
        Some(Inbox::new(self, Sender::named(self.kind)?, self.connector.webhook(&self.folder)?, self.rate))
    }

    pub(crate) fn permissions(&self) -> Vec<Value> {
        self.connector.permissions()
    }
}
