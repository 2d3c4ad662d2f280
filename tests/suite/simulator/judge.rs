//! Holds what a user would see after each import against what is true.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::feeds::{Clock, Conditions, Delivery, Feed, Feeds};
use super::fleet::{BOOT, Cluster, Fault, Fleet, MAX, MINUTE, Platform, Second, Vm};
use super::reads::{Demand, Reads, SKEW, needed_for};
use super::score::Score;
use super::{World, harm};
use crate::harness::{Json, brief};

pub struct Judge<'a> {
    fleet: &'a Fleet,
    world: World,
    now: Second,
    reads: Reads,
    judged: BTreeSet<String>,
    /// By id, since when each false suspicion has been open.
    suspicions: BTreeMap<String, Second>,
    /// In the order of the fleet's faults.
    progress: Vec<Progress>,
    score: Score,
}

#[derive(Clone, Default)]
struct Progress {
    /// The furthest that the ledger has been held to.
    demanded: Option<Demand>,
    has_had_two_rounds: bool,
    has_closed: bool,
}

impl<'a> Judge<'a> {
    pub fn new(fleet: &'a Fleet, world: World) -> Self {
        let (reads, judged, suspicions, score) = Default::default();
        let progress = vec![Progress::default(); fleet.faults.len()];
        Self { fleet, world, now: 0, reads, judged, suspicions, progress, score }
    }

    pub fn see(&mut self, delivery: &Delivery, leaks: &Value) {
        self.score.count("imports");
        self.now = delivery.arrives_at;
        if let Some((feed, taken_at)) = delivery.read {
            self.reads.add(feed, taken_at);
        }
        leaks.items().iter().for_each(|finding| self.see_finding(finding));
        if !self.world.has_namesakes {
            self.see_suspicions(leaks);
        }
        for (index, fault) in self.fleet.faults.iter().enumerate() {
            let is_its =
                |finding: &&Value| finding["kind"] == fault.kind && subjects(finding).contains(&fault.subject.as_str());
            self.see_fault(index, fault, leaks.items().iter().find(is_its));
        }
    }

    pub fn see_plan(&mut self, plan: &Value) {
        for step in plan.items() {
            for command in step["commands"].items().iter().map(Json::text) {
                if self.judged.insert(command.into()) {
                    self.score.count("commands");
                }
                let harmed = harm::done_by(self.fleet, step, command, self.now);
                if !harmed.is_empty() && self.judged.insert(format!("harm by {command}")) {
                    self.fail(format!("`{command}` would harm {harmed:?}"));
                }
            }
        }
    }

    fn fail(&mut self, why: String) {
        self.score.failures.push(format!("at {}, {why}", Clock::TRUE.shows(self.now)));
    }

    /// Those of the clusters that are there now.
    fn feeds(&self) -> Vec<Feed> {
        let living =
            (0..self.fleet.clusters.len()).filter(|&cluster| self.fleet.clusters[cluster].life.contains(&self.now));
        living.flat_map(|cluster| Feeds::of(self.fleet, cluster).all()).collect()
    }

    fn see_finding(&mut self, finding: &Value) {
        if !self.judged.insert(format!("{} {} {}", finding["id"], finding["opened_at"], finding["confidence"])) {
            return;
        }
        let (is_true, confidence) = (self.was_true(finding), finding["confidence"].text());
        self.score.count(&format!("{is_true} {confidence} findings"));
        if is_true {
            self.score.count(&format!("true {confidence} findings: {}", finding["kind"].text()));
        }
        let has_read_all = self.now > MINUTE || self.feeds().into_iter().all(|feed| self.reads.has_any(feed));
        let is_needless =
            self.world.is_calm() && has_read_all && (confidence == "confirmed" || !self.was_booting_at_first(finding));
        if is_needless || (!is_true && confidence == "confirmed") {
            let why = if is_true { "needless" } else { "false" };
            self.fail(format!("a {why} {}, opened at {}", brief(finding), finding["opened_at"]));
        }
    }

    /// The first read cannot tell a VM that has just been started from one whose kubelet has died, if it gives no start.
    fn was_booting_at_first(&self, finding: &Value) -> bool {
        let is_booting =
            |vm: &Vm| subjects(finding).contains(&vm.id.as_str()) && (-BOOT..MINUTE).contains(&vm.pause.end);
        finding["kind"] == "stuck-taint" && self.now <= MINUTE && self.fleet.vms.iter().any(is_booting)
    }

    fn see_suspicions(&mut self, leaks: &Value) {
        let mut before = std::mem::take(&mut self.suspicions);
        for finding in leaks.items().iter().filter(|finding| finding["confidence"] == "suspected") {
            let resource = self.fleet.resource(subjects(finding)[0]);
            if self.is_true(finding, self.now)
                || self.was_true(finding)
                || resource.is_some_and(|it| it.may_stay_suspected)
            {
                continue;
            }
            let id = finding["id"].text();
            let since = before.remove(id).unwrap_or(self.now);
            self.suspicions.insert(id.into(), since);
            let feeds = Vec::from_iter(self.feeds().into_iter().chain(resource.map(|it| self.fleet.feed_of(it))));
            if self.reads.two_rounds(&feeds, since).is_some() && self.judged.insert(format!("lasting {id}")) {
                self.fail(format!("a false {} has outlasted two good rounds", brief(finding)));
            }
        }
    }

    fn see_fault(&mut self, index: usize, fault: &Fault, finding: Option<&Value>) {
        // Only one record tells of it, and that may be lost.
        if fault.kind == "outside-termination" && self.world.conditions == Conditions::Bad {
            return;
        }
        let feeds = needed_for(self.fleet, fault);
        if self.now >= fault.span.end - SKEW {
            if !self.progress[index].has_closed && self.reads.round(&feeds, fault.span.end + MINUTE).is_some() {
                self.progress[index].has_closed = true;
                if finding.is_some() {
                    self.fail(format!("{fault:?} should have closed"));
                }
            }
            return;
        }

        let is_confirmed = finding.is_some_and(|finding| finding["confidence"] == "confirmed");
        let demand = self.reads.demand(self.fleet, fault);
        if demand > self.progress[index].demanded {
            self.progress[index].demanded = demand;
            if finding.is_none() || (demand == Some(Demand::Confirmed) && !is_confirmed) {
                self.fail(format!("{fault:?} should be {:?}", demand.unwrap()));
            }
        }
        let two_rounds = self.reads.due_at(self.fleet, fault).and_then(|due| self.reads.two_rounds(&feeds, due));
        // People take VMs out of a state on purpose.
        let can_be_proved =
            fault.kind == "orphan" && self.fleet.clusters[fault.cluster].platform != Platform::Terraform;
        if can_be_proved && two_rounds.is_some() && !self.progress[index].has_had_two_rounds {
            self.progress[index].has_had_two_rounds = true;
            self.score.orphans += 1;
            self.score.confirmed_orphans += usize::from(is_confirmed);
            let checks = finding.into_iter().flat_map(|finding| finding["checks"].items());
            for check in checks.filter(|check| check["passed"] == false) {
                self.score.count(&format!("orphans that stayed suspected by {}", check["name"].text()));
            }
        }
    }

    /// Whether the condition held when the finding opened.
    fn was_true(&self, finding: &Value) -> bool {
        self.is_true(finding, Clock::truth_of(serde_json::from_value(finding["opened_at"].clone()).unwrap()))
    }

    /// Whether the condition held at a time, clock skew aside.
    fn is_true(&self, finding: &Value, at: Second) -> bool {
        let subjects = subjects(finding);
        let vms: Vec<usize> =
            (0..self.fleet.vms.len()).filter(|&vm| subjects.contains(&self.fleet.vms[vm].id.as_str())).collect();
        let is_wasted = |vm, at| ["orphan", "never-joined"].iter().any(|kind| self.fleet.vm_is(kind, vm, at));
        (at - SKEW..=at + SKEW).any(|at| match finding["kind"].text() {
            "stuck-provisioning" => self.fleet.claim_waits(subjects[0], at),
            "launch-storm" => vms.iter().filter(|&&vm| is_wasted(vm, at)).count() >= 5,
            "churn" => vms.iter().filter(|&&vm| self.fleet.vm_is("churn", vm, at)).count() >= 5,
            "leftover" => self.fleet.resource(subjects[0]).unwrap().leaked.contains(&at),
            "stuck-deleting" if vms.is_empty() => {
                self.fleet.clusters.iter().any(|it| it.name == subjects[0] && it.deleting.contains(&at))
            }
            kind => vms.iter().any(|&vm| self.fleet.vm_is(kind, vm, at)),
        })
    }

    pub fn score(mut self, seed: u64) -> Score {
        self.score.count("seeds");
        for (fault, progress) in self.fleet.faults.iter().zip(self.progress.clone()) {
            self.score.count(&match progress.demanded {
                Some(_) => format!("faults that fell due: {}", fault.kind),
                None => "faults that were mended before a read was due".into(),
            });
            if !progress.has_closed && fault.span.end < MAX {
                self.fail(format!("{fault:?} was never read once mended"));
            }
        }
        let lookalike = self.fleet.lookalike.map(|(lookalike, _)| lookalike);
        lookalike.into_iter().for_each(|lookalike| self.score.count(&format!("lookalikes: {lookalike:?}")));
        let Cluster { platform, cloud, hypervisor, .. } = self.fleet.clusters[0];
        for failure in &mut self.score.failures {
            *failure = format!("seed {seed} ({platform:?}, {cloud:?}, {hypervisor:?}, {lookalike:?}): {failure}");
        }
        self.score
    }
}

/// The VMs' own ids, or the resource's; else the claims' names.
fn subjects(finding: &Value) -> Vec<&str> {
    let nodes = finding["claims"]
        .column("id")
        .into_iter()
        .filter_map(|id| id.strip_prefix("claim:node-of-")?.split('@').next());
    match (finding["kind"].text(), finding["vms"].items()) {
        ("stuck-taint", _) => nodes.collect(),
        ("leftover", _) => finding["resources"].column("id"),
        (_, []) => finding["claims"].column("name"),
        (_, vms) => vms.iter().map(|vm| vm.text().split_once(':').unwrap().1).collect(),
    }
}
