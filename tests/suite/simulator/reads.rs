//! The good reads that have arrived, and what they oblige the ledger to say of a fault.

use std::collections::{BTreeMap, BTreeSet};

use super::feeds::{DRIFT, Feed, Feeds};
use super::fleet::{Fault, Fleet, MINUTE, Platform, Second};

pub const SKEW: Second = 2 * DRIFT;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Demand {
    Open,
    Confirmed,
}

/// When each whole and true listing was taken.
#[derive(Default)]
pub struct Reads(BTreeMap<Feed, BTreeSet<Second>>);

impl Reads {
    pub fn add(&mut self, feed: Feed, taken_at: Second) {
        self.0.entry(feed).or_default().insert(taken_at);
    }

    pub fn has_any(&self, feed: Feed) -> bool {
        self.0.contains_key(&feed)
    }

    /// The first that is after a time by any clock.
    fn first(&self, feed: Feed, after: Second) -> Option<Second> {
        self.0.get(&feed)?.range(after + SKEW..).next().copied()
    }

    /// When each of the feeds had been read once more.
    pub fn round(&self, feeds: &[Feed], after: Second) -> Option<Second> {
        feeds.iter().map(|&feed| self.first(feed, after)).collect::<Option<Vec<_>>>()?.into_iter().max()
    }

    pub fn two_rounds(&self, feeds: &[Feed], after: Second) -> Option<Second> {
        self.round(feeds, self.round(feeds, after)?)
    }

    /// The end of a fault's grace period. Unless a record dates its start, that runs from when it is first seen.
    pub fn due_at(&self, fleet: &Fleet, fault: &Fault) -> Option<Second> {
        let evident_at = self.round(&needed_for(fleet, fault), fault.span.start)?;
        let grace = match fault.kind {
            "double-claim" | "outside-termination" => 0,
            "ghost" => 10,
            "orphan" | "launch-storm" | "stuck-taint" => 15,
            "stuck-provisioning" | "never-joined" | "lost-node" => 20,
            _ => 60,
        };
        Some(evident_at.max(grace * MINUTE + if fault.is_dated { fault.span.start } else { evident_at }))
    }

    pub fn demand(&self, fleet: &Fleet, fault: &Fault) -> Option<Demand> {
        let (feeds, cluster) = (Feeds::of(fleet, fault.cluster), &fleet.clusters[fault.cluster]);
        if fault.kind == "leftover" {
            return self.two_rounds(&needed_for(fleet, fault), self.due_at(fleet, fault)?).map(|_| Demand::Open);
        }
        let decider = match fault.kind {
            "stuck-deleting" if fault.subject == cluster.name => feeds.clusters,
            "orphan" if cluster.life.end <= fault.span.start => feeds.clusters.or(feeds.claims),
            "never-joined" | "lost-node" | "stuck-taint" => feeds.nodes,
            _ => feeds.claims,
        };
        let opened_at = self.first(decider?, self.due_at(fleet, fault)?)?;
        let is_confirmed = match fault.kind {
            // Not every orphan can be proved, so the share that is confirmed is counted instead.
            "orphan" => false,
            // Only AWS tells a member's lifecycle.
            "never-joined" | "lost-node" if cluster.platform == Platform::AutoScaling && cluster.cloud.is_some() => {
                false
            }
            // A Node may be on a VM that came and went between two reads of the hypervisor.
            "never-joined" | "lost-node" if cluster.hypervisor.is_some() => false,
            // No claim shows that the VM was still there, so the provider must, by its own clock.
            "never-joined" | "lost-node" if cluster.platform == Platform::AutoScaling => {
                self.round(&needed_for(fleet, fault), opened_at + SKEW).is_some()
            }
            "launch-storm" | "never-joined" | "lost-node" => self.round(&needed_for(fleet, fault), opened_at).is_some(),
            // That no other VM has taken its name, only its provider can show.
            "ghost" if cluster.cloud.is_some() || cluster.hypervisor.is_some() => {
                self.first(feeds.cloud, opened_at).is_some()
            }
            _ => true,
        };
        Some(if is_confirmed { Demand::Confirmed } else { Demand::Open })
    }
}

/// The feeds that tell of a fault. A cluster that is gone has few left.
pub fn needed_for(fleet: &Fleet, fault: &Fault) -> Vec<Feed> {
    let (feeds, is_gone) =
        (Feeds::of(fleet, fault.cluster), fleet.clusters[fault.cluster].life.end <= fault.span.start);
    feeds
        .all()
        .filter(|&feed| !is_gone || feed == feeds.cloud || Some(feed) == feeds.clusters.or(feeds.claims))
        .chain(fleet.resource(&fault.subject).map(|resource| fleet.feed_of(resource)))
        .collect()
}
