//! The VMs and unused resources that nothing is known to own. They are no findings, but they cost money all the same.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt;

use cost::Cost;
use explain::{ResourceView, VmView};
use model::Standing;
use serde::{Deserialize, Serialize};
use store::Tally;
use text::count;
use utoipa::ToSchema;

use crate::error::Error;
use crate::service::QueryContext;

const SHOWN: usize = 5;
/// So many are looked at one by one. The others are priced by their types, and taken not to be kept.
const LOOKED_AT: usize = 50;
const LOOKED_AT_WITH_BILLS: usize = 2000;

/// The alive VMs that are unowned or uncovered, less those that the user keeps.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WorthALook {
    pub vms: u64,
    pub cost: Option<Cost>,
    /// Up to five, the dearest first.
    pub dearest: Vec<VmView>,
    /// `[[owner]]` rules for those that look like the work of an image builder or a CI runner, as TOML.
    pub owner_rules: Vec<String>,
    pub unused: UnusedResources,
}

/// The resources that nothing is attached to and that are unowned or uncovered, less those that the user keeps.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct UnusedResources {
    pub resources: u64,
    pub cost: Option<Cost>,
    /// Up to five, the dearest first.
    pub dearest: Vec<ResourceView>,
}

/// Such as `2 unused resources, unowned or uncovered, for 16.00 USD a month (estimated)`.
impl fmt::Display for UnusedResources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, unowned or uncovered", count(self.resources as usize, "unused resource"))?;
        self.cost.iter().try_for_each(|cost| write!(f, ", for {cost}"))
    }
}

pub async fn worth_a_look(reader: &mut QueryContext, tallies: &[Tally]) -> Result<WorthALook, Error> {
    let limit = if reader.billed_months.is_empty() { LOOKED_AT } else { LOOKED_AT_WITH_BILLS };
    let unused = unused_resources(reader, limit).await?;
    let (mut vms, looked_at): (Vec<VmView>, Vec<&Tally>) =
        reader.snapshot.dearest_unaccounted(&reader.filter, tallies, &reader.prices, limit).await?.into_iter().unzip();
    vms.retain(|vm| !vm.is_kept(reader.filter.now));
    reader.price(vms.iter_mut().collect()).await?;

    let others = tallies.iter().filter(|tally| tally.is_unaccounted()).map(|tally| {
        let own = looked_at.iter().filter(|other| other.facets == tally.facets).count() as u64;
        (tally.rate(&reader.prices), tally.vms.saturating_sub(own))
    });
    let rates: Vec<_> = vms.iter().map(|vm| (vm.cost.as_ref().map(Cost::rate), 1)).chain(others).collect();
    let rule_for = |vm: &VmView| {
        providers::suggested_owner_rule(vm.name.as_deref(), vm.key_name.as_deref(), |key| vm.tags.contains_key(key))
    };
    let owner_rules: BTreeSet<String> =
        vms.iter().filter(|vm| vm.standing == Some(Standing::Unowned)).filter_map(rule_for).collect();

    let mut cost = Cost::of(rates.iter().cloned());
    if let Some(total) = &mut cost {
        vms.iter().flat_map(|vm| &vm.cost).for_each(|own| total.count_unpriced_of(own));
    }
    vms.sort_by_cached_key(|vm| (Reverse(Cost::rank(&vm.cost)), vm.launched_at, vm.id.clone()));
    vms.truncate(SHOWN);
    Ok(WorthALook {
        vms: rates.iter().map(|(_, vms)| vms).sum(),
        cost,
        dearest: vms,
        owner_rules: owner_rules.into_iter().collect(),
        unused,
    })
}

async fn unused_resources(reader: &mut QueryContext, looked_at: usize) -> Result<UnusedResources, Error> {
    let all = reader.snapshot.unaccounted_resources(&reader.filter).await?;
    let mut listed: Vec<_> =
        all.into_iter().map(|(id, facets)| (Cost::of_resources([(facets.rate(&reader.prices), 1)]), id)).collect();
    listed.sort_by_cached_key(|(cost, id)| (Reverse(Cost::rank(cost)), id.clone()));
    let resources = listed.len() as u64;
    let others = listed.split_off(looked_at.min(listed.len()));
    let mut dearest = reader.resources_by_id(listed.into_iter().map(|(_, id)| id).collect()).await?;
    let cost = Cost::total_with([], dearest.iter().map(|own| &own.cost).chain(others.iter().map(|(cost, _)| cost)));
    dearest.sort_by_key(|own| (Reverse(Cost::rank(&own.cost)), own.created_at));
    dearest.truncate(SHOWN);
    Ok(UnusedResources { resources, cost, dearest })
}
