//! What a poller can ask the ledger, to know what is worth asking its source.

use std::collections::BTreeSet;

use cost::Prices;
use engine::link::Cluster;
use engine::load::Loader;
use explain::{ResourceView, VmView};
use model::{ClusterId, Time};
use store::{Filter, FindingFilter, ResourceFilter, Snapshot, Tally, VmFilter};

use super::failure::Failure;
use super::poll_context::PollContext;
use crate::clock::now;

/// As many as `leaks` shows.
const DEAREST: usize = 5;
/// A cluster's VMs are tagged alike, so a few stand for all.
const SAMPLED: usize = 50;

/// One account's part of one region.
pub struct Location<'a> {
    pub scope: &'a str,
    pub account: &'a str,
    pub region: &'a str,
}

impl Location<'_> {
    fn filter(&self) -> Filter {
        Filter { account: Some(self.account.into()), ..Filter::present(now()) }
    }

    fn has(&self, vm: &VmView) -> bool {
        vm.region.as_deref() == Some(self.region)
    }

    async fn tallies(&self, snapshot: &mut Snapshot) -> Result<Vec<Tally>, Failure> {
        let mut tallies = snapshot.tallies(&self.filter()).await?;
        tallies.retain(|tally| tally.scope.as_deref() == Some(self.scope));
        Ok(tallies)
    }
}

impl PollContext {
    /// The VMs that a person will be shown, and whose launch no record tells of: those with findings, and the dearest of
    /// those that nothing owns.
    pub async fn vms_without_a_launcher(&self, location: &Location<'_>) -> Result<Vec<VmView>, Failure> {
        let (mut snapshot, filter) = (self.snapshot().await?, location.filter());
        let tallies = location.tallies(&mut snapshot).await?;
        let dearest = snapshot.dearest_unaccounted(&filter, &tallies, &Prices::default(), DEAREST).await?;
        let findings = snapshot.findings(&filter, &FindingFilter::default(), None, usize::MAX).await?;
        let ids: BTreeSet<_> = findings.into_iter().flat_map(|finding| finding.vms).collect();
        let only = VmFilter { ids: Some(ids.into_iter().collect()), alive: true, ..VmFilter::default() };
        let flagged = snapshot.vms(&filter, &only, None, usize::MAX).await?;
        let all = dearest.into_iter().map(|(vm, _)| vm).chain(flagged);
        Ok(all.filter(|vm| vm.launched_by.is_none() && location.has(vm)).collect())
    }

    /// The resources with findings whose creation no record tells of.
    pub async fn resources_without_a_creator(&self, location: &Location<'_>) -> Result<Vec<ResourceView>, Failure> {
        let (mut snapshot, filter) = (self.snapshot().await?, location.filter());
        let findings = snapshot.findings(&filter, &FindingFilter::default(), None, usize::MAX).await?;
        let ids = findings.into_iter().flat_map(|finding| finding.resources).map(|resource| resource.id).collect();
        let mut flagged = snapshot
            .resources(&filter, &ResourceFilter { ids: Some(ids), ..ResourceFilter::default() }, None, usize::MAX)
            .await?;
        flagged.retain(|resource| resource.created_by.is_none() && resource.region.as_deref() == Some(location.region));
        Ok(flagged)
    }

    /// Some VMs of each cluster that is not being read, less those that a statement of its end already covers. They are alive,
    /// unless only resources are left of it.
    pub async fn vms_of_unread_clusters(&self, location: &Location<'_>) -> Result<Vec<VmView>, Failure> {
        let mut snapshot = self.snapshot().await?;
        let with_vms: BTreeSet<String> =
            location.tallies(&mut snapshot).await?.into_iter().filter_map(|tally| tally.cluster).collect();
        let with_resources = snapshot.clusters_with_resources(&location.filter(), location.region).await?;
        let mut listings = snapshot.last_listings(Time::LATEST).await?;
        listings.retain(|listing| now().since(listing.at) <= self.ledger.stale_after);

        let mut found = Vec::new();
        for name in &with_vms | &BTreeSet::from_iter(with_resources) {
            let id = ClusterId::new(&name);
            let cluster = snapshot.load(|loader: Loader| async move { Cluster::load(&loader, &id).await }).await?;
            if listings.iter().any(|listing| cluster.scopes().contains(&listing.series.scope)) {
                continue;
            }
            let is_here = |place: model::Place| {
                place.account.is_none_or(|account| account == location.account)
                    && place.region.is_none_or(|region| region == location.region)
            };
            let ended_at =
                cluster.retirements.iter().filter(|end| is_here(end.place())).map(|end| end.stated_at()).max();
            let only = VmFilter { alive: with_vms.contains(&name), ..VmFilter::default() };
            let vms = snapshot.vms(&Filter { clusters: vec![name], ..location.filter() }, &only, None, SAMPLED).await?;
            found.extend(
                vms.into_iter().filter(|vm| location.has(vm) && (ended_at.is_none() || ended_at <= vm.launched_at)),
            );
        }
        Ok(found)
    }
}
