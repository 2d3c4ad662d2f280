//! Of a group's launches within an hour, five or more were wasted, and they are at least half; or a watched group launches far
//! more than it wants. The finding closes with the last of those VMs' own.

mod burst;
mod cause;
mod listed;
mod members;

use model::check::{Check, Wasted};
use model::{At, Evidence, Grace, Intervals, Segments, Time, segments};

use super::rule::{Condition, Remedy, Rule};
use crate::index::Launch;
use crate::link::GroupFacts;
pub use burst::bursts;
pub use cause::LaunchStorm;
use listed::ListedMembers;
pub use members::LIMITS;
use members::{episodes, members, opened_at};

pub const RULE: Rule = Rule { name: "launch-storm", grace: None, rank: None, remedy: Remedy::Manual, waste: None };

/// How many of its VMs lend a storm their evidence. Each has its own finding, with all of it.
const EXAMPLES: usize = 3;

pub fn check(facts: &GroupFacts, _: &Grace) -> Segments<Condition<LaunchStorm>> {
    let only_tagged = facts.launches.iter().filter(|launch| !launch.is_shown_to_be_owned).map(|launch| launch.at);
    let (members, only_tagged) = (members(facts), Vec::from_iter(only_tagged));
    let mut found = Vec::new();
    for (episode, involved) in episodes(&members) {
        let (open, mut listed) = (episode.starting(opened_at(&involved)), ListedMembers::new(involved));
        found.extend(segments(open, |now| {
            listed.advance(episode, now);
            Some(Condition {
                since: listed.members(&listed.all).next()?.launch.at,
                cause: LaunchStorm::new(facts, &listed, &only_tagged, now)?,
                vms: Vec::new(),
                claims: Vec::new(),
                checks: vec![Check::Wasted(wasted(&listed))],
                evidence: evidence(&listed, now.time()),
            })
        }));
    }
    found
}

/// When a storm lists each of its VMs.
pub fn listed_launches(facts: &GroupFacts) -> Segments<Launch> {
    let mut found = Vec::new();
    for (episode, involved) in episodes(&members(facts)) {
        for member in involved {
            let listed = Intervals::when(episode, |now| member.is_listed(episode, now));
            found.extend(listed.spans().map(|span| (span, member.launch.clone())));
        }
    }
    found
}

fn wasted(listed: &ListedMembers) -> Wasted {
    match listed.confirmed.len() {
        _ if !listed.in_a_burst.is_empty() => Wasted::SizeWatched,
        vms if vms >= LIMITS.fewest.min(listed.all.len()) => Wasted::Confirmed { vms },
        _ => Wasted::TooFewConfirmed,
    }
}

fn evidence(listed: &ListedMembers, at: Time) -> Vec<Evidence> {
    let examples = listed.members(&listed.wasted).filter_map(|member| member.waste_by(at)).take(EXAMPLES);
    let burst = listed.members(&listed.in_a_burst).find_map(|member| member.burst_by(at));
    examples.flat_map(|waste| &waste.evidence).chain(burst.map(|burst| &burst.evidence)).cloned().collect()
}

#[cfg(test)]
mod tests {
    use proto::Resource;

    use crate::rules::Kind;
    use crate::testing::{History, assert_cases, machine, node};

    /// Launches that are so many minutes apart, all listed at 12:00. One in every so many has no claim.
    fn launches(count: usize, minutes_apart: usize, wasted_every: usize) -> History {
        let names: Vec<String> = (0..count).map(|number| format!("vm-{number}")).collect();
        let mut history = History::of_peer_alone();
        for (number, name) in names.iter().enumerate() {
            let minutes = number * minutes_apart;
            history = history.launch(&format!("{:02}:{:02}", 8 + minutes / 60, minutes % 60), name);
        }
        let held = (1..).zip(&names).filter(|(number, _)| number % wasted_every != 0);
        let claims: Vec<Resource> = held.flat_map(|(_, name)| [machine(name, name), node(name)]).collect();
        history.list_all("12:00", &Vec::from_iter(names.iter().map(String::as_str)), &claims)
    }

    #[test]
    fn cases() {
        let ended = |count| {
            (0..count).fold(launches(5, 1, 1), |history, number| history.terminate("13:00", &format!("vm-{number}")))
        };
        assert_cases(
            Kind::LaunchStorm,
            [
                ("a scale-up is none", launches(20, 1, 99), ""),
                ("four wasted launches are too few", launches(4, 1, 1), ""),
                ("five are enough", launches(5, 1, 1), "confirmed 12:00"),
                ("they are not within an hour", launches(5, 20, 1), ""),
                ("they are half of the launches", launches(10, 1, 2), "confirmed 12:00"),
                ("they are less than half", launches(15, 1, 3), ""),
                ("one VM keeps it open", ended(4), "confirmed 12:00"),
                ("it closes with the last", ended(5), "confirmed 12:00, closed 13:00"),
            ],
        );
    }
}
