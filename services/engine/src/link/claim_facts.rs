use std::collections::BTreeSet;

use model::classify::{Role, TaintClass};
use model::{At, ClaimId, Grace, Segments, Span, State, Tags, Time, segments};

use super::claim::Claim;
use super::linked_vm::LinkedVm;
use crate::fold::{ActiveTaint, Life};
use crate::index::WAITING_WORKLOADS;
use crate::load::Loader;

/// All that a rule about a claim looks at.
pub struct ClaimFacts {
    pub claim: Claim,
    /// Empty unless it is a Node that has had a taint which blocks Pods.
    pub placements: Vec<Placement>,
    /// The workloads that waited for a Node while a taint of this one was overdue.
    waiting_workloads: Vec<Claim>,
}

/// A span in which a Node is on one VM, or on none that is known. It may outlast its VM, and go on with the next of that name.
pub struct Placement {
    pub span: Span,
    pub vm: Option<LinkedVm>,
    /// The taints that are meant to clear, while the VM is not stopped. Each is as old as it has been since the VM's start.
    pub transient_taints: Segments<ActiveTaint>,
    /// The VM's; else the Node's labels.
    pub tags: Tags,
}

impl ClaimFacts {
    pub async fn load(loader: &Loader, claim: Claim, taint_grace: &Grace) -> Self {
        let mut placements = Vec::new();
        if claim.is_node() && claim.all_taints().any(|taint| taint.class != TaintClass::Soft) {
            for link in &claim.linked.links {
                let vm = LinkedVm::load_all(loader, &link.vm).await.into_iter().nth(link.life);
                placements.push(Placement::new(&claim, link.span, vm));
            }
            if placements.is_empty() {
                placements.push(Placement::new(&claim, Span::ALWAYS, None));
            }
        }
        let overdue = placements.iter().flat_map(|placement| placement.overdue(&claim, taint_grace)).reduce(Span::hull);
        let waiting_workloads = match overdue {
            Some(span) => waiting_workloads(loader, &claim, span).await,
            None => Vec::new(),
        };
        Self { claim, placements, waiting_workloads }
    }

    /// The workloads that wait because of any of these taints.
    pub fn blocked_by<'a>(&'a self, keys: &[String], at: impl At) -> impl Iterator<Item = &'a Claim> {
        self.waiting_workloads.iter().filter(move |workload| {
            let version = workload.at(at);
            let Role::Workload { blocked_by, blocked_by_unnamed } = &version.meaning.role else { return false };
            let tolerates = |key: &String| version.record.tolerations.iter().any(|own| own.is_empty() || own == key);
            let blocks = |key: &String| blocked_by.contains(key) || (*blocked_by_unnamed && !tolerates(key));
            at.is_within(workload.span()) && keys.iter().any(blocks)
        })
    }
}

impl Placement {
    fn new(node: &Claim, span: Span, vm: Option<LinkedVm>) -> Self {
        let mut placement = Self { span, vm, transient_taints: Vec::new(), tags: Tags::default() };
        placement.tags = placement.shown_vm().map_or_else(|| node.labels(), |life| life.versions.last().tags.clone());
        let taints: BTreeSet<(&str, &str)> = node.all_taints().map(|taint| (&*taint.key, &*taint.effect)).collect();
        for (key, effect) in taints {
            let own = segments(node.span().intersect(span), |now| placement.transient(node, key, effect, now));
            placement.transient_taints.extend(own);
        }
        placement
    }

    /// `None` unless a provider has shown it.
    pub fn shown_vm(&self) -> Option<&Life> {
        self.vm.as_ref().map(|vm| &vm.life).filter(|life| life.is_shown())
    }

    /// Whether its VM has ended, and it is a claim that is left behind.
    pub fn has_outlived_vm(&self, node: &Claim, at: impl At) -> bool {
        let Some(vm) = &self.vm else { return false };
        let own = vm.bindings.iter().find(|binding| binding.claim.id == node.id);
        at.has_reached(vm.life.alive().until) && own.is_some_and(|binding| binding.can_be_stale(at))
    }

    fn transient(&self, node: &Claim, key: &str, effect: &str, at: impl At) -> Option<ActiveTaint> {
        let taint = node.at(at).taint(key, effect)?;
        let since = self.transient_since(node, taint)?;
        let (is_stopped, started_at) = match self.shown_vm() {
            Some(life) => {
                let version = life.at(at);
                (version.state == State::Stopped, version.restarted_at.or(life.launched_at).unwrap_or(life.window.from))
            }
            None => (node.at(at).taints.iter().any(|other| other.class == TaintClass::Stopped), Time::MIN),
        };
        (!is_stopped).then(|| ActiveTaint { since: since.max(started_at), ..taint.clone() })
    }

    /// When a taint that is meant to clear was put on. Its owner's word outweighs what the key usually means.
    fn transient_since(&self, node: &Claim, taint: &ActiveTaint) -> Option<Time> {
        let records = || self.vm.iter().flat_map(|vm| &vm.bindings).map(|binding| binding.claim.record());
        match taint.class {
            TaintClass::Soft | TaintClass::Leaving => None,
            _ if records().any(|record| record.intended_taints.contains(&taint.key)) => None,
            TaintClass::Birth | TaintClass::Health | TaintClass::Silent | TaintClass::Stopped => Some(taint.since),
            TaintClass::Intended if records().any(|record| record.startup_taints.contains(&taint.key)) => {
                let is_from_birth = taint.added_at.is_none() && taint.since == node.versions.start();
                Some(if is_from_birth { node.born } else { taint.since })
            }
            TaintClass::Intended => None,
        }
    }

    /// From when each taint was read after its grace period.
    fn overdue(&self, node: &Claim, grace: &Grace) -> Vec<Span> {
        let grace = grace.for_tags(&self.tags);
        let overdue = |(span, taint): &(Span, ActiveTaint)| {
            Some(span.starting(node.seen(span.starting(taint.since + grace))?.at))
        };
        self.transient_taints.iter().filter_map(overdue).collect()
    }
}

async fn waiting_workloads(loader: &Loader, node: &Claim, span: Span) -> Vec<Claim> {
    let mut ids: Vec<ClaimId> = Vec::new();
    for scope in node.scopes() {
        let entries = loader.entries_within(&WAITING_WORKLOADS, scope, span).await;
        ids.extend(entries.into_iter().map(|entry| entry.claim));
    }
    Claim::load_all(loader, ids).await
}
