//! A `[[notify]]` of the configuration.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use engine::rules::Kind;
use explain::{Confidence, Finding};
use ingest::live::{Failure, Secret};
use reqwest::Url;
use serde::Deserialize;

const LONGEST_NAME: usize = 200;

#[derive(Clone, Copy, PartialEq, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum DestinationType {
    Slack,
    Webhook,
    Alertmanager,
    Pagerduty,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Destination {
    #[serde(rename = "type")]
    pub kind: DestinationType,
    /// The ledger remembers under it what the destination has been told.
    #[serde(default)]
    pub name: String,
    url: Option<Address>,
    /// What a webhook is signed with, or PagerDuty's routing key.
    #[serde(default, alias = "routing_key", deserialize_with = "Secret::located_if_any")]
    secret: Option<Secret>,
    /// Without any, all.
    #[serde(default)]
    teams: Vec<String>,
    /// Without any, all but advisories.
    #[serde(default)]
    kinds: Vec<Kind>,
    /// The least that is sent.
    confidence: Option<Confidence>,
    /// Whether it is told when the ledger goes blind.
    blind: Option<bool>,
    /// Where relative paths start.
    #[serde(skip)]
    folder: PathBuf,
}

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = r#"expected a URL, or where one is, as { env = "NAME" } or { file = "PATH" }"#)]
enum Address {
    Plain(String),
    Secret(Secret),
}

impl Destination {
    /// Checks them, and names those that have no name after their type and their teams.
    pub fn prepare(all: &mut [Self], folder: &Path) -> Result<(), String> {
        let mut names = HashSet::new();
        for destination in all {
            destination.folder = folder.into();
            if destination.name.is_empty() {
                let usual = [vec![destination.kind.to_string()], destination.teams.clone()].concat().join(":");
                let mut numbered = [usual.clone()].into_iter().chain((2..).map(|number| format!("{usual}-{number}")));
                destination.name = numbered.find(|name| !names.contains(name)).unwrap_or(usual);
            }
            let problem = destination
                .problem()
                .or((!names.insert(destination.name.clone())).then_some("needs a `name` of its own"));
            problem.map_or(Ok(()), |problem| Err(format!("the [[notify]] {:?} {problem}", destination.name)))?;
        }
        Ok(())
    }

    fn problem(&self) -> Option<&'static str> {
        match (self.kind, &self.url, &self.secret) {
            _ if self.name.len() > LONGEST_NAME => Some("needs a shorter `name`"),
            (DestinationType::Pagerduty, _, None) => Some("needs a `routing_key`"),
            (DestinationType::Pagerduty, ..) => None,
            (_, None, _) => Some("needs a `url`"),
            (_, Some(Address::Plain(url)), _) if url.contains("hooks.slack") => {
                Some(r#"has a `url` that is a secret; give it as { env = "NAME" } or { file = "PATH" }"#)
            }
            (DestinationType::Slack | DestinationType::Alertmanager, _, Some(_)) => Some("takes no `secret`"),
            _ => None,
        }
    }

    pub fn wants(&self, finding: &Finding) -> bool {
        (self.teams.is_empty() || finding.team.as_ref().is_some_and(|team| self.teams.contains(team)))
            && ((self.kinds.is_empty() && !finding.advisory) || self.kinds.contains(&finding.kind))
            && (self.confidence == Some(Confidence::Suspected) || finding.confidence == Confidence::Confirmed)
    }

    pub(crate) fn wants_blindness(&self) -> bool {
        self.blind.unwrap_or(true)
    }

    /// It is read anew for each message, so that it can be rotated. No error quotes it.
    pub(crate) fn url(&self, usual: &str) -> Result<Url, Failure> {
        let text = match &self.url {
            Some(Address::Secret(secret)) => secret.read(&self.folder).map_err(mendable)?,
            Some(Address::Plain(url)) => url.clone(),
            None => usual.into(),
        };
        let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.ok_or_else(|| Failure::transient("its `url` does not begin with http:// or https://"))
    }

    pub(crate) fn secret(&self) -> Result<Option<String>, Failure> {
        self.secret.as_ref().map(|secret| secret.read(&self.folder).map_err(mendable)).transpose()
    }
}

/// A message waits until the configuration has been mended.
fn mendable(failure: Failure) -> Failure {
    Failure::transient(failure.to_string())
}
