//! The findings as a person counts them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use cost::Cost;
use engine::rules::FindingCause;
use engine::rules::leftover::LeftBy;
use engine::rules::orphan::OrphanReason;
use model::{CauseId, FindingId, ResourceId, ResourceKind, Time, VmId};
use strum::VariantArray;

use crate::finding::{Finding, Reason, StoredFinding};

/// A storm and its children have one cause. So have the findings of one kind and reason, in one cluster and one team;
/// and outside any cluster, the leftovers of one VM.
pub(crate) fn cause_id(StoredFinding { id, parent, facets, condition, .. }: &StoredFinding) -> CauseId {
    let detail = match (&condition.cause, parent) {
        (_, Some(storm)) => return CauseId::new(&[storm]),
        (FindingCause::LaunchStorm(_), _) => return CauseId::new(&[id]),
        (FindingCause::Churn(_), _) => return CauseId::new(&[id]),
        (FindingCause::StuckTaint(taint), _) => taint.keys.first().map(String::as_str),
        (FindingCause::Custom(custom), _) => Some(custom.rule.as_str()),
        (FindingCause::OutsideTermination(ended), _) => Some(ended.principal.as_str()),
        (FindingCause::Leftover(leftover), _) => match &leftover.left_by {
            LeftBy::Vm { vm, .. } if facets.cluster.is_none() => Some(vm.id.as_str()),
            _ => None,
        },
        (FindingCause::Orphan(orphan), _) => {
            if let OrphanReason::Expired { rule, .. } = &orphan.reason {
                Some(rule.as_str())
            } else {
                None
            }
        }
        _ => None,
    };
    let reason = Reason::of(&condition.cause).map(|reason| reason.to_string());
    let parts =
        [reason.as_deref(), detail, facets.account.as_deref(), facets.cluster.as_deref(), facets.team.as_deref()];
    CauseId::new(&[&[condition.cause.kind().name()][..], &parts.map(Option::unwrap_or_default)].concat())
}

/// Findings of one cause. A storm stands for its children.
pub struct Cause<'a> {
    /// The first to have opened.
    pub first: &'a Finding,
    pub others: Vec<&'a Finding>,
}

impl<'a> Cause<'a> {
    /// `None` if there are none.
    pub fn of(findings: impl IntoIterator<Item = &'a Finding>) -> Option<Self> {
        let mut findings = without_children(findings.into_iter().collect());
        findings.sort_by_key(|finding| (finding.opened_at, &finding.id));
        let (first, others) = findings.split_first()?;
        Some(Self { first, others: others.to_vec() })
    }

    pub fn alone(first: &'a Finding) -> Self {
        Self { first, others: Vec::new() }
    }

    pub fn findings(&self) -> impl Iterator<Item = &'a Finding> {
        [self.first].into_iter().chain(self.others.iter().copied())
    }

    pub fn vms(&self) -> BTreeSet<&'a VmId> {
        self.findings().flat_map(|finding| &finding.vms).collect()
    }

    pub fn resources(&self) -> BTreeSet<&'a ResourceId> {
        self.findings().flat_map(|finding| &finding.resources).map(|resource| &resource.id).collect()
    }

    /// Such as `3 VMs`, or `1 disk and 2 addresses`. `None` if it is only about claims.
    pub fn size(&self) -> Option<String> {
        let resources = self.resources();
        let of_kind = |&kind: &ResourceKind| (resources.iter().filter(|id| id.kind() == kind).count(), kind.noun());
        text::counts([(self.vms().len(), "VM")].into_iter().chain(ResourceKind::VARIANTS.iter().map(of_kind)))
    }

    /// When the first of its conditions began.
    pub fn since(&self) -> Time {
        self.findings().map(|finding| finding.since).fold(Time::MAX, Time::min)
    }

    pub fn cost(&self) -> Option<Cost> {
        let (of_vms, of_resources): (Vec<_>, Vec<_>) =
            self.findings().partition(|finding| finding.resources.is_empty());
        Cost::total_with(of_vms.iter().map(|finding| &finding.cost), of_resources.iter().map(|finding| &finding.cost))
    }

    /// Each value that its findings have, the commonest first.
    pub fn distinct(&self, field: fn(&Finding) -> &Option<String>) -> Vec<&'a str> {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        self.findings()
            .filter_map(|finding| field(finding).as_deref())
            .for_each(|value| *counts.entry(value).or_default() += 1);
        let mut values: Vec<&str> = counts.keys().copied().collect();
        values.sort_by_key(|value| Reverse(counts[value]));
        values
    }
}

/// In order of opening. Those of one cause that differ in confidence, or in being closed or acknowledged, stay apart.
pub fn by_cause(findings: &[Finding]) -> Vec<Cause<'_>> {
    let mut alike: BTreeMap<_, Vec<&Finding>> = BTreeMap::new();
    for finding in without_children(findings.iter().collect()) {
        let Finding { cause, confidence, closed_at, acknowledged, .. } = finding;
        alike.entry((cause, *confidence as u8, closed_at.is_some(), acknowledged)).or_default().push(finding);
    }
    let mut causes: Vec<Cause> = alike.into_values().filter_map(Cause::of).collect();
    causes.sort_by_key(|Cause { first, .. }| (first.opened_at, &first.cluster, &first.id));
    causes
}

/// Those that need attention first; of those the dearest, and then the largest.
pub fn worst_first(findings: &[Finding]) -> Vec<Cause<'_>> {
    let mut causes = by_cause(findings);
    causes.sort_by_cached_key(|cause| {
        Reverse((cause.first.needs_attention(), Cost::rank(&cause.cost()), cause.vms().len() + cause.resources().len()))
    });
    causes
}

fn without_children(mut findings: Vec<&Finding>) -> Vec<&Finding> {
    let ids: HashSet<&FindingId> = findings.iter().map(|finding| &finding.id).collect();
    findings.retain(|finding| finding.parent.as_ref().is_none_or(|parent| !ids.contains(parent)));
    findings
}
