//! Each provider's pollers and webhooks. They fetch and check; `formats` reads.

pub mod aws;
mod juju;
mod kubernetes;
mod maas;
mod openstack;

use std::path::PathBuf;

use crate::live::{Provider, SourceType};

const PROVIDERS: &[Provider] =
    &[aws::PROVIDER, kubernetes::PROVIDER, juju::PROVIDER, maas::PROVIDER, openstack::PROVIDER];

pub(crate) fn types() -> impl Iterator<Item = &'static SourceType> {
    PROVIDERS.iter().flat_map(|provider| provider.types)
}

/// The types of source for which this machine has a login. Finding that out connects nowhere.
pub fn logged_in() -> impl Iterator<Item = &'static str> {
    PROVIDERS.iter().filter_map(|provider| (provider.logged_in)())
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn in_home(path: &str) -> PathBuf {
    std::env::home_dir().unwrap_or_default().join(path)
}
