//! The rows of a group.

use std::collections::BTreeSet;

use model::{Span, VmId};

use super::findings::Episodes;
use super::rows::{Facets, Rows, StormMemberRow};
use crate::entity::{Entity, GroupHour, GroupKey};
use crate::index::{GROUP_FACTS, GroupFact, IndexEntry};
use crate::link::{GroupFacts, HourFacts, LinkedVm};
use crate::load::Loader;
use crate::policy::ProjectionConfig;
use crate::rules::{AnyFacts, launch_storm};

pub async fn find_bursts(loader: &Loader, hour: &GroupHour) -> Vec<IndexEntry> {
    let bursts = launch_storm::bursts(&HourFacts::load(loader, hour).await);
    bursts.into_iter().map(|burst| GROUP_FACTS.entry(&hour.group, &GroupFact::Burst(burst))).collect()
}

pub async fn assess(loader: &Loader, config: &ProjectionConfig, group: &GroupKey) -> Rows {
    let (entity, mut rows) = (Entity::Group(group.clone()), Rows::default());
    let facts = GroupFacts::load(loader, group, &launch_storm::LIMITS).await;
    for episodes in Episodes::of(AnyFacts::Group(&facts), config) {
        let Some((_, first)) = episodes.conditions.first() else { continue };
        let Some(first_vm) = first.vms.first() else { continue };
        let sample = LinkedVm::load_at(loader, first_vm, first.since).await;
        rows.findings.extend(episodes.rows(&entity, |now| Facets::of_vm(&sample, now)));
        rows.storm_members.extend(members(&episodes, &entity));
    }
    rows
}

/// A VM that an episode has listed is its member from the opening to the close.
fn members(episodes: &Episodes, group: &Entity) -> Vec<(Span, StormMemberRow)> {
    let storm = episodes.id(group);
    let mut rows = Vec::new();
    for episode in episodes.open().spans() {
        let own = episodes.conditions.iter().filter(|(span, _)| span.overlaps(episode));
        let vms: BTreeSet<&VmId> = own.flat_map(|(_, condition)| &condition.vms).collect();
        rows.extend(vms.into_iter().map(|vm| (episode, StormMemberRow { storm: storm.clone(), vm: vm.clone() })));
    }
    rows
}
