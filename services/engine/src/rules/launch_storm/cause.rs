use std::time::Duration;

use model::classify::Group;
use model::{At, Span};
use serde::{Deserialize, Serialize};

use super::burst::BURST_WINDOW;
use super::members::{LIMITS, Member};
use crate::index::WasteKind;
use crate::link::GroupFacts;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LaunchStorm {
    pub group: Group,
    pub is_group_deleted: bool,
    /// The most VMs that the group wanted meanwhile.
    pub wanted: Option<usize>,
    /// The storm's launches and the others close to them, and how long they took.
    pub launches: usize,
    pub took: Duration,
    /// Otherwise only their tags tie some of those to the group.
    pub are_shown_to_be_owned: bool,
    /// How many of the storm's VMs have had each sort of finding. A burst's may have had none yet.
    pub unclaimed: usize,
    pub never_joined: usize,
    /// How many of them still keep it open.
    pub remaining: usize,
    pub is_burst: bool,
}

impl LaunchStorm {
    /// `None` if it lists no VM.
    pub fn new(facts: &GroupFacts, listed: &[&Member], at: impl At) -> Option<Self> {
        let (first, last) = (listed.first()?.launch, listed.last()?.launch);
        let nearby = facts.launches_in(Span::new(first.at - BURST_WINDOW, (last.at + BURST_WINDOW).next()));
        let happened = nearby.iter().take_while(|launch| launch.at <= last.at || at.has_reached(launch.at)).count();
        let launches = &nearby[..happened];

        let record = facts.records.iter().rfind(|record| record.born <= last.at + LIMITS.window);
        let wasted_as =
            |kind| listed.iter().filter_map(|member| member.waste_by(at)).filter(|waste| waste.kind == kind).count();
        Some(Self {
            group: first.group.clone(),
            is_group_deleted: record.is_some_and(|record| at.has_reached(record.span().until)),
            wanted: record.and_then(|record| record.most_wanted(Span::new(first.at, last.at.next()))),
            launches: launches.len(),
            took: launches.last()?.at.since(launches.first()?.at),
            are_shown_to_be_owned: launches.iter().all(|launch| launch.is_shown_to_be_owned),
            unclaimed: wasted_as(WasteKind::Unclaimed),
            never_joined: wasted_as(WasteKind::NeverJoined),
            remaining: listed.iter().filter(|member| member.active.contains(at)).count(),
            is_burst: listed.iter().any(|member| member.burst_by(at).is_some()),
        })
    }
}
