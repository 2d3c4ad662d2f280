use std::collections::BTreeSet;

use futures::future::join_all;
use model::{At, Cursor, Intervals, ResourceKind, Segments, Span, Standing, Time, VmId, segments};

use super::attached_vm::lives_near;
use super::linked_resource::LinkedResource;
use super::resource_owner::ResourceOwner;
use crate::fold::{Life, ResourceLife};
use crate::load::Loader;

/// All that a rule about a resource looks at.
pub struct ResourceFacts {
    pub resource: LinkedResource,
    pub unheld_intervals: Vec<UnheldInterval>,
}

/// A span in which a resource has an owner, no claim holds it, and nothing is attached to it.
pub struct UnheldInterval {
    pub span: Span,
    /// When it was made, or last known to be used or held.
    pub since: Time,
    pub owner: ResourceOwner,
    /// The VMs that a load balancer sends traffic to.
    pub targets: Vec<Life>,
}

impl ResourceFacts {
    pub async fn load(loader: &Loader, resource: LinkedResource) -> Self {
        let life = &resource.life;
        let may_be_unused =
            |now: &Cursor| life.kind() == ResourceKind::LoadBalancer || resource.is_in_use(now) == Some(false);
        let is_unheld = |now: &Cursor| may_be_unused(now) && !resource.is_claimed(now);
        let unheld = Intervals::when(life.span(), is_unheld);

        let mut unheld_intervals = Vec::new();
        for whole in unheld.spans() {
            for (span, name) in segments(whole, |now| resource.owner_name(now)) {
                let Some(owner) = ResourceOwner::load(loader, &resource, &name).await else { continue };
                let moved_at = life.at(span.until.previous()).record.moved_at.map(Time::from);
                let since = moved_at.into_iter().fold(whole.from, Time::max);
                unheld_intervals.push(UnheldInterval {
                    span,
                    since,
                    owner,
                    targets: targets(loader, life, span).await,
                });
            }
        }
        Self { resource, unheld_intervals }
    }

    /// For all the time that it exists.
    pub fn standings(&self, left_over: &Intervals) -> Segments<Standing> {
        let resource = &self.resource;
        segments(resource.life.span(), |now| {
            Some(match self.unheld_intervals.iter().find(|interval| now.is_within(interval.span)) {
                Some(_) if left_over.contains(now) => Standing::Orphaned,
                Some(interval) => interval.standing(now),
                None if resource.is_claimed(now) || resource.is_in_use(now) == Some(true) => Standing::Claimed,
                None => Standing::Unowned,
            })
        })
    }
}

impl UnheldInterval {
    fn standing(&self, at: impl At) -> Standing {
        let is_covered = match &self.owner {
            ResourceOwner::Vm(vm) if at.is_within(vm.life.alive()) => return Standing::Claimed,
            ResourceOwner::Vm(vm) => at.has_reached(vm.life.end.as_ref().map(|end| end.at)),
            ResourceOwner::Cluster(cluster) => {
                let first_reads = cluster.claim_listings.iter().filter_map(|own| own.listings.first_time(Span::ALWAYS));
                at.has_reached(
                    first_reads.map(|read| read.at).chain(cluster.ends.iter().map(|ended| ended.end.at)).min(),
                )
            }
        };
        if is_covered { Standing::Pending } else { Standing::Uncovered }
    }
}

async fn targets(loader: &Loader, balancer: &ResourceLife, span: Span) -> Vec<Life> {
    let times = balancer.versions.times().filter(|&at| span.contains(at)).chain([span.from]);
    let ids: BTreeSet<VmId> = times.flat_map(|at| balancer.at(at).vms()).collect();
    join_all(ids.iter().map(|id| lives_near(loader, id, balancer))).await.into_iter().flatten().collect()
}
