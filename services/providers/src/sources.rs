//! The types of `[[source]]` that the providers have.

use ingest::live::{Sender, Source, SourceEntry, SourceType};
use serde::Deserialize;
use serde_json::Value;

use crate::registry::PROVIDERS;

#[derive(Deserialize)]
#[serde(try_from = "SourceEntry")]
pub struct ConfiguredSource(pub Source);

impl TryFrom<SourceEntry> for ConfiguredSource {
    type Error = String;

    fn try_from(entry: SourceEntry) -> Result<Self, String> {
        Source::new(entry, &types().collect::<Vec<_>>()).map(Self)
    }
}

/// As if the configuration had these keys.
pub fn source(entry: Value) -> serde_json::Result<Source> {
    serde_json::from_value(entry).map(|ConfiguredSource(source)| source)
}

/// Each with the name of its type of source.
pub fn webhook_senders() -> impl Iterator<Item = (&'static str, Sender)> {
    types().filter_map(|kind| Some((kind.name, kind.sender?)))
}

pub fn webhook_sender(name: &str) -> Option<Sender> {
    types().find(|kind| kind.name == name)?.sender
}

/// The types of source for which this machine has a login.
pub fn logged_in() -> impl Iterator<Item = &'static str> {
    PROVIDERS.iter().filter(|provider| provider.has_login()).map(|provider| provider.name())
}

/// The providers that have a [`policy`].
pub fn with_policies() -> impl Iterator<Item = &'static str> {
    PROVIDERS.iter().filter(|provider| provider.policy(&[]).is_some()).map(|provider| provider.name())
}

/// The least permissions that those of the sources which are this provider's need.
pub fn policy(name: &str, sources: &[Source]) -> Option<String> {
    let provider = PROVIDERS.iter().find(|provider| provider.name() == name)?;
    let own = sources.iter().filter(|source| provider.source_types().iter().any(|kind| kind.name == source.kind));
    provider.policy(&own.collect::<Vec<_>>())
}

fn types() -> impl Iterator<Item = &'static SourceType> {
    PROVIDERS.iter().flat_map(|provider| provider.source_types())
}
