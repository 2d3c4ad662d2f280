//! The filters and orders that lists of VMs and of findings share.

use std::time::Duration;

use cost::Cost;
use explain::{Finding, VmView};
use model::Time;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct Refinement {
    /// The dearest first, the oldest first, or by name
    #[param(inline)]
    pub sort: Option<Sort>,
    /// Only VMs in this region
    pub region: Option<String>,
    /// Only VMs of this type
    #[serde(rename = "type")]
    pub instance_type: Option<String>,
    /// Only VMs whose launcher has this text in its name
    pub launched_by: Option<String>,
    /// Only VMs that were launched, or findings that began, longer ago than this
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

impl Refinement {
    pub(crate) fn admits_vm(&self, vm: &VmView, now: Time) -> bool {
        self.fits(vm) && self.is_old_enough(vm.launched_at, now)
    }

    pub(crate) fn admits_finding<'a>(
        &self,
        finding: &Finding,
        mut vms: impl Iterator<Item = &'a VmView>,
        now: Time,
    ) -> bool {
        let asks_of_vms = self.region.is_some() || self.instance_type.is_some() || self.launched_by.is_some();
        (!asks_of_vms || vms.any(|vm| self.fits(vm))) && self.is_old_enough(Some(finding.since), now)
    }

    pub(crate) fn is_narrowing(&self) -> bool {
        self.region.is_some() || self.instance_type.is_some() || self.launched_by.is_some() || self.older_than.is_some()
    }

    fn fits(&self, vm: &VmView) -> bool {
        let is = |wanted: &Option<String>, own: &Option<String>| {
            wanted.as_ref().is_none_or(|wanted| own.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(wanted.trim())))
        };
        let has = |part: &String| {
            vm.launched_by.as_ref().is_some_and(|name| name.to_lowercase().contains(&part.trim().to_lowercase()))
        };
        is(&self.region, &vm.region)
            && is(&self.instance_type, &vm.instance_type)
            && self.launched_by.as_ref().is_none_or(has)
    }

    fn is_old_enough(&self, since: Option<Time>, now: Time) -> bool {
        self.older_than.is_none_or(|age| since.is_some_and(|since| now.since(since) > age))
    }
}

impl Sort {
    pub fn of_vm(self, vm: &VmView) -> SortKey {
        self.key(&vm.cost, vm.launched_at, &vm.name, &vm.id)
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
