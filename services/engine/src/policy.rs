//! What the user decides. Findings are a function of the events and this.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use humantime_serde::Serde;
use model::commands::Commands;
use model::{Grace, KEEP_TAG, KeepRule, OwnerRule, RequiredHolder, Selector, Team};
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::load::LinkConfig;
use crate::rules::Kind;
use crate::user_rule::{UserRule, VM};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    pub grace: GracePolicy,
    pub teams: Vec<Team>,
    /// Its value is a VM's team, where none of `teams` fits.
    pub team_tag: String,
    pub owners: Vec<OwnerRule>,
    pub keep: Vec<KeepRule>,
    pub rules: Vec<UserRule>,
    pub required_holders: Vec<RequiredHolder>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            grace: GracePolicy::default(),
            teams: Vec::new(),
            team_tag: "team".into(),
            owners: Vec::new(),
            keep: Vec::new(),
            rules: Vec::new(),
            required_holders: Vec::new(),
        }
    }
}

/// The grace periods that the user has set.
#[derive(Clone, Debug, Default, Serialize)]
pub struct GracePolicy {
    /// Limits these periods to what it selects.
    selector: Option<Selector>,
    #[serde(flatten)]
    periods: BTreeMap<Kind, Serde<Duration>>,
    /// The first that applies and names the period comes before the periods above.
    #[serde(rename = "override")]
    overrides: Vec<GracePolicy>,
}

/// All that decides, besides the events, what the ledger concludes.
pub struct ProjectionConfig {
    pub policy: Policy,
    pub providers: &'static dyn Commands,
    pub link: Arc<LinkConfig>,
    /// In the order of [`Kind::ALL`].
    graces: Vec<Grace>,
}

impl ProjectionConfig {
    pub fn new(policy: Policy, providers: &'static dyn Commands) -> Self {
        let owner_rules = policy.owners.iter().cloned().map(Arc::new).collect();
        let link = LinkConfig {
            classifier: providers,
            owner_rules,
            teams: policy.teams.clone(),
            team_tag: policy.team_tag.clone(),
            keep_rules: policy.keep.clone(),
            required_holders: policy.required_holders.clone(),
        };
        let grace = |&kind: &Kind| Grace {
            configured: policy.grace.periods_of(kind),
            default: kind.rule().grace.unwrap_or_default(),
        };
        Self { graces: Kind::ALL.iter().map(grace).collect(), link: link.into(), policy, providers }
    }

    pub fn grace(&self, kind: Kind) -> &Grace {
        &self.graces[kind as usize]
    }

    /// Whether the value of a VM's tag can make any difference to what the pipeline works out.
    pub fn reads_tag(&self, key: &str) -> bool {
        let of_graces = self.graces.iter().flat_map(|grace| &grace.configured).flat_map(|(selectors, _)| selectors);
        let selectors = of_graces.chain(self.policy.teams.iter().map(|team| &team.selector));
        let selectors = selectors.chain(self.policy.required_holders.iter().map(|required| &required.selector));
        let of_rules = self
            .policy
            .owners
            .iter()
            .flat_map(OwnerRule::tag_keys)
            .chain(self.policy.keep.iter().flat_map(KeepRule::tag_keys));
        selectors.flat_map(Selector::keys).chain(of_rules).any(|read| read == key)
            || [KEEP_TAG, &self.policy.team_tag].iter().any(|read| read.eq_ignore_ascii_case(key))
            || self.policy.rules.iter().any(|rule| rule.when.is_about(VM) && rule.when.reads("tags"))
            || self.providers.reads_tag(key)
    }
}

impl GracePolicy {
    /// In order of precedence, each with the selectors that must fit.
    fn periods_of(&self, kind: Kind) -> Vec<(Vec<Selector>, Duration)> {
        let mut periods: Vec<_> = self.overrides.iter().flat_map(|inner| inner.periods_of(kind)).collect();
        periods.extend(self.periods.get(&kind).map(|period| (Vec::new(), **period)));
        for (selectors, _) in &mut periods {
            selectors.extend(self.selector.clone());
        }
        periods
    }
}

/// Its keys come from the rules, so serde cannot derive this.
impl<'de> Deserialize<'de> for GracePolicy {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for GracePolicy {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a table of grace periods")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut table: A) -> Result<Self, A::Error> {
        while let Some(key) = table.next_key()? {
            match key {
                GraceKey::Selector => self.selector = table.next_value()?,
                GraceKey::Override => self.overrides = table.next_value()?,
                GraceKey::Period(kind) => {
                    let period = table.next_value::<Serde<Option<Duration>>>()?.into_inner();
                    self.periods.extend(period.map(|period| (kind, period.into())));
                }
            }
        }
        Ok(self)
    }
}

enum GraceKey {
    Selector,
    Override,
    Period(Kind),
}

impl<'de> Deserialize<'de> for GraceKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let key = String::deserialize(deserializer)?;
        let kinds = || Kind::ALL.iter().copied().filter(|kind| kind.rule().grace.is_some());
        match key.as_str() {
            "selector" => Ok(Self::Selector),
            "override" => Ok(Self::Override),
            _ => kinds().find(|kind| kind.name() == key.replace('_', "-")).map(Self::Period).ok_or_else(|| {
                let names: Vec<String> = kinds().map(|kind| format!("`{}`", kind.name().replace('-', "_"))).collect();
                D::Error::custom(format!(
                    "unknown field `{key}`, expected one of `selector`, {}, `override`",
                    names.join(", ")
                ))
            }),
        }
    }
}
