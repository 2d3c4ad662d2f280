//! The filters and orders that lists of VMs, of resources and of findings share.

use std::collections::BTreeMap;
use std::time::Duration;

use cost::Cost;
use explain::{Finding, ResourceView, VmView};
use model::{Selector, Time};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::appraisal::Flagged;

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct Refinement {
    /// The dearest first, the oldest first, or by name
    #[param(inline)]
    pub sort: Option<Sort>,
    /// Only those in this region
    pub region: Option<String>,
    /// Only those of this type
    #[serde(rename = "type")]
    pub instance_type: Option<String>,
    /// Only those whose launcher has this text in its name
    pub launched_by: Option<String>,
    /// Only those that were made, or findings that began, longer ago than this
    #[serde(with = "humantime_serde")]
    #[param(value_type = Option<String>)]
    pub older_than: Option<Duration>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Sort {
    Cost,
    Age,
    Name,
}

/// An item's place in an order. It ends with the item's id, so it can be a cursor.
pub type SortKey = (i64, String, String);

/// A VM or a resource.
pub trait Item {
    fn attributes(&self) -> Attributes<'_>;
}

/// What lists filter and sort by.
pub struct Attributes<'a> {
    pub id: &'a str,
    name: &'a Option<String>,
    region: &'a Option<String>,
    type_name: &'a Option<String>,
    made_by: &'a Option<String>,
    made_at: Option<Time>,
    cost: &'a Option<Cost>,
    tags: &'a BTreeMap<String, String>,
}

impl Item for VmView {
    fn attributes(&self) -> Attributes<'_> {
        let Self { id, name, region, instance_type, launched_by, launched_at, cost, tags, .. } = self;
        Attributes {
            id,
            name,
            region,
            type_name: instance_type,
            made_by: launched_by,
            made_at: *launched_at,
            cost,
            tags,
        }
    }
}

impl Item for ResourceView {
    fn attributes(&self) -> Attributes<'_> {
        let Self { id, name, region, resource_type, created_by, created_at, cost, tags, .. } = self;
        Attributes { id, name, region, type_name: resource_type, made_by: created_by, made_at: *created_at, cost, tags }
    }
}

impl Attributes<'_> {
    pub fn is_selected_by(&self, selector: &Selector) -> bool {
        selector.matches(|key| self.tags.get(key).map(String::as_str))
    }
}

impl Refinement {
    pub(crate) fn admits(&self, item: &Attributes, now: Time) -> bool {
        self.fits(item) && self.is_old_enough(item.made_at, now)
    }

    pub(crate) fn admits_finding(&self, finding: &Finding, flagged: &Flagged, now: Time) -> bool {
        let asks_of_items = self.region.is_some() || self.instance_type.is_some() || self.launched_by.is_some();
        (!asks_of_items || flagged.attributes(finding).any(|item| self.fits(&item)))
            && self.is_old_enough(Some(finding.since), now)
    }

    pub(crate) fn is_narrowing(&self) -> bool {
        self.region.is_some() || self.instance_type.is_some() || self.launched_by.is_some() || self.older_than.is_some()
    }

    fn fits(&self, item: &Attributes) -> bool {
        let is = |wanted: &Option<String>, own: &Option<String>| {
            wanted.as_ref().is_none_or(|wanted| own.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(wanted.trim())))
        };
        let has = |part: &String| {
            item.made_by.as_ref().is_some_and(|name| name.to_lowercase().contains(&part.trim().to_lowercase()))
        };
        is(&self.region, item.region)
            && is(&self.instance_type, item.type_name)
            && self.launched_by.as_ref().is_none_or(has)
    }

    fn is_old_enough(&self, since: Option<Time>, now: Time) -> bool {
        self.older_than.is_none_or(|age| since.is_some_and(|since| now.since(since) > age))
    }
}

impl Sort {
    pub fn of(self, item: &impl Item) -> SortKey {
        let Attributes { cost, made_at, name, id, .. } = item.attributes();
        self.key(cost, made_at, name, id)
    }

    pub fn of_finding(self, finding: &Finding) -> SortKey {
        self.key(&finding.cost, Some(finding.since), &finding.name, &format!("{} {}", finding.id, finding.opened_at))
    }

    /// What is unknown goes last.
    fn key(self, cost: &Option<Cost>, since: Option<Time>, name: &Option<String>, id: &str) -> SortKey {
        let (number, text) = match self {
            Self::Cost => (!Cost::rank(cost), None),
            Self::Age => (since.unwrap_or(Time::MAX).millis(), None),
            Self::Name => (name.is_none().into(), name.as_ref()),
        };
        (number, text.map(|text| text.to_lowercase()).unwrap_or_default(), id.into())
    }
}
