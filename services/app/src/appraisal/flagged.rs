//! The VMs and resources that findings are about, and what those cost together.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use cost::Cost;
use engine::load::Loader;
use explain::{Finding, ResourceView, VmView};
use model::{ResourceId, ResourceKind, Time, VmId};
use serde::{Deserialize, Serialize};
use store::FindingFilter;
use utoipa::ToSchema;

use crate::error::Error;
use crate::refinement::{Attributes, Item};
use crate::service::QueryContext;

/// Each as it was when its finding was last open.
#[derive(Default)]
pub struct Flagged {
    vms: HashMap<(VmId, Time), VmView>,
    resources: HashMap<(ResourceId, Time), ResourceView>,
}

/// What some findings waste, each once.
#[derive(Default)]
pub struct Wasted<'a> {
    vms: Vec<&'a VmView>,
    resources: Vec<&'a ResourceView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TeamCost {
    /// Null for the VMs and resources that have none.
    pub team: Option<String>,
    pub vms: u64,
    pub resources: u64,
    pub cost: Option<Cost>,
}

impl TeamCost {
    /// Such as `3 VMs and 1 resource`.
    pub fn size(&self) -> String {
        text::counts([(self.vms as usize, "VM"), (self.resources as usize, "resource")]).unwrap_or_default()
    }
}

impl Flagged {
    pub fn vms<'a>(&'a self, finding: &Finding) -> impl Iterator<Item = &'a VmView> {
        vm_keys(finding).filter_map(|key| self.vms.get(&key))
    }

    pub fn resource(&self, finding: &Finding) -> Option<&ResourceView> {
        self.resources.get(&resource_key(finding)?)
    }

    /// Of its VMs, or of its resource.
    pub fn attributes<'a>(&'a self, finding: &'a Finding) -> impl Iterator<Item = Attributes<'a>> {
        self.vms(finding).map(Item::attributes).chain(self.resource(finding).map(Item::attributes))
    }

    pub fn wasted_by<'a>(&'a self, findings: impl IntoIterator<Item = &'a Finding>) -> Wasted<'a> {
        let wasting: Vec<&Finding> = findings.into_iter().filter(|finding| finding.wastes_its_vms()).collect();
        let vms = wasting.iter().flat_map(|finding| self.vms(finding)).filter(|vm| vm.alive);
        let vms: BTreeMap<&VmId, &VmView> = vms.map(|vm| (&vm.id, vm)).collect();
        let is_in_a_vms_cost =
            |own: &ResourceView| own.kind == ResourceKind::Disk && own.vms.iter().any(|vm| vms.contains_key(vm));
        let resources =
            wasting.iter().filter_map(|finding| self.resource(finding)).filter(|own| !is_in_a_vms_cost(own));
        let resources: BTreeMap<&ResourceId, &ResourceView> = resources.map(|own| (&own.id, own)).collect();
        Wasted { vms: vms.into_values().collect(), resources: resources.into_values().collect() }
    }
}

impl Wasted<'_> {
    pub fn cost(&self) -> Option<Cost> {
        Cost::total_with(self.vms.iter().map(|vm| &vm.cost), self.resources.iter().map(|resource| &resource.cost))
    }

    /// The dearest first.
    pub fn by_team(&self) -> Vec<TeamCost> {
        let mut teams: BTreeMap<&Option<String>, Self> = BTreeMap::new();
        self.vms.iter().for_each(|vm| teams.entry(&vm.team).or_default().vms.push(vm));
        self.resources.iter().for_each(|resource| teams.entry(&resource.team).or_default().resources.push(resource));
        let of_team = |(team, own): (&Option<String>, Self)| TeamCost {
            team: team.clone(),
            vms: own.vms.len() as u64,
            resources: own.resources.len() as u64,
            cost: own.cost(),
        };
        let mut teams: Vec<TeamCost> = teams.into_iter().map(of_team).collect();
        teams.sort_by_key(|team| Reverse(Cost::rank(&team.cost)));
        teams
    }
}

impl QueryContext {
    /// All those that the filter and the query let through.
    pub async fn findings(&mut self, only: &FindingFilter) -> Result<(Vec<Finding>, Flagged), Error> {
        let mut findings = self.snapshot.findings(&self.filter, only, None, usize::MAX).await?;
        self.appraise(&mut findings).await.map(|flagged| (findings, flagged))
    }

    /// Gives findings of the store what their VMs and resources are like and cost, and whether the user keeps those.
    pub async fn appraise(&mut self, findings: &mut [Finding]) -> Result<Flagged, Error> {
        let at = self.filter.at;
        let load_vm = |loader: Loader, (id, time): (VmId, Time)| async move {
            let vm = VmView::load(&loader, &id, time.min(at), None).await;
            ((id, time), vm)
        };
        let load_resource = |loader: Loader, (id, time): (ResourceId, Time)| async move {
            let resource = ResourceView::load(&loader, &id, time.min(at), None).await?;
            Some(((id, time), resource))
        };
        let vms = Vec::from_iter(BTreeSet::from_iter(findings.iter().flat_map(vm_keys)));
        let resources = findings.iter().filter_map(resource_key).collect();
        let mut flagged = Flagged {
            vms: self.snapshot.load_each(vms, load_vm).await?.into_iter().collect(),
            resources: self.snapshot.load_each(resources, load_resource).await?.into_iter().flatten().collect(),
        };
        self.price(flagged.vms.values_mut().collect()).await?;
        self.price_resources(flagged.resources.values_mut().collect()).await?;
        for finding in findings {
            match flagged.resource(finding) {
                Some(resource) => finding.add_resource(resource, self.filter.now),
                None => finding.add_vms(&Vec::from_iter(flagged.vms(finding)), self.filter.now),
            }
        }
        Ok(flagged)
    }
}

fn vm_keys(finding: &Finding) -> impl Iterator<Item = (VmId, Time)> {
    finding.vms.iter().map(|id| (id.clone(), last_open(finding)))
}

fn resource_key(finding: &Finding) -> Option<(ResourceId, Time)> {
    Some((finding.resources.first()?.id.clone(), last_open(finding)))
}

fn last_open(finding: &Finding) -> Time {
    finding.episode().until.previous()
}
