//! Of a group's launches within an hour, five or more joined and were soon ended by their owner, and they are at least half.
//! The finding closes at a listing an hour after the last.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use model::check::{Check, Listed};
use model::classify::Group;
use model::{At, Evidence, Fact, Grace, Intervals, Segments, Span, Time, segments};
use serde::{Deserialize, Serialize};

use super::rule::{Condition, Remedy, Rule};
use crate::index::{ChurningHour, Launch};
use crate::link::{GroupFacts, HourFacts};

pub const RULE: Rule = Rule { name: "churn", grace: None, rank: None, remedy: Remedy::Advice, waste: None };

pub const SHORT_LIFE: Duration = Duration::from_mins(15);
/// A pool of CI runners churns for ever, so a finding lists only its first VMs.
pub const MOST_LISTED: usize = 20;
const WINDOW: Duration = Duration::from_hours(1);
const FEWEST: usize = 5;
const EXAMPLES: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Churn {
    pub group: Group,
}

pub fn check(facts: &GroupFacts, _: &Grace) -> Segments<Condition<Churn>> {
    let close = |hour: &ChurningHour| {
        let quiet = Span::onward(hour.last_ended_at + WINDOW);
        facts.vm_listings.iter().filter_map(|listings| Some(listings.first_time(quiet)?.at)).fold(Time::MAX, Time::min)
    };
    let open = |hour: &ChurningHour| Some(Span::new(hour.launches.first()?.0, close(hour)));
    let mut found = Vec::new();
    for episode in facts.churning_hours.iter().filter_map(open).collect::<Intervals>().spans() {
        let mut members = Vec::from_iter(facts.churning_hours.iter().flat_map(|hour| &hour.launches));
        let mut listed = BTreeSet::new();
        members.sort();
        members.retain(|(from, launch)| {
            episode.contains(*from) && listed.len() < MOST_LISTED && listed.insert(&launch.vm)
        });
        found.extend(segments(episode, |now| {
            condition(members.iter().filter(|(from, _)| now.has_reached(*from)).map(|(_, launch)| launch).collect())
        }));
    }
    found
}

fn condition(launches: BTreeSet<&Launch>) -> Option<Condition<Churn>> {
    let first = launches.first()?;
    let ending = |launch: &&Launch| {
        Some(Evidence { vm: Some(launch.vm.clone()), ..launch.short_life.as_ref()?.end.shows(Fact::VmGone) })
    };
    Some(Condition {
        since: first.at,
        cause: Churn { group: first.group.clone() },
        vms: launches.iter().map(|launch| launch.vm.clone()).collect(),
        claims: Vec::new(),
        checks: vec![Check::Listed(Listed::Stated)],
        evidence: launches.iter().filter_map(ending).take(EXAMPLES).collect(),
    })
}

/// `None` unless a window that begins in the hour has enough short lives.
pub fn churning_hour(HourFacts { launches, own, .. }: &HourFacts) -> Option<ChurningHour> {
    let ended_at = |launch: &Launch| Some(launch.short_life.as_ref()?.end.at);
    let mut counted_from: BTreeMap<&Launch, Time> = BTreeMap::new();
    for (start, first) in launches[..*own].iter().enumerate().filter(|(_, launch)| launch.short_life.is_some()) {
        let window = &launches[start..launches.partition_point(|launch| launch.at <= first.at + WINDOW)];
        let mut short: Vec<(Time, &Launch)> =
            window.iter().filter_map(|launch| Some((ended_at(launch)?, launch))).collect();
        short.sort();
        let Some(&(enough_at, _)) = short.get(window.len().div_ceil(2).max(FEWEST) - 1) else { continue };
        for (ended_at, launch) in short {
            let from = counted_from.entry(launch).or_insert(Time::MAX);
            *from = ended_at.max(enough_at).min(*from);
        }
    }
    let last_ended_at = counted_from.keys().filter_map(|launch| ended_at(launch)).max()?;
    let mut launches: Vec<(Time, Launch)> =
        counted_from.into_iter().map(|(launch, from)| (from, launch.clone())).collect();
    launches.sort();
    launches.truncate(MOST_LISTED);
    Some(ChurningHour { launches, last_ended_at })
}

#[cfg(test)]
mod tests {
    use crate::rules::Kind;
    use crate::testing::{History, assert_cases, node};

    /// One VM each ten minutes from 08:00 on, which is ended after five.
    fn pool(vms: usize, joins: bool, ender: &str) -> History {
        (0..vms).fold(History::of_peer_alone(), |history, number| {
            let (name, time) = (format!("vm{number}"), |minute| format!("08:{number}{minute}"));
            let nodes = Vec::from_iter(joins.then(|| node(&name)));
            history.launch(&time(0), &name).list_cluster(&time(2), &nodes).terminate_as(&time(5), &name, ender)
        })
    }

    #[test]
    fn cases() {
        let among_many = (0..6)
            .fold(pool(5, true, "controller"), |history, number| history.launch("08:50", &format!("kept{number}")));
        assert_cases(
            Kind::Churn,
            [
                ("five come and go", pool(5, true, "controller"), "confirmed 08:45"),
                ("a listing within the hour", pool(6, true, "controller").list_vms("09:54", &[]), "confirmed 08:45"),
                (
                    "a listing after it",
                    pool(6, true, "controller").list_vms("09:55", &[]),
                    "confirmed 08:45, closed 09:55",
                ),
                ("four are too few", pool(4, true, "controller"), ""),
                ("they are under half", among_many, ""),
                ("they never joined", pool(6, false, "controller"), ""),
                ("their provider took them back", pool(6, true, "provider"), ""),
            ],
        );
    }
}
