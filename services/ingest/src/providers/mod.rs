//! Each provider's pollers and webhooks. They fetch and check; `formats` reads.

mod aws;
mod azure;
mod gcp;
mod juju;
mod kubernetes;
mod maas;
mod openstack;

use std::path::PathBuf;

pub use aws::download;

use crate::live::{Provider, Source, SourceType};

const PROVIDERS: &[Provider] = &[
    aws::PROVIDER,
    gcp::PROVIDER,
    azure::PROVIDER,
    kubernetes::PROVIDER,
    juju::PROVIDER,
    maas::PROVIDER,
    openstack::PROVIDER,
];

pub(crate) fn types() -> impl Iterator<Item = &'static SourceType> {
    PROVIDERS.iter().flat_map(|provider| provider.types)
}

/// The types of source for which this machine has a login. Finding that out connects nowhere.
pub fn logged_in() -> impl Iterator<Item = &'static str> {
    PROVIDERS.iter().filter(|provider| (provider.has_login)()).map(Provider::name)
}

/// The providers that have a [`policy`].
pub fn with_policies() -> impl Iterator<Item = &'static str> {
    PROVIDERS.iter().filter(|provider| provider.policy.is_some()).map(Provider::name)
}

/// The least permissions that those of the sources which are this provider's need.
pub fn policy(name: &str, sources: &[Source]) -> Option<String> {
    let provider = PROVIDERS.iter().find(|provider| provider.name() == name)?;
    let own = sources.iter().filter(|source| provider.types.iter().any(|kind| kind.name == source.kind));
    Some(provider.policy?(&own.collect::<Vec<_>>()))
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn in_home(path: &str) -> PathBuf {
    std::env::home_dir().unwrap_or_default().join(path)
}
