//! Holds what a user would see after each import against what is true.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::Value;

use super::feeds::{Clock, DRIFT, Delivery, Feed, Feeds};
use super::fleet::{Cluster, Fault, Fleet, MINUTE, Second};
use crate::harness::{Json, brief};

const SKEW: Second = 2 * DRIFT;

pub struct Judge<'a> {
    fleet: &'a Fleet,
    /// Nothing is wrong, and every read is complete and timely.
    expects_silence: bool,
    /// When each whole listing that has arrived was taken.
    reads: BTreeMap<Feed, BTreeSet<Second>>,
    judged: BTreeSet<String>,
    /// For each fault, the furthest that it has been held to.
    demanded: BTreeMap<usize, Demand>,
    score: Score,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Demand {
    Open,
    Confirmed,
}

#[derive(Default)]
pub struct Score {
    counts: BTreeMap<String, usize>,
    pub failures: Vec<String>,
}

impl<'a> Judge<'a> {
    pub fn new(fleet: &'a Fleet, expects_silence: bool) -> Self {
        let (reads, judged, demanded) = Default::default();
        Self { fleet, expects_silence, reads, judged, demanded, score: Score::default() }
    }

    pub fn see(&mut self, delivery: &Delivery, leaks: &Value) {
        self.score.count("imports");
        if let Some((feed, taken_at)) = delivery.read {
            self.reads.entry(feed).or_default().insert(taken_at);
        }
        let now = Clock::TRUE.shows(delivery.arrives_at);

        let mut feeds = (0..self.fleet.clusters.len()).flat_map(|cluster| Feeds::of(self.fleet, cluster).all());
        let has_read_all = delivery.arrives_at > MINUTE || feeds.all(|feed| self.reads.contains_key(&feed));

        for finding in leaks.items() {
            if !self.judged.insert(format!("{} {} {}", finding["id"], finding["opened_at"], finding["confidence"])) {
                continue;
            }
            let (is_true, confidence) = (self.is_true(finding), finding["confidence"].text());
            self.score.count(&format!("{is_true} {confidence} findings"));
            if (self.expects_silence && has_read_all) || (!is_true && confidence == "confirmed") {
                let why = if is_true { "needless" } else { "false" };
                self.score.failures.push(format!(
                    "at {now}, a {why} {}, opened at {}",
                    brief(finding),
                    finding["opened_at"]
                ));
            }
        }

        for (index, fault) in self.fleet.faults.iter().enumerate() {
            let Some(demand) = self.demand(fault).filter(|demand| self.demanded.get(&index) < Some(demand)) else {
                continue;
            };
            self.demanded.insert(index, demand);
            let found = leaks
                .items()
                .iter()
                .find(|finding| finding["kind"] == fault.kind && subjects(finding).contains(&fault.subject.as_str()));
            if found.is_none_or(|finding| demand == Demand::Confirmed && finding["confidence"] != "confirmed") {
                self.score.failures.push(format!("at {now}, {fault:?} should be {demand:?}"));
            }
        }
    }

    /// Whether the condition held when the finding opened, clock skew aside.
    fn is_true(&self, finding: &Value) -> bool {
        let opened_at = Clock::truth_of(serde_json::from_value(finding["opened_at"].clone()).unwrap());
        let subjects = subjects(finding);
        let vms = || (0..self.fleet.vms.len()).filter(|&vm| subjects.contains(&self.fleet.vms[vm].id.as_str()));
        let is_wasted = |vm, at| ["orphan", "never-joined"].iter().any(|kind| self.fleet.vm_is(kind, vm, at));
        (opened_at - SKEW..=opened_at + SKEW).any(|at| match finding["kind"].text() {
            "stuck-provisioning" => self.fleet.claim_waits(subjects[0], at),
            "launch-storm" => vms().filter(|&vm| is_wasted(vm, at)).count() >= 5,
            kind => vms().any(|vm| self.fleet.vm_is(kind, vm, at)),
        })
    }

    /// What the listings that have arrived oblige the ledger to say of a fault.
    fn demand(&self, fault: &Fault) -> Option<Demand> {
        let feeds = Feeds::of(self.fleet, fault.cluster);
        let first_read = |feed: Feed, from: Second| self.reads.get(&feed)?.range(from + SKEW..).next().copied();
        let is_gone = self.fleet.clusters[fault.cluster].life.end <= fault.since;
        let needed = feeds
            .all()
            .filter(|&feed| !is_gone || feed == feeds.cloud || Some(feed) == feeds.clusters.or(feeds.claims));
        let evident_at =
            needed.map(|feed| first_read(feed, fault.since)).collect::<Option<Vec<_>>>()?.into_iter().max()?;

        let (grace, decider) = match fault.kind {
            "orphan" if is_gone => (15, feeds.clusters.or(feeds.claims)),
            "orphan" | "launch-storm" => (15, feeds.claims),
            "ghost" => (10, feeds.claims),
            "double-claim" => (0, feeds.claims),
            "stuck-provisioning" => (20, feeds.claims),
            "never-joined" => (20, feeds.nodes),
            "stuck-taint" => (15, feeds.nodes),
            _ => (60, feeds.claims),
        };
        let grace_from = if fault.is_dated { fault.since } else { evident_at };
        let opened_at = first_read(decider?, evident_at.max(grace_from + grace * MINUTE))?;
        // That a VM is still there, or that no other has taken its name, only its provider can show.
        let needs_provider = matches!(fault.kind, "orphan" | "launch-storm" | "never-joined")
            || (fault.kind == "ghost" && self.fleet.clusters[fault.cluster].cloud.is_some());
        Some(if needs_provider && first_read(feeds.cloud, opened_at).is_none() {
            Demand::Open
        } else {
            Demand::Confirmed
        })
    }

    pub fn score(mut self, seed: u64) -> Score {
        self.score.count("seeds");
        for (index, fault) in self.fleet.faults.iter().enumerate() {
            let was_due = self.demanded.contains_key(&index);
            self.score.count(&if was_due {
                format!("faults that fell due: {}", fault.kind)
            } else {
                "faults that were never read".into()
            });
        }
        let Cluster { platform, cloud, .. } = self.fleet.clusters[0];
        self.score
            .failures
            .iter_mut()
            .for_each(|failure| *failure = format!("seed {seed} ({platform:?}, {cloud:?}): {failure}"));
        self.score
    }
}

/// The VMs' own ids; else the claims' names.
fn subjects(finding: &Value) -> Vec<&str> {
    let nodes = finding["claims"]
        .column("id")
        .into_iter()
        .filter_map(|id| id.strip_prefix("claim:node-of-")?.split('@').next());
    match (finding["kind"].text(), finding["vms"].items()) {
        ("stuck-taint", _) => nodes.collect(),
        (_, []) => finding["claims"].column("name"),
        (_, vms) => vms.iter().map(|vm| vm.text().split_once(':').unwrap().1).collect(),
    }
}

impl Score {
    fn count(&mut self, what: &str) {
        *self.counts.entry(what.into()).or_default() += 1;
    }

    pub fn add(&mut self, other: Self) {
        other.counts.into_iter().for_each(|(what, count)| *self.counts.entry(what).or_default() += count);
        self.failures.extend(other.failures);
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.counts.iter().try_for_each(|(what, count)| writeln!(f, "{count:>9}  {what}"))?;
        writeln!(f, "{:>9}  failures", self.failures.len())
    }
}
