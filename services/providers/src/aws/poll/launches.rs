//! Asks CloudTrail who made the instances and resources that a person will be shown, where that was before the history that is read.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use async_trait::async_trait;
use ingest::live::{Failure, Location, Mode, PollContext, Poller};
use ingest::now;
use model::{ResourceId, Span, VmId};

use super::lookup::{EventHistory, KEPT_FOR};
use crate::aws::ids;

/// Each takes half a second.
const MOST_AT_ONCE: usize = 60;
const MOST_RESOURCES_AT_ONCE: usize = 20;
/// A record is dated by its call, which comes a little before or after the time that the instance gives.
const MARGIN: Duration = Duration::from_hours(1);

pub struct Launches {
    events: EventHistory,
    asked: HashSet<VmId>,
    asked_resources: HashSet<ResourceId>,
}

impl Launches {
    pub fn new(events: EventHistory) -> Self {
        Self { events, asked: HashSet::new(), asked_resources: HashSet::new() }
    }
}

#[async_trait]
impl Poller for Launches {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        let (place, now) = (self.events.client.whereabouts(context.timeout).await?, now());
        let mut vms = context.vms_without_a_launcher(&place.location()).await?;
        self.asked.retain(|asked| vms.iter().any(|vm| vm.id == *asked));
        vms.retain(|vm| !self.asked.contains(&vm.id) && vm.launched_at.is_none_or(|at| at > now - KEPT_FOR));
        // The first of each cluster goes before the second of any.
        let mut seen = HashMap::new();
        vms.sort_by_cached_key(|vm| *seen.entry(vm.cluster.clone()).and_modify(|number| *number += 1).or_insert(0));
        if vms.len() > MOST_AT_ONCE && context.mode == Mode::Once {
            context.warning =
                Some(format!("it asked who launched {MOST_AT_ONCE} of {} VMs; each scan asks for more", vms.len()));
        }
        context.rereads = true;
        for vm in vms.into_iter().take(MOST_AT_ONCE) {
            let window = Span::new(now - KEPT_FOR, vm.launched_at.map_or(now, |at| now.min(at + MARGIN)));
            self.events.read(("ResourceName", vm.id.local()), window, context).await?;
            self.asked.insert(vm.id);
        }
        self.ask_for_creators(&place.location(), context).await
    }
}

impl Launches {
    async fn ask_for_creators(&mut self, location: &Location<'_>, context: &mut PollContext) -> Result<(), Failure> {
        let (mut resources, now) = (context.resources_without_a_creator(location).await?, now());
        self.asked_resources.retain(|asked| resources.iter().any(|resource| resource.id == *asked));
        resources.retain(|resource| {
            !self.asked_resources.contains(&resource.id) && resource.created_at.is_none_or(|at| at > now - KEPT_FOR)
        });
        for resource in resources.into_iter().take(MOST_RESOURCES_AT_ONCE) {
            let window = Span::new(now - KEPT_FOR, resource.created_at.map_or(now, |at| now.min(at + MARGIN)));
            let name =
                if ids::is_classic_balancer(&resource.id) { resource.id.last_part() } else { &resource.provider_id };
            self.events.read(("ResourceName", name), window, context).await?;
            self.asked_resources.insert(resource.id);
        }
        Ok(())
    }
}
