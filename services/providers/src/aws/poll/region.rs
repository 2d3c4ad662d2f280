//! The pollers of one account in one region.

use std::time::Duration;

use async_trait::async_trait;
use ingest::live::{Failure, Mode, Optional, PollContext, Poller, PollerSpec, Side};
use tokio::sync::watch;

use super::client::AwsClient;
use super::eks::Clusters;
use super::instances::Ec2Poller;
use super::launches::Launches;
use super::lookup::{EventHistory, Lookup};
use super::resources::ResourcePoller;

pub struct Region {
    pub client: AwsClient,
    /// What its pollers' names begin with.
    pub prefix: String,
    /// How far back a first poll of CloudTrail reads. With `None`, that is not read.
    pub history: Option<Duration>,
    pub reads_resources: bool,
}

impl Region {
    /// Of one that the user or the login names.
    pub fn named_pollers(self) -> Vec<PollerSpec> {
        let (instances, others) = (Ec2Poller(self.client.clone()), self.follow_ups());
        let mut specs = vec![PollerSpec::new(format!("{}instances", self.prefix), Side::Vms, instances)];
        specs.extend(others.into_iter().map(|(name, side, poller)| match side {
            Side::History => PollerSpec { name, side, poller },
            _ => PollerSpec::new(name, side, Optional(poller)),
        }));
        specs.extend(self.resources(Optional(ResourcePoller(self.client.clone()))));
        specs
    }

    /// Of one that is merely enabled. Most such regions are empty, and some are forbidden.
    pub fn found_pollers(self) -> Vec<PollerSpec> {
        let (occupancy, watched) = watch::channel(Occupancy::default());
        let instances = Scout {
            inner: Optional(Ec2Poller(self.client.clone())),
            occupancy: occupancy.clone(),
            note: |known, has_any| known.has_instances = Some(has_any),
        };
        let resources = Scout {
            inner: Optional(ResourcePoller(self.client.clone())),
            occupancy,
            note: |known, has_any| known.has_resources = has_any,
        };
        let mut specs = vec![PollerSpec::new(format!("{}instances", self.prefix), Side::Vms, instances)];
        specs.extend(self.follow_ups().into_iter().map(|(name, side, poller)| {
            PollerSpec::new(name, side, WhereOccupied { inner: Optional(poller), occupancy: watched.clone() })
        }));
        specs.extend(self.resources(resources));
        specs
    }

    /// What is left behind is often all that a region has.
    fn resources(&self, poller: impl Poller + 'static) -> Option<PollerSpec> {
        self.reads_resources.then(|| PollerSpec::new(format!("{}resources", self.prefix), Side::Resources, poller))
    }

    fn follow_ups(&self) -> Vec<(String, Side, Box<dyn Poller>)> {
        let name = |own: &str| format!("{}{own}", self.prefix);
        let mut pollers: Vec<(_, _, Box<dyn Poller>)> =
            vec![(name("eks"), Side::FollowUp, Box::new(Clusters(self.client.clone())))];
        if let Some(history) = self.history {
            let events = EventHistory::new(self.client.clone());
            pollers.push((name("cloudtrail"), Side::History, Box::new(Lookup { events: events.clone(), history })));
            pollers.push((name("launches"), Side::FollowUp, Box::new(Launches::new(events))));
        }
        pollers
    }
}

#[derive(Clone, Copy, Default)]
struct Occupancy {
    /// `None` until they have been listed.
    has_instances: Option<bool>,
    has_resources: bool,
}

impl Occupancy {
    fn is_occupied(self) -> bool {
        self.has_instances == Some(true) || self.has_resources
    }
}

/// Lists a region's instances or its resources, and tells its other pollers whether there are any.
struct Scout<P> {
    inner: Optional<P>,
    occupancy: watch::Sender<Occupancy>,
    note: fn(&mut Occupancy, bool),
}

#[async_trait]
impl<P: Poller> Poller for Scout<P> {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        let outcome = self.inner.poll(context).await;
        context.is_idle = context.records() == 0;
        self.occupancy.send_modify(|known| (self.note)(known, !context.is_idle));
        outcome
    }
}

/// Asks nothing in an empty region, unless the user wants its history.
struct WhereOccupied {
    inner: Optional<Box<dyn Poller>>,
    occupancy: watch::Receiver<Occupancy>,
}

#[async_trait]
impl Poller for WhereOccupied {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        let is_wanted =
            |known: &Occupancy| known.is_occupied() || (known.has_instances.is_some() && context.mode != Mode::Follow);
        // A service waits here for as long as the region stays empty.
        let is_occupied = self.occupancy.wait_for(is_wanted).await.is_ok_and(|known| known.is_occupied());
        context.is_skipped = !is_occupied && context.history.is_none();
        if context.is_skipped { Ok(()) } else { self.inner.poll(context).await }
    }
}
