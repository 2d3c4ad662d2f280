//! Who launched the VMs of a story.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use engine::link::LinkedVm;
use engine::load::Loader;
use explain::{LineagePart, LinkBasis, VmView};
use model::{FindingId, Span, Time, VmId};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::lookup::lineage_at;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Launcher)]
pub struct LauncherSummary {
    pub principal: Option<String>,
    pub controller: Option<String>,
    /// `inferred` if only the VMs' tags name that controller. Anyone can copy a tag.
    pub controller_basis: Option<LinkBasis>,
    /// The group, else the cluster or model, with its kind.
    pub purpose: Option<String>,
    pub vms: u64,
    /// How many of them have a finding.
    pub flagged: u64,
    /// The ids of those findings.
    pub findings: Vec<String>,
    /// Null where no launch has a known time, as is `last_at`.
    pub first_at: Option<Time>,
    pub last_at: Option<Time>,
}

/// One VM's launch.
pub struct LaunchedVm {
    id: VmId,
    at: Option<Time>,
    by: LaunchedBy,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct LaunchedBy {
    principal: Option<String>,
    controller: Option<(String, LinkBasis)>,
    purpose: Option<String>,
}

/// Of its last life that had begun by the end of the window.
pub async fn launch(loader: Loader, id: VmId, window: Span) -> LaunchedVm {
    let lives = LinkedVm::load_all(&loader, &id).await;
    let alive = lives.iter().map(|vm| vm.life.alive()).rfind(|alive| !alive.is_empty() && alive.from < window.until);
    let last_held_at = alive.map_or(window.until, |alive| alive.until.min(window.until)).previous();
    let vm = VmView::of(&lives, last_held_at, None);
    let lineage = lineage_at(&loader, &id, last_held_at).await;

    let last = |part| lineage.iter().rfind(|link| link.part == part);
    let purpose =
        last(LineagePart::Group).or(last(LineagePart::Cluster)).map(|link| format!("{} {}", link.kind, link.name));
    let controller = last(LineagePart::Controller).map(|link| (link.name.clone(), link.basis));
    LaunchedVm { id, at: vm.launched_at, by: LaunchedBy { principal: vm.launched_by, controller, purpose } }
}

/// Of the VMs that have findings or were launched within the window; those with the most findings first.
pub fn summarise(
    launches: Vec<LaunchedVm>,
    findings: &HashMap<VmId, Vec<FindingId>>,
    window: Span,
) -> Vec<LauncherSummary> {
    let mut alike: BTreeMap<LaunchedBy, Vec<LaunchedVm>> = BTreeMap::new();
    for vm in launches {
        if findings.contains_key(&vm.id) || vm.at.is_some_and(|at| window.contains(at)) {
            alike.entry(vm.by.clone()).or_default().push(vm);
        }
    }
    let summary = |(by, vms): (LaunchedBy, Vec<LaunchedVm>)| {
        let (controller, controller_basis) = by.controller.unzip();
        let flagged: Vec<&Vec<FindingId>> = vms.iter().filter_map(|vm| findings.get(&vm.id)).collect();
        let ids: BTreeSet<&FindingId> = flagged.iter().copied().flatten().collect();
        LauncherSummary {
            principal: by.principal,
            controller,
            controller_basis,
            purpose: by.purpose,
            vms: vms.len() as u64,
            flagged: flagged.len() as u64,
            findings: ids.into_iter().map(FindingId::to_string).collect(),
            first_at: vms.iter().filter_map(|vm| vm.at).min(),
            last_at: vms.iter().filter_map(|vm| vm.at).max(),
        }
    };
    let mut summaries: Vec<LauncherSummary> = alike.into_iter().map(summary).collect();
    summaries.sort_by_key(|summary| Reverse((summary.flagged, summary.vms)));
    summaries
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_older_launch_counts_only_with_a_finding_and_its_launcher_comes_first() {
        let id = |name| VmId::new("cloud", name).unwrap();
        let launch = |name, at, principal: &str| LaunchedVm {
            id: id(name),
            at: Some(Time::from_millis(at)),
            by: LaunchedBy { principal: Some(principal.into()), controller: None, purpose: None },
        };
        let launches =
            vec![launch("1", 15, "ci"), launch("2", 12, "ci"), launch("3", 1, "ci"), launch("4", 2, "scaler")];
        let findings = [(id("4"), vec![FindingId::new("orphan", "4")])].into();

        let summaries = summarise(launches, &findings, Span::onward(Time::from_millis(10)));
        let rows = summaries
            .iter()
            .map(|row| (row.principal.as_deref().unwrap(), row.vms, row.flagged, row.first_at.unwrap().millis()));
        assert_eq!(rows.collect::<Vec<_>>(), [("scaler", 1, 1, 2), ("ci", 2, 0, 12)]);
    }
}
