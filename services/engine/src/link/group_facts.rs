//! A group's launches, and its orchestrator's own records of it.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join_all;
use model::classify::Group;
use model::listing::{Series, VMS};
use model::{ClusterId, Scope, Span, Time};

use super::claim::{Claim, complete_listings};
use crate::entity::{GroupHour, GroupKey};
use crate::fold::Listings;
use crate::index::{Burst, ChurningHour, GROUP_FACTS, GROUPS_BY_NAME, GroupFact, LAUNCHES, Launch, WastedLaunch};
use crate::load::Loader;

/// Launches are loaded only around a burst, or where this many are wasted within this long.
pub struct StormLimits {
    pub fewest: usize,
    pub window: Duration,
}

/// All that a rule about a group looks at. Each list is in order of launch.
#[derive(Default)]
pub struct GroupFacts {
    pub wastes: Vec<WastedLaunch>,
    pub bursts: Vec<Burst>,
    pub churning_hours: Vec<ChurningHour>,
    /// Those of the VMs that churned.
    pub vm_listings: Vec<Listings>,
    pub launches: Vec<Launch>,
    /// Oldest first.
    pub records: Vec<Claim>,
}

/// One hour of a group's launches, in which a burst or a churn could begin.
#[derive(Default)]
pub struct HourFacts {
    /// With those of the next hour after them. Empty unless one had a short life, or the group has a record that could show a burst.
    pub launches: Vec<Launch>,
    /// How many of them are of this hour.
    pub own: usize,
    pub records: Vec<GroupRecord>,
}

pub struct GroupRecord {
    pub claim: Claim,
    pub listings: Vec<Listings>,
}

impl GroupFacts {
    pub async fn load(loader: &Loader, group: &GroupKey, limits: &StormLimits) -> Self {
        let mut facts = Self::default();
        for fact in loader.entries(&GROUP_FACTS, group).await {
            match fact {
                GroupFact::WastedLaunch(waste) => facts.wastes.push(waste),
                GroupFact::Burst(burst) => facts.bursts.push(burst),
                GroupFact::ChurningHour(hour) => facts.churning_hours.push(hour),
            }
        }
        let churned = facts.churning_hours.iter().flat_map(|hour| &hour.launches);
        let scopes: BTreeSet<&Scope> =
            churned.filter_map(|(_, launch)| launch.short_life.as_ref()?.scope.as_ref()).collect();
        let series = scopes.into_iter().flat_map(|scope| Series::not_cut_short(scope, VMS)).collect();
        facts.vm_listings = loader.all_listings(series).await;

        let suspects = facts.suspects(limits);
        let Some(first) = suspects.iter().min() else { return facts };
        let around =
            |launch: &&Launch| GroupHour::covering(group, launch.at - limits.window, launch.at + limits.window);
        let hours: BTreeSet<GroupHour> = suspects.iter().flat_map(around).collect();
        let records = group_records(loader, &first.group, first.cluster.as_ref()).await;
        let launches = join_all(hours.iter().map(|hour| loader.entries(&LAUNCHES, hour))).await.concat();
        Self { records, launches, ..facts }
    }

    pub fn wastes_in(&self, span: Span) -> &[WastedLaunch] {
        let position = |time: Time| self.wastes.partition_point(|waste| waste.launch.at < time);
        &self.wastes[position(span.from)..position(span.until)]
    }

    pub fn launches_in(&self, span: Span) -> &[Launch] {
        let position = |time: Time| self.launches.partition_point(|launch| launch.at < time);
        &self.launches[position(span.from)..position(span.until)]
    }

    /// The launches that could be a part of a storm.
    fn suspects(&self, limits: &StormLimits) -> Vec<&Launch> {
        let is_among_enough = |launch: &&Launch| {
            let around = Span::new(launch.at - limits.window, (launch.at + limits.window).next());
            self.wastes_in(around).len() >= limits.fewest
        };
        let wasted = self.wastes.iter().map(|waste| &waste.launch).filter(is_among_enough);
        wasted.chain(self.bursts.iter().flat_map(|burst| &burst.launches)).collect()
    }
}

impl HourFacts {
    pub async fn load(loader: &Loader, hour: &GroupHour) -> Self {
        let mut launches = loader.entries(&LAUNCHES, hour).await;
        let Some(first) = launches.first() else { return Self::default() };
        let mut records = Vec::new();
        for claim in group_records(loader, &first.group, first.cluster.as_ref()).await {
            records.push(GroupRecord { listings: complete_listings(loader, &claim).await, claim });
        }
        if records.is_empty() && launches.iter().all(|launch| launch.short_life.is_none()) {
            return Self::default();
        }
        let own = launches.len();
        launches.extend(loader.entries(&LAUNCHES, &hour.next()).await);
        Self { launches, own, records }
    }
}

/// The orchestrator's own records of a group, oldest first.
pub async fn group_records(loader: &Loader, group: &Group, cluster: Option<&ClusterId>) -> Vec<Claim> {
    let Some(cluster) = cluster else { return Vec::new() };
    let mut records = Claim::load_all(loader, loader.entries(&GROUPS_BY_NAME, &group.name).await).await;
    records.retain(|record| record.record().kind == group.kind && record.linked.clusters.contains(cluster));
    records.sort_by_key(|record| record.born);
    records
}
