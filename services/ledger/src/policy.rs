//! What the user decides: grace periods, teams and owner rules. Findings are a function of the events and this.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::Selector;
use crate::terms::Kind;
use crate::vocabulary::Tags;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Policy {
    pub grace: Grace,
    pub teams: Vec<Team>,
    pub owners: Vec<OwnerRule>,
}

/// How long each condition may last before it is a finding.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grace {
    /// Limits these periods to what it selects.
    selector: Option<Selector>,
    #[serde(with = "humantime_serde")]
    orphan: Option<Duration>,
    #[serde(with = "humantime_serde")]
    ghost: Option<Duration>,
    #[serde(with = "humantime_serde", alias = "double-claim")]
    double_claim: Option<Duration>,
    #[serde(with = "humantime_serde", alias = "stuck-provisioning")]
    stuck_provisioning: Option<Duration>,
    #[serde(with = "humantime_serde", alias = "never-joined")]
    never_joined: Option<Duration>,
    #[serde(with = "humantime_serde", alias = "stuck-taint")]
    stuck_taint: Option<Duration>,
    #[serde(with = "humantime_serde", alias = "stuck-deleting")]
    stuck_deleting: Option<Duration>,
    /// The first that applies and names the period comes before the periods above.
    #[serde(rename = "override")]
    overrides: Vec<Grace>,
}

impl Grace {
    fn configured(&self, kind: Kind, tags: &Tags) -> Option<Duration> {
        if self.selector.as_ref().is_some_and(|selector| !selector.matches(|key| tags.get(key).copied())) {
            return None;
        }
        self.overrides.iter().find_map(|grace| grace.configured(kind, tags)).or(match kind {
            Kind::Orphan => self.orphan,
            Kind::Ghost => self.ghost,
            Kind::DoubleClaim => self.double_claim,
            Kind::StuckProvisioning => self.stuck_provisioning,
            Kind::NeverJoined => self.never_joined,
            Kind::StuckTaint => self.stuck_taint,
            Kind::StuckDeleting => self.stuck_deleting,
            Kind::LaunchStorm => None,
        })
    }
}

/// Who is told about the VMs that a selector picks.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Team {
    name: String,
    selector: Selector,
}

/// Names the owner of the VMs of a launcher that keeps no inventory of its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnerRule {
    pub(crate) name: String,
    #[serde(rename = "match")]
    any_of: Vec<Match>,
    #[serde(default, with = "humantime_serde")]
    pub(crate) max_age: Option<Duration>,
    pub(crate) keep_tag: Option<String>,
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

/// What an owner rule can ask about a VM. An empty text is unknown, and fits no glob.
pub(crate) struct Candidate<'a> {
    pub tags: &'a Tags<'a>,
    pub name: &'a str,
    pub key_name: &'a str,
    pub launched_by: &'a str,
    pub account: &'a str,
}

impl Match {
    fn fits(&self, vm: &Candidate) -> bool {
        let glob = |pattern: &str, text: &str| WildMatch::new(pattern).matches(text);
        let fields = [
            (&self.name, vm.name),
            (&self.key_name, vm.key_name),
            (&self.launched_by, vm.launched_by),
            (&self.account, vm.account),
        ];
        self.tags.iter().all(|(key, pattern)| vm.tags.get(key.as_str()).is_some_and(|value| glob(pattern, value)))
            && fields.iter().all(|(pattern, text)| pattern.as_ref().is_none_or(|it| !text.is_empty() && glob(it, text)))
    }
}

impl Policy {
    /// The first rule with an empty match, which would take in every VM.
    pub fn catch_all_rule(&self) -> Option<&str> {
        self.owners.iter().find(|rule| rule.any_of.contains(&Match::default())).map(|rule| rule.name.as_str())
    }

    pub(crate) fn grace(&self, kind: Kind, tags: &Tags) -> Duration {
        self.grace_or(kind, tags, None)
    }

    /// The period that the user set, else `usual`, else the kind's own.
    pub(crate) fn grace_or(&self, kind: Kind, tags: &Tags, usual: Option<Duration>) -> Duration {
        self.grace.configured(kind, tags).or(usual).unwrap_or(Duration::from_mins(match kind {
            Kind::LaunchStorm => 0,
            Kind::DoubleClaim => 5,
            Kind::Ghost => 10,
            Kind::Orphan | Kind::StuckTaint => 15,
            Kind::StuckProvisioning | Kind::NeverJoined => 20,
            Kind::StuckDeleting => 60,
        }))
    }

    pub(crate) fn team(&self, tags: &Tags) -> Option<String> {
        let team = self.teams.iter().find(|team| team.selector.matches(|key| tags.get(key).copied()))?;
        Some(team.name.clone())
    }

    pub(crate) fn owner_rule(&self, vm: &Candidate) -> Option<&OwnerRule> {
        self.owners.iter().find(|rule| rule.any_of.iter().any(|entry| entry.fits(vm)))
    }
}
