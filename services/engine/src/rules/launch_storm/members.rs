//! Which of a group's launches are a part of a storm, and when.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use model::{At, Intervals, Segments, Span, Time};

use crate::index::{Burst, Launch, WastedLaunch};
use crate::link::{GroupFacts, StormLimits};

pub const LIMITS: StormLimits = StormLimits { fewest: 5, window: Duration::from_hours(1) };

pub struct Member<'a> {
    pub launch: &'a Launch,
    /// When it keeps the storm open.
    pub active: Intervals,
    waste: Option<&'a WastedLaunch>,
    burst: Option<&'a Burst>,
}

impl<'a> Member<'a> {
    /// When it first kept this episode open.
    pub fn joined(&self, episode: Span) -> Option<Time> {
        self.active.spans().map(|span| span.from).find(|&from| episode.contains(from))
    }

    pub fn is_listed(&self, episode: Span, at: impl At) -> bool {
        at.has_reached(self.joined(episode)) && (self.waste_by(at).is_some() || self.active.contains(at))
    }

    /// The times at which anything about it changes.
    pub fn changes(&self) -> impl Iterator<Item = Time> {
        let of_waste = self.waste.into_iter().flat_map(|waste| [Some(waste.wasted_at), waste.confirmed_at]).flatten();
        let of_burst = self.burst.map(|burst| burst.evidence.observation.at);
        self.active.spans().flat_map(|span| [span.from, span.until]).chain(of_waste).chain(of_burst)
    }

    pub fn waste_by(&self, at: impl At) -> Option<&'a WastedLaunch> {
        self.waste.filter(|waste| at.has_reached(waste.wasted_at))
    }

    pub fn burst_by(&self, at: impl At) -> Option<&'a Burst> {
        self.burst.filter(|burst| at.has_reached(burst.evidence.observation.at))
    }
}

/// In order of launch.
pub fn members(facts: &GroupFacts) -> Vec<Member<'_>> {
    let wastes: BTreeMap<&Launch, &WastedLaunch> = facts.wastes.iter().map(|waste| (&waste.launch, waste)).collect();
    let mut members: BTreeMap<&Launch, Member> = BTreeMap::new();
    let new =
        |launch, burst| Member { launch, active: Intervals::default(), waste: wastes.get(launch).copied(), burst };

    for burst in &facts.bursts {
        for launch in &burst.launches {
            let member = members.entry(launch).or_insert_with(|| new(launch, Some(burst)));
            let spans = launch.unclaimed.spans().chain(member.waste.iter().flat_map(|waste| waste.open.spans()));
            member.active.extend(spans.map(|span| span.starting(burst.evidence.observation.at)));
        }
    }
    for (waste, from) in stormy_wastes(facts) {
        let member = members.entry(&waste.launch).or_insert_with(|| new(&waste.launch, None));
        member.active.extend(waste.open.spans().map(|span| span.starting(from)));
    }
    members.into_values().collect()
}

/// Each episode, with the members that have a part in it.
pub fn episodes<'a>(members: &'a [Member<'a>]) -> Segments<Vec<&'a Member<'a>>> {
    let open: Intervals = members.iter().flat_map(|member| member.active.spans()).collect();
    let involved = |episode| members.iter().filter(|member| member.joined(episode).is_some()).collect();
    open.spans().map(|episode| (episode, involved(episode))).collect()
}

/// Each wasted launch that has lain within a window in which enough of the launches were known to be wasted, and since when.
fn stormy_wastes(facts: &GroupFacts) -> Vec<(&WastedLaunch, Time)> {
    let around = |at: Time| [Span::new(at, (at + LIMITS.window).next()), Span::new(at - LIMITS.window, at.next())];
    let windows: BTreeSet<Span> = facts.wastes.iter().flat_map(|waste| around(waste.launch.at)).collect();
    let wasted_at: Vec<Time> = facts.wastes.iter().map(|waste| waste.wasted_at).collect();
    let mut stormy_from = vec![Time::MAX; facts.wastes.len()];
    for window in windows {
        let earlier = facts.wastes_in(Span::ALWAYS.before(window.from)).len();
        let within = earlier..earlier + facts.wastes_in(window).len();
        let enough = facts.launches_in(window).len().div_ceil(2).max(LIMITS.fewest);
        if within.len() >= enough {
            let opened_at = *wasted_at[within.clone()].to_vec().select_nth_unstable(enough - 1).1;
            stormy_from[within].iter_mut().for_each(|from| *from = opened_at.min(*from));
        }
    }
    facts.wastes.iter().zip(stormy_from).filter_map(|(waste, from)| Some((waste, from.finite()?))).collect()
}

/// Once enough of a storm's VMs are confirmed, those that were only suspected no longer say when it opened.
pub fn opened_at(members: &[&Member]) -> Time {
    let confirmed = members.iter().filter_map(|member| member.waste).filter(|waste| waste.confirmed_at.is_some());
    let mut times: Vec<Time> = confirmed.map(|waste| waste.wasted_at).collect();
    times.sort_unstable();
    let bursts = members.iter().filter_map(|member| Some(member.burst?.evidence.observation.at));
    times.get(LIMITS.fewest - 1).map_or(Time::MIN, |&enough_at| bursts.fold(enough_at, Time::min))
}
