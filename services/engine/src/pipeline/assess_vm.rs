//! The rows of a VM, over all its lives, and what it tells its Nodes and its group.

use std::collections::{BTreeMap, BTreeSet};

use model::check::{Check, NamesakeRisk, SameOwner};
use model::{At, Cursor, Evidence, FindingId, Intervals, Segments, Standing, State, Time, VmId, segments};

use super::findings::Episodes;
use super::rows::{ChangePeriod, Facets, Rows, VmRow};
use super::user_rules;
use crate::entity::{Entity, GroupHour, GroupKey};
use crate::index::{
    GROUP_FACTS, GroupFact, IndexEntry, LAUNCHES, Launch, RANKED_FINDINGS, RankedFinding, ShortLife, WastedLaunch,
};
use crate::link::{Expectation, Graces, LinkedVm, VmFacts};
use crate::load::Loader;
use crate::policy::ProjectionConfig;
use crate::rules::churn::SHORT_LIFE;
use crate::rules::custom::AnyLife;
use crate::rules::{AnyFacts, Kind};

pub async fn assess(
    loader: &Loader,
    config: &ProjectionConfig,
    id: &VmId,
    lives: Vec<LinkedVm>,
    rows: &mut Rows,
) -> Vec<IndexEntry> {
    let events = loader.events(id.clone().into()).await;
    let changes = lives.iter().filter(|vm| vm.life.is_shown()).flat_map(LinkedVm::change_times);
    rows.changed_in.extend(changes.chain(events.omitted_at.iter().copied()).map(ChangePeriod::of));
    let words: BTreeSet<&str> = lives.iter().flat_map(LinkedVm::search_words).collect();
    rows.search_words = Vec::from_iter(words).join(" ");
    let graces = Graces {
        unclaimed: config.grace(Kind::Orphan),
        node_wait: config.grace(Kind::NeverJoined),
        node_loss: config.grace(Kind::LostNode),
    };

    let (entity, mut entries) = (Entity::Vm(id.clone()), Vec::new());
    // Lives share their findings' ids, so at any time the latest that has a kind speaks for it.
    let mut of_later_lives: BTreeMap<FindingId, Intervals> = BTreeMap::new();
    for vm in lives.into_iter().rev() {
        let facts = VmFacts::load(loader, vm, &graces).await;
        let mut findings = Episodes::of(AnyFacts::Vm(&facts), config);
        // It is orphaned whether or not another finding outranks that.
        let orphaned = findings.iter().find(|episodes| episodes.kind == Kind::Orphan).map(Episodes::open);
        let standings = facts.standings(&orphaned.unwrap_or_default());
        rows.vms.extend(vm_rows(&facts.vm, &standings));

        entries.extend(rank(&facts.vm, &mut findings));
        entries.extend(launch_entries(&facts.vm, &findings, &standings));
        let facets = |now: &Cursor| Facets::of_vm(&facts.vm, now);
        for rule in &config.policy.rules {
            let outcomes = rule.of_vm(&facts.vm, &standings);
            findings.extend(user_rules::apply(config, (rule, AnyLife::Vm(&facts.vm.life)), outcomes, facets, rows));
        }
        for mut episodes in findings {
            let taken = of_later_lives.entry(episodes.id(&entity)).or_default();
            episodes.remove(taken);
            taken.extend(episodes.open().spans());
            rows.findings.extend(episodes.rows(&entity, facets));
        }
    }
    entries
}

/// Lets each finding hide those of a later rank, and returns the entries by which they do so on the VM's Nodes.
fn rank(vm: &LinkedVm, findings: &mut [Episodes]) -> Vec<IndexEntry> {
    let ranked: Vec<(u8, Intervals)> =
        findings.iter().filter_map(|episodes| Some((episodes.kind.rule().rank?, episodes.open()))).collect();
    for episodes in findings {
        episodes.give_way_to(&ranked);
    }
    let entry = |(rank, open)| RANKED_FINDINGS.entry(&vm.life.id, &RankedFinding { life: vm.life.number, rank, open });
    ranked.into_iter().map(entry).collect()
}

fn vm_rows(vm: &LinkedVm, standings: &Segments<Standing>) -> Segments<VmRow> {
    let life = &vm.life;
    let (mut is_wanted, mut running_as) = (false, None);
    segments(life.window.starting(life.born), |now| {
        let standing = standings.iter().rfind(|(span, _)| now.has_reached(span.from)).map(|&(_, standing)| standing);
        if now.is_within(life.alive()) {
            is_wanted =
                standing == Some(Standing::Claimed) && !vm.bindings_at(now).any(|binding| binding.claim.is_owner());
            let (version, is_unaccounted) =
                (life.at(now), matches!(standing, Some(Standing::Unowned | Standing::Uncovered)));
            running_as = (is_unaccounted && version.state != State::Stopped)
                .then(|| version.instance_type.as_deref().unwrap_or_default());
        }
        let expectation = if standing == Some(Standing::Uncovered) { vm.expectation(now) } else { None };
        let unread = match expectation {
            Some(Expectation::Controller { owner, .. }) => owner.claims.map(|kind| kind.listed_as),
            _ => None,
        };
        Some(VmRow {
            facets: Facets::of_vm(vm, now),
            ended_at: life.alive().until.finite(),
            scope: life.scope.clone(),
            standing,
            group: vm.group(now).map(|group| group.name.clone()),
            unread,
            cluster_id: vm.cluster(now).filter(|cluster| vm.goes_by_id(cluster)).cloned(),
            running_as: running_as.map(String::from),
            is_wanted,
        })
    })
}

/// Tells the VM's group of its launch, and whether that was wasted.
fn launch_entries(vm: &LinkedVm, findings: &[Episodes], standings: &Segments<Standing>) -> Vec<IndexEntry> {
    let life = &vm.life;
    let (Some(at), Some(group), false) = (life.launched_at, vm.group(Time::LATEST), life.was_launched_by_hand()) else {
        return Vec::new();
    };
    let cluster = vm.cluster(Time::LATEST);
    let path =
        [life.place.account.as_deref(), life.place.region.as_deref(), cluster.map(|id| &**id), Some(&group.name)];
    let key = GroupKey::of(&path.map(Option::unwrap_or_default).join("/"));
    let launch = Launch {
        at,
        vm: life.id.clone(),
        group: group.clone(),
        cluster: cluster.cloned(),
        is_shown_to_be_owned: vm.is_shown_to_be_owned(Time::LATEST),
        short_life: short_life(vm, at),
        unclaimed: standings
            .iter()
            .filter(|(_, standing)| *standing != Standing::Claimed)
            .map(|&(span, _)| span)
            .collect(),
    };
    let mut entries = vec![LAUNCHES.entry(&GroupHour::of(&key, at), &launch)];
    entries.extend(waste(launch, findings).map(|waste| GROUP_FACTS.entry(&key, &GroupFact::WastedLaunch(waste))));
    entries
}

fn short_life(vm: &LinkedVm, launched_at: Time) -> Option<ShortLife> {
    let end = vm.life.end.as_ref().filter(|end| end.at <= launched_at + SHORT_LIFE)?;
    let has_churned = vm.joined_at().is_some() && vm.was_ended_by_its_owner();
    has_churned.then(|| ShortLife { end: end.evidence.clone(), scope: vm.life.scope.clone() })
}

fn waste(launch: Launch, findings: &[Episodes]) -> Option<WastedLaunch> {
    let mut conditions = Vec::new();
    for episodes in findings {
        let Some(kind) = episodes.kind.rule().waste else { continue };
        conditions.extend(episodes.conditions.iter().map(|(span, condition)| (*span, kind, condition)));
    }
    // A cluster of the same name has groups of the same name, and its VMs must not keep this one's storm open.
    let of_a_namesake = Check::SameOwner(SameOwner::MayBeNamesake(NamesakeRisk::OtherNetwork));
    conditions.retain(|(.., condition)| !condition.checks.contains(&of_a_namesake));
    let &(first_span, kind, first) = conditions.iter().min_by_key(|(span, ..)| *span)?;
    let confirmed = conditions.iter().filter(|(.., condition)| condition.is_confirmed());
    Some(WastedLaunch {
        kind,
        wasted_at: first_span.from,
        evidence: first
            .evidence
            .iter()
            .map(|evidence| Evidence { vm: Some(launch.vm.clone()), ..evidence.clone() })
            .collect(),
        open: conditions.iter().map(|&(span, ..)| span).collect(),
        confirmed_at: confirmed.map(|(span, ..)| span.from).min(),
        launch,
    })
}
