//! Gives VMs, resources and findings their costs. Prices apply here, when a query is answered, so changing them folds
//! nothing anew.

mod billed;
mod flagged;

use cost::{BilledDay, Cost, Rate, Tariff};
use engine::load::Loader;
use explain::{Attached, ResourceView, VmView, attached_to};
use model::{ResourceId, ResourceKind, Span, State, Time, VmId};
use store::{ResourceFilter, VmFilter};

use crate::error::Error;
use crate::service::QueryContext;
pub use flagged::{Flagged, TeamCost, Wasted};

impl QueryContext {
    pub async fn vms(&mut self, only: &VmFilter, after: Option<&str>, limit: usize) -> Result<Vec<VmView>, Error> {
        let mut vms = self.snapshot.vms(&self.filter, only, after, limit).await?;
        self.price(vms.iter_mut().collect()).await.map(|()| vms)
    }

    pub async fn resources(
        &mut self,
        only: &ResourceFilter,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<ResourceView>, Error> {
        let mut resources = self.snapshot.resources(&self.filter, only, after, limit).await?;
        self.price_resources(resources.iter_mut().collect()).await.map(|()| resources)
    }

    /// Those of them that exist.
    pub async fn resources_by_id(&mut self, ids: Vec<ResourceId>) -> Result<Vec<ResourceView>, Error> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let limit = ids.len();
        self.resources(&ResourceFilter { ids: Some(ids), ..ResourceFilter::default() }, None, limit).await
    }

    /// With their disks.
    pub async fn price(&mut self, mut vms: Vec<&mut VmView>) -> Result<(), Error> {
        vms.retain(|vm| vm.alive);
        self.price_without_disks(vms.iter_mut().map(|vm| &mut **vm).collect()).await?;
        if self.has_resources {
            let attached = self.attached(vms.iter().map(|vm| (vm.id.clone(), self.filter.at)).collect()).await?;
            vms.into_iter().zip(attached).for_each(|(vm, attached)| vm.cost = with_disks(vm, &attached));
        }
        Ok(())
    }

    pub async fn price_without_disks(&mut self, mut vms: Vec<&mut VmView>) -> Result<(), Error> {
        vms.retain(|vm| vm.alive && vm.state != State::Stopped);
        let now = self.filter.now.min(self.filter.at);
        let billed = self.billed_days(vms.iter().map(|vm| vm.id.clone()).collect(), Span::instant(now)).await?;
        for vm in vms {
            let of_this_life = |day: &&BilledDay| day.running.spans().any(|span| Some(span.until) > vm.launched_at);
            let days = billed.get(&vm.id).into_iter().flatten().filter(of_this_life).cloned().collect();
            let tariff = Tariff { of_type: self.prices.rate(&vm.provider, vm.instance_type.as_deref()), days };
            vm.cost = Cost::of([(tariff.rate_at(now), 1)]);
        }
        Ok(())
    }

    pub async fn price_resources(&mut self, mut resources: Vec<&mut ResourceView>) -> Result<(), Error> {
        resources.retain(|resource| resource.ended_at.is_none());
        let now = self.filter.now.min(self.filter.at);
        let names = resources.iter().map(|resource| vec![billed::name_of_resource(resource)]).collect();
        for (resource, days) in resources.into_iter().zip(self.days_billed_as(names, Span::instant(now)).await?) {
            let tariff = Tariff { of_type: self.prices.resource_rate(resource.sort()), days };
            resource.cost = Cost::of_resources([(tariff.rate_at(now), 1)]);
        }
        Ok(())
    }

    /// What is attached to each VM at its time, with its cost.
    pub async fn attached(&mut self, vms: Vec<(VmId, Time)>) -> Result<Vec<Vec<Attached>>, Error> {
        let load = |loader: Loader, (id, at): (VmId, Time)| async move { attached_to(&loader, &id, at).await };
        let mut attached = self.snapshot.load_each(vms, load).await?;
        self.price_resources(attached.iter_mut().flatten().filter_map(|own| own.resource.as_mut()).collect()).await?;
        Ok(attached)
    }
}

/// Takes a VM that is priced without its disks.
pub fn with_disks<'a>(vm: &VmView, attached: impl IntoIterator<Item = &'a Attached>) -> Option<Cost> {
    let disks: Vec<Option<Cost>> = disk_rates(attached).map(|rate| Cost::of_resources([(rate, 1)])).collect();
    Cost::total_with((vm.state != State::Stopped).then_some(&vm.cost), &disks)
}

/// A VM's share of each of its disks that has been listed.
pub fn disk_rates<'a>(attached: impl IntoIterator<Item = &'a Attached>) -> impl Iterator<Item = Option<Rate>> {
    let disks =
        attached.into_iter().filter_map(|own| own.resource.as_ref()).filter(|own| own.kind == ResourceKind::Disk);
    disks.map(|disk| Some(disk.cost.as_ref()?.rate().shared_by(disk.vms.len().max(1))))
}
