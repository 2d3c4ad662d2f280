//! How the fleet's records and listings reach the ledger: on time, or as the world really delivers them.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use model::{ResourceKind, Time};

use super::fleet::{Cluster, END, Fleet, Hypervisor, MINUTE, Platform, Second};
use super::lookalikes::Lookalike;
use super::{listings, records};
use crate::harness::at;
use crate::sources::named::Cloud;
use crate::sources::resources::Site;

/// No clock is further from the truth, so no two are further apart than twice this.
pub const DRIFT: Second = MINUTE;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Conditions {
    Good,
    Bad,
}

/// Something that is listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feed {
    Ec2 {
        account: &'static str,
        region: &'static str,
    },
    Named {
        cloud: Cloud,
        account: &'static str,
        are_in_scale_sets: bool,
    },
    Maas,
    Nova,
    Hypervisor(Hypervisor),
    Kubernetes(&'static str),
    /// A Cluster API management cluster.
    Management(&'static str),
    JujuStatus {
        controller: &'static str,
        model: &'static str,
    },
    JujuModels(&'static str),
    /// Gardener's management cluster.
    Seed(&'static str),
    State {
        backend: &'static str,
        cluster: usize,
    },
    Stack(usize),
    MagnumClusters,
    Resources(Site, ResourceKind),
}

/// The feeds that tell of one cluster.
pub struct Feeds {
    pub cloud: Feed,
    pub claims: Option<Feed>,
    pub nodes: Option<Feed>,
    pub clusters: Option<Feed>,
}

impl Feeds {
    /// Those that it has at first.
    pub fn of(fleet: &Fleet, index: usize) -> Self {
        Self::at(fleet, index, 0)
    }

    pub fn at(fleet: &Fleet, index: usize, time: Second) -> Self {
        let Cluster { platform, cloud, hypervisor, name, label, account, region, .. } = fleet.clusters[index];
        let manager = fleet.clusters[index].manager_at(time);
        let cloud = match (platform, cloud) {
            (_, Some(cloud)) => Feed::Named {
                cloud,
                account,
                are_in_scale_sets: (platform, cloud) == (Platform::AutoScaling, Cloud::Azure),
            },
            _ if let Some(hypervisor) = hypervisor => Feed::Hypervisor(hypervisor),
            (Platform::JujuOnMaas, _) => Feed::Maas,
            (Platform::Magnum, _) => Feed::Nova,
            _ => Feed::Ec2 { account, region },
        };
        let (claims, clusters) = match platform {
            Platform::ClusterApi => (manager.map(Feed::Management), None),
            Platform::Gardener => (manager.map(Feed::Seed), None),
            Platform::Terraform => (manager.map(|backend| Feed::State { backend, cluster: index }), None),
            Platform::JujuOnMaas | Platform::JujuOnCloud => {
                (manager.map(|controller| Feed::JujuStatus { controller, model: name }), manager.map(Feed::JujuModels))
            }
            Platform::Magnum => (label.map(|_| Feed::Stack(index)), Some(Feed::MagnumClusters)),
            _ => (label.map(Feed::Kubernetes), None),
        };
        Self { cloud, claims, nodes: label.filter(|_| platform.has_nodes()).map(Feed::Kubernetes), clusters }
    }

    pub fn all(&self) -> impl Iterator<Item = Feed> + use<> {
        [Some(self.cloud), self.claims, self.nodes, self.clusters].into_iter().flatten()
    }
}

/// How far a source's clock is ahead.
#[derive(Clone, Copy)]
pub struct Clock(Second);

impl Clock {
    pub const TRUE: Self = Self(0);

    pub fn shows(self, time: Second) -> Time {
        Time::from_millis(at("08:00").millis() + 1000 * (time + self.0))
    }

    pub fn truth_of(time: Time) -> Second {
        (time.millis() - at("08:00").millis()) / 1000
    }
}

/// One import, or a `retire`.
pub struct Delivery {
    pub arrives_at: Second,
    /// `None` for a `retire`.
    pub content: Option<String>,
    pub query: String,
    pub is_damaged: bool,
    /// If it is a whole listing: of what, and when it was taken.
    pub read: Option<(Feed, Second)>,
}

pub fn deliveries(rng: &mut Rng, fleet: &Fleet, conditions: Conditions) -> Vec<Delivery> {
    let is_bad = conditions == Conditions::Bad;
    let [of_cloud, of_cluster] = [(); 2].map(|()| Clock(if is_bad { rng.i64(-DRIFT..=DRIFT) } else { 0 }));
    let mut deliveries = batches(rng, records::all(fleet, of_cloud, of_cluster), is_bad);

    let of_cluster_ever = |cluster| [0, END].into_iter().flat_map(move |time| Feeds::at(fleet, cluster, time).all());
    let of_resources = fleet.resources.iter().map(|resource| fleet.feed_of(resource));
    let feeds: BTreeSet<Feed> = (0..fleet.clusters.len()).flat_map(of_cluster_ever).chain(of_resources).collect();
    for feed in feeds {
        let clock = if matches!(
            feed,
            Feed::Ec2 { .. } | Feed::Named { .. } | Feed::Maas | Feed::Nova | Feed::Hypervisor(_) | Feed::Resources(..)
        ) {
            of_cloud
        } else {
            of_cluster
        };
        let down_from = rng.i64(MINUTE..120 * MINUTE);
        let outage = if is_bad && rng.u8(..3) == 0 { down_from..down_from + rng.i64(60..130) * MINUTE } else { 0..0 };
        // The first reads are taken together, as when the ledger is set up.
        let mut taken_at = rng.i64(0..5);
        while taken_at < END {
            if !outage.contains(&taken_at) {
                deliveries.extend(read(rng, fleet, feed, clock, taken_at, is_bad));
            }
            taken_at += if is_bad || matches!(feed, Feed::Resources(..)) {
                rng.i64(3 * MINUTE..20 * MINUTE)
            } else {
                rng.i64(4 * MINUTE..5 * MINUTE)
            };
        }
        // A last good round, by which every fault must have closed.
        deliveries.extend(read(rng, fleet, feed, clock, END, false));
    }
    if let Some((Lookalike::MistakenRetire, cluster)) = fleet.lookalike {
        deliveries.push(mistaken_retire(rng, fleet, cluster, &deliveries));
    }
    deliveries.sort_by_key(|delivery| delivery.arrives_at);
    deliveries
}

/// Someone forces the end of a cluster that has just been read, as of a while ago.
fn mistaken_retire(rng: &mut Rng, fleet: &Fleet, cluster: usize, deliveries: &[Delivery]) -> Delivery {
    let (feed, from) = (Feeds::of(fleet, cluster).claims, rng.i64(30 * MINUTE..120 * MINUTE));
    let is_due =
        |delivery: &&Delivery| delivery.read.is_some_and(|(read, taken_at)| Some(read) == feed && taken_at > from);
    let arrives_at = deliveries.iter().find(is_due).unwrap().arrives_at + 1;
    let query =
        format!("cluster={}&force=true&at={}", fleet.tag_of(cluster), Clock::TRUE.shows(arrives_at - 20 * MINUTE));
    Delivery { arrives_at, content: None, query, is_damaged: false, read: None }
}

fn read(rng: &mut Rng, fleet: &Fleet, feed: Feed, clock: Clock, taken_at: Second, is_bad: bool) -> Option<Delivery> {
    let is_spoiled = is_bad && taken_at > MINUTE && rng.u8(..8) == 0;
    let blind_to = if is_bad { rng.i64(0..MINUTE) } else { 0 };
    let (listing, query) = listings::Reader { fleet, clock, at: taken_at, blind_to }.listing(feed)?;
    let mut content = listing.to_string();
    if is_spoiled {
        let cut = rng.usize(1..content.len());
        content = listings::first_page(listing)
            .filter(|_| rng.bool())
            .map_or_else(|| content[..cut].into(), |it| it.to_string());
    }
    Some(Delivery {
        arrives_at: taken_at + if is_bad { rng.i64(0..2 * MINUTE) } else { 0 },
        content: Some(content),
        query: format!("{query}&complete=true&observed_at={}", clock.shows(taken_at)),
        is_damaged: is_spoiled,
        read: (!is_spoiled && fleet.distortion(feed, taken_at).is_none()).then_some((feed, taken_at)),
    })
}

/// Records come in files, so those that arrive close together are one import.
fn batches(rng: &mut Rng, mut records: Vec<records::Record>, is_bad: bool) -> Vec<Delivery> {
    rng.shuffle(&mut records);
    let mut files: BTreeMap<(Second, String), String> = BTreeMap::new();
    for record in records.iter().filter(|record| record.at < END) {
        let is_bad = is_bad && !record.is_prompt;
        let copies = if is_bad { [0, 1, 1, 1, 1, 1, 1, 1, 2, 2][rng.usize(..10)] } else { 1 };
        for _ in 0..copies {
            let (delay, period) = if is_bad { (rng.i64(0..10 * MINUTE), 5 * MINUTE) } else { (0, MINUTE) };
            let arrives_at = ((record.at + delay).max(0) / period + 1) * period;
            *files.entry((arrives_at, record.query.clone())).or_default() += &format!("{}\n", record.content);
        }
    }
    let delivery = |((arrives_at, query), content)| Delivery {
        arrives_at,
        content: Some(content),
        query,
        is_damaged: false,
        read: None,
    };
    files.into_iter().map(delivery).collect()
}
