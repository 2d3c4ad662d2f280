//! Of a group's launches within an hour, five or more were wasted, and they are at least half; or a watched group launches far
//! more than it wants. The finding closes with the last of those VMs' own.

mod burst;
mod cause;
mod members;

use model::check::{Check, Wasted};
use model::{At, Evidence, Grace, Intervals, Segments, segments};

use super::rule::{Condition, Remedy, Rule};
use crate::link::GroupFacts;
pub use burst::bursts;
pub use cause::LaunchStorm;
pub use members::LIMITS;
use members::{Member, members, opened_at};

pub const RULE: Rule = Rule { name: "launch-storm", grace: None, rank: None, remedy: Remedy::Manual, waste: None };

/// How many of its VMs lend a storm their evidence. Each has its own finding, with all of it.
const EXAMPLES: usize = 3;

pub fn check(facts: &GroupFacts, _: &Grace) -> Segments<Condition<LaunchStorm>> {
    let members = members(facts);
    let episodes: Intervals = members.iter().flat_map(|member| member.active.spans()).collect();
    let mut found = Vec::new();
    for episode in episodes.spans() {
        let involved: Vec<&Member> = members.iter().filter(|member| member.joined(episode).is_some()).collect();
        found.extend(segments(episode.starting(opened_at(&involved)), |now| {
            let mut listed = involved.clone();
            listed.retain(|member| {
                now.has_reached(member.joined(episode))
                    && (member.waste_by(now).is_some() || member.active.contains(now))
            });
            Some(Condition {
                since: listed.first()?.launch.at,
                cause: LaunchStorm::new(facts, &listed, now)?,
                vms: listed.iter().map(|member| member.launch.vm.clone()).collect(),
                claims: Vec::new(),
                checks: vec![Check::Wasted(wasted(&listed, now))],
                evidence: evidence(&listed, now),
            })
        }));
    }
    found
}

fn wasted(listed: &[&Member], at: impl At) -> Wasted {
    let wastes = listed.iter().filter_map(|member| member.waste_by(at));
    match wastes.filter(|waste| at.has_reached(waste.confirmed_at)).count() {
        _ if listed.iter().any(|member| member.burst_by(at).is_some()) => Wasted::SizeWatched,
        vms if vms >= LIMITS.fewest.min(listed.len()) => Wasted::Confirmed { vms },
        _ => Wasted::TooFewConfirmed,
    }
}

fn evidence(listed: &[&Member], at: impl At) -> Vec<Evidence> {
    let examples = listed.iter().filter_map(|member| member.waste_by(at)).take(EXAMPLES);
    let burst = listed.iter().find_map(|member| member.burst_by(at));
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
