//! What counts as a blind spot, given what has been read and which VMs there are.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use model::listing::Completeness;
use model::{Standing, Time};
use store::{RuleFailure, Tally};
use text::{count, duration, list};

use super::report::{Gap, GapKind, PollerStatus, SourceCoverage};

const GONE: &str = "the cluster is gone for good";

/// The gaps of a scope's resources are told only where its other listings have none of that kind.
pub fn of_sources(sources: &[SourceCoverage], now: Time, stale_after: Duration) -> Vec<Gap> {
    let (of_resources, others): (Vec<_>, Vec<_>) = sources.iter().partition(|source| source.is_of_resources());
    let mut gaps: Vec<Gap> = others.into_iter().flat_map(|source| of_source(source, now, stale_after)).collect();
    let mut told: HashSet<String> = gaps.iter().map(|gap| gap.id.clone()).collect();
    let of_resources = of_resources.into_iter().flat_map(|source| of_source(source, now, stale_after));
    gaps.extend(of_resources.filter(|gap| told.insert(gap.id.clone())));
    gaps
}

fn of_source(source: &SourceCoverage, now: Time, stale_after: Duration) -> Vec<Gap> {
    let SourceCoverage { scope, kind, last_read_at, completeness, .. } = source;
    let what = if source.is_of_resources() { format!("the list of {kind} in {scope}") } else { scope.clone() };
    let gap = |kind, message| Gap::new(kind, Some(scope), message);
    let (mut gaps, age) = (Vec::new(), now.since(*last_read_at));
    if !source.is_missed() {
        return gaps;
    }
    if age > stale_after {
        gaps.push(
            gap(GapKind::Stale, format!("{what} was last read {} ago", duration(age)))
                .advising("it is no longer to be read", "forget"),
        );
    }
    match completeness {
        Completeness::Partial => {
            gaps.push(gap(GapKind::Partial, format!("the last read of {kind} in {scope} was partial")))
        }
        Completeness::Undeclared => gaps.push(gap(GapKind::Undeclared, format!("{what} was not declared complete"))),
        Completeness::Complete => {}
    }
    gaps
}

/// One for each rule. Takes the failures of one rule together, the commonest first.
pub fn failed_rules(failures: &[RuleFailure]) -> Vec<Gap> {
    let gap = |all: &[RuleFailure]| {
        let RuleFailure { rule, problem, example, .. } = &all[0];
        let others = all.iter().map(|failure| failure.subjects).sum::<u64>() - 1;
        let others = if others == 0 { String::new() } else { format!(" and {}", count(others as usize, "other")) };
        Gap::new(GapKind::Rule, Some(rule), format!("the rule {rule} fails on {example}{others}: {problem}"))
    };
    failures.chunk_by(|one, other| one.rule == other.rule).map(gap).collect()
}

/// A login that fails is one gap, however many pollers share it.
pub fn failed_pollers(pollers: &[PollerStatus]) -> Vec<Gap> {
    let mut by_problem: BTreeMap<&String, Vec<String>> = BTreeMap::new();
    for poller in pollers {
        if let Some(problem) = &poller.problem {
            by_problem.entry(problem).or_default().push(poller.name.clone());
        }
    }
    let gap = |(problem, names): (&String, Vec<String>)| Gap {
        id: Gap::id_of(GapKind::Failed, &names.join(" ")),
        ..Gap::new(
            GapKind::Failed,
            names.first().map(String::as_str),
            format!("{} failed: {problem}", list(names.clone())),
        )
    };
    by_problem.into_iter().map(gap).collect()
}

/// The accounts that have alive VMs and no listing, and the clusters whose claims on their VMs have none.
pub fn unlisted_vms(sources: &[SourceCoverage], tallies: &[Tally]) -> Vec<Gap> {
    let mut by_scope: BTreeMap<&String, u64> = BTreeMap::new();
    let mut by_cluster: BTreeMap<(&String, &String), u64> = BTreeMap::new();
    for tally in tallies {
        if let Some(scope) = &tally.scope
            && sources.iter().all(|source| source.scope != *scope || source.is_of_resources())
        {
            *by_scope.entry(scope).or_default() += tally.vms;
        }
        if let (Some(cluster), Some(kind)) = (&tally.cluster, &tally.unread) {
            *by_cluster.entry((cluster, kind)).or_default() += tally.vms;
        }
    }
    let mut gaps = Vec::new();
    for (scope, number) in by_scope {
        gaps.push(never_read(scope, format!("{scope} ({}) has never been listed", vms(number))));
    }
    for ((cluster, kind), number) in by_cluster {
        let gap = never_read(cluster, format!("no read of {kind} vouches for {} of cluster {cluster}", vms(number)));
        let is_read = sources.iter().any(|source| source.is_of(cluster));
        gaps.push(if is_read { gap } else { gap.advising(GONE, "retire") });
    }
    gaps
}

/// Each with how many of its VMs need no claim, such as those of a scaling group. It leaves out the clusters that
/// [`unlisted_vms`] has.
pub fn clusters_without_a_source(sources: &[SourceCoverage], tallies: &[Tally]) -> Vec<(String, u64)> {
    let mut by_cluster: BTreeMap<&String, u64> = BTreeMap::new();
    for tally in tallies {
        if let (Some(cluster), Standing::Claimed | Standing::Unowned) = (&tally.cluster, tally.standing) {
            *by_cluster.entry(cluster).or_default() += tally.vms;
        }
    }
    let uncovered: BTreeSet<&String> =
        tallies.iter().filter(|tally| tally.unread.is_some()).filter_map(|tally| tally.cluster.as_ref()).collect();
    by_cluster.retain(|cluster, _| !uncovered.contains(cluster) && !sources.iter().any(|source| source.is_of(cluster)));
    by_cluster.into_iter().map(|(cluster, number)| (cluster.clone(), number)).collect()
}

pub fn unread_cluster(cluster: &str, number: u64) -> Gap {
    never_read(cluster, format!("cluster {cluster} ({}) has never been read", vms(number))).advising(GONE, "retire")
}

fn never_read(subject: &str, message: String) -> Gap {
    Gap::new(GapKind::NeverRead, Some(subject), message)
}

fn vms(number: u64) -> String {
    count(number as usize, "VM")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(scope: &str) -> SourceCoverage {
        SourceCoverage {
            scope: scope.into(),
            kind: "vms".into(),
            clusters: Vec::new(),
            last_read_at: Time::from_millis(0),
            completeness: Completeness::Complete,
            members: 1,
            last_complete_at: None,
            lag_seconds: 0,
            retired: false,
            forgotten: false,
        }
    }

    fn tally(cluster: &str, unread: Option<&str>) -> Tally {
        Tally {
            facets: 1,
            running_as: None,
            standing: if unread.is_some() { Standing::Uncovered } else { Standing::Claimed },
            scope: Some("cloud:west".into()),
            cluster: Some(cluster.into()),
            provider: None,
            team: None,
            unread: unread.map(String::from),
            vms: 2,
        }
    }

    #[test]
    fn a_source_is_a_blind_spot_while_it_is_stale_or_not_whole() {
        use {Completeness::*, GapKind as Kind};
        for (minutes, completeness, retired, kinds) in [
            (60, Complete, false, vec![]),
            (61, Complete, false, vec![Kind::Stale]),
            (1, Undeclared, false, vec![Kind::Undeclared]),
            (61, Partial, false, vec![Kind::Stale, Kind::Partial]),
            (61, Partial, true, vec![]),
        ] {
            let source = SourceCoverage { completeness, retired, ..source("cloud:west") };
            let gaps = of_source(&source, source.last_read_at + Duration::from_mins(minutes), Duration::from_hours(1));
            assert_eq!(
                gaps.iter().map(|gap| gap.kind).collect::<Vec<_>>(),
                kinds,
                "{minutes} {completeness} {retired}"
            );
        }
    }

    #[test]
    fn pollers_that_fail_alike_are_one_gap() {
        let poller = |name: &str, problem: Option<&str>| PollerStatus {
            name: name.into(),
            polled_at: Time::MIN,
            problem: problem.map(String::from),
        };
        let gaps = failed_pollers(&[poller("a", Some("no login")), poller("b", None), poller("c", Some("no login"))]);
        assert_eq!(gaps.iter().map(|gap| &gap.message).collect::<Vec<_>>(), ["a and c failed: no login"]);
    }

    #[test]
    fn vms_that_nothing_lists_are_counted_once_for_each_account_and_cluster() {
        let tallies = [tally("prod", Some("machines")), tally("prod", None), tally("batch", None), tally("web", None)];
        let sources = [source("kubernetes:web")];
        let messages: Vec<String> = unlisted_vms(&sources, &tallies).into_iter().map(|gap| gap.message).collect();
        assert_eq!(
            messages,
            ["cloud:west (8 VMs) has never been listed", "no read of machines vouches for 2 VMs of cluster prod"]
        );
        assert_eq!(clusters_without_a_source(&sources, &tallies), [("batch".into(), 2)]);
    }
}
