//! What the user decides: grace periods, teams, owner rules, and which VMs are kept.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::{Selector, Tags, Time};

/// A VM with this tag is no leak, until the date in it if it has one.
pub const KEEP_TAG: &str = "vmledger-keep";

/// How long one rule's condition may last before it is a finding.
#[derive(Clone, Debug, Default)]
pub struct Grace {
    /// The first whose selectors all fit applies.
    pub configured: Vec<(Vec<Selector>, Duration)>,
    pub default: Duration,
}

impl Grace {
    pub fn for_tags(&self, tags: &Tags) -> Duration {
        self.configured_for(tags).unwrap_or(self.default)
    }

    /// `None` unless the user has set one.
    pub fn configured_for(&self, tags: &Tags) -> Option<Duration> {
        let fits = |selector: &Selector| selector.matches(|key| tags.get(key));
        self.configured.iter().find(|(selectors, _)| selectors.iter().all(fits)).map(|&(_, period)| period)
    }
}

/// Who is told about the VMs that a selector picks.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Team {
    pub name: String,
    pub selector: Selector,
}

/// Names the owner of the VMs of a launcher that keeps no inventory of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnerRule {
    pub name: String,
    #[serde(rename = "match")]
    any_of: Vec<Match>,
    #[serde(default, with = "humantime_serde")]
    pub max_age: Option<Duration>,
    pub keep_tag: Option<String>,
}

/// Names VMs that are no leaks, whatever the ledger finds.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeepRule {
    #[serde(rename = "match")]
    any_of: Vec<Match>,
    pub reason: String,
}

/// Globs, all of which must fit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Match {
    tags: BTreeMap<String, String>,
    name: Option<String>,
    key_name: Option<String>,
    launched_by: Option<String>,
    account: Option<String>,
}

/// What a rule can ask about a VM. What is unknown fits no glob.
pub struct RuleInput<'a> {
    pub tags: &'a Tags,
    pub name: Option<&'a str>,
    pub key_name: Option<&'a str>,
    pub launched_by: Option<&'a str>,
    pub account: Option<&'a str>,
}

impl OwnerRule {
    pub fn fits(&self, vm: &RuleInput) -> bool {
        self.any_of.iter().any(|entry| entry.fits(vm))
    }

    pub fn tag_keys(&self) -> impl Iterator<Item = &str> {
        self.any_of.iter().flat_map(|entry| entry.tags.keys()).chain(&self.keep_tag).map(String::as_str)
    }

    /// Whether it has an empty match, which would take in every VM.
    pub fn fits_everything(&self) -> bool {
        self.any_of.contains(&Match::default())
    }
}

impl KeepRule {
    pub fn fits(&self, vm: &RuleInput) -> bool {
        self.any_of.iter().any(|entry| entry.fits(vm))
    }

    pub fn tag_keys(&self) -> impl Iterator<Item = &str> {
        self.any_of.iter().flat_map(|entry| entry.tags.keys()).map(String::as_str)
    }

    pub fn fits_everything(&self) -> bool {
        self.any_of.contains(&Match::default())
    }
}

/// Reads a keep tag's value. A date alone keeps the VM through that whole day.
pub fn end_of_keeping(value: &str) -> Option<Time> {
    let rest_of_day = if value.contains(':') { Duration::ZERO } else { Duration::from_hours(24) };
    Some(Time::parse(value)? + rest_of_day)
}

impl Match {
    fn fits(&self, vm: &RuleInput) -> bool {
        let glob = |pattern: &str, text: Option<&str>| text.is_some_and(|text| WildMatch::new(pattern).matches(text));
        let fields = [
            (&self.name, vm.name),
            (&self.key_name, vm.key_name),
            (&self.launched_by, vm.launched_by),
            (&self.account, vm.account),
        ];
        self.tags.iter().all(|(key, pattern)| glob(pattern, vm.tags.get(key)))
            && fields.iter().all(|(pattern, text)| pattern.as_ref().is_none_or(|pattern| glob(pattern, *text)))
    }
}
