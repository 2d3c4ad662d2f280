use std::time::Duration;

use model::classify::Group;
use model::{At, Span, Time};
use serde::{Deserialize, Serialize};

use super::burst::BURST_WINDOW;
use super::listed::ListedMembers;
use super::members::LIMITS;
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
    /// How many VMs it lists.
    pub listed: usize,
    /// How many of those have had each sort of finding. A burst's may have had none yet.
    pub unclaimed: usize,
    pub never_joined: usize,
    /// How many of them still keep it open.
    pub remaining: usize,
    pub is_burst: bool,
}

impl LaunchStorm {
    /// `None` if it lists no VM. `only_tagged` has the times of the launches that only their tags tie to the group.
    pub fn new(facts: &GroupFacts, listed: &ListedMembers, only_tagged: &[Time], at: impl At) -> Option<Self> {
        let (first, last) =
            (listed.members(&listed.all).next()?.launch, listed.members(&listed.all).next_back()?.launch);
        let nearby = facts.launches_in(Span::new(first.at - BURST_WINDOW, (last.at + BURST_WINDOW).next()));
        let (launches, later) = nearby.split_at(nearby.partition_point(|launch| launch.at <= last.at.max(at.time())));
        later.iter().take(1).for_each(|next| at.may_change_at(next.at));
        let (began_at, ended_at) = (launches.first()?.at, launches.last()?.at);
        let next_only_tagged = only_tagged.get(only_tagged.partition_point(|&time| time < began_at));

        let record = facts.records.iter().rfind(|record| record.born <= last.at + LIMITS.window);
        Some(Self {
            group: first.group.clone(),
            is_group_deleted: record.is_some_and(|record| at.has_reached(record.span().until)),
            wanted: record.and_then(|record| record.most_wanted(Span::new(first.at, last.at.next()))),
            launches: launches.len(),
            took: ended_at.since(began_at),
            are_shown_to_be_owned: next_only_tagged.is_none_or(|&time| time > ended_at),
            listed: listed.all.len(),
            unclaimed: listed.unclaimed.len(),
            never_joined: listed.wasted.len() - listed.unclaimed.len(),
            remaining: listed.active.len(),
            is_burst: !listed.in_a_burst.is_empty(),
        })
    }
}
