//! The rows of a group.

use model::Span;

use super::findings::Episodes;
use super::rows::{Facets, Rows, StormMemberRow};
use crate::entity::{Entity, GroupHour, GroupKey};
use crate::index::{GROUP_FACTS, GroupFact, IndexEntry};
use crate::link::{GroupFacts, HourFacts, LinkedVm};
use crate::load::Loader;
use crate::policy::ProjectionConfig;
use crate::rules::{AnyFacts, Kind, churn, launch_storm};

pub async fn summarise_hour(loader: &Loader, hour: &GroupHour) -> Vec<IndexEntry> {
    let facts = HourFacts::load(loader, hour).await;
    let bursts = launch_storm::bursts(&facts).into_iter().map(GroupFact::Burst);
    let found = bursts.chain(churn::churning_hour(&facts).map(GroupFact::ChurningHour));
    found.map(|fact| GROUP_FACTS.entry(&hour.group, &fact)).collect()
}

pub async fn assess(loader: &Loader, config: &ProjectionConfig, group: &GroupKey) -> Rows {
    let (entity, mut rows) = (Entity::Group(group.clone()), Rows::default());
    let facts = GroupFacts::load(loader, group, &launch_storm::LIMITS).await;
    for episodes in Episodes::of(AnyFacts::Group(&facts), config) {
        let members = if episodes.kind == Kind::LaunchStorm { members(&facts, &episodes, &entity) } else { Vec::new() };
        let first_member = members.iter().min_by_key(|(span, member)| (span.from, member.launched_at));
        let first_named = episodes.conditions.first().and_then(|(_, first)| Some((first.vms.first()?, first.since)));
        let Some((vm, launched_at)) = first_member.map(|(_, member)| (&member.vm, member.launched_at)).or(first_named)
        else {
            continue;
        };
        let sample = LinkedVm::load_at(loader, vm, launched_at).await;
        rows.findings.extend(episodes.rows(&entity, |now| Facets::of_vm(&sample, now)));
        rows.storm_members.extend(members);
    }
    rows
}

fn members(facts: &GroupFacts, episodes: &Episodes, group: &Entity) -> Vec<(Span, StormMemberRow)> {
    let (storm, open) = (episodes.id(group), episodes.open());
    let mut rows = Vec::new();
    for (listed, launch) in launch_storm::listed_launches(facts) {
        for episode in open.spans().filter(|episode| episode.overlaps(listed)) {
            let row = StormMemberRow { storm: storm.clone(), episode, vm: launch.vm.clone(), launched_at: launch.at };
            rows.push((listed.intersect(episode), row));
        }
    }
    rows
}
