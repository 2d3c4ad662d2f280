//! A group launches far more than it keeps.

mod burst;
mod launches;
mod statement;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::found::Found;
use crate::fold::Claim;
use crate::spans::{bounds, covers, stretches, union};
use crate::terms::Kind;
use crate::vocabulary::Group;
use crate::{Inquiry, Known, Note, Span, Subject, Time, Topic};
use burst::BURST_WINDOW;
pub use burst::{Burst, bursts};
use launches::launches_around;
pub use launches::{Launch, Waste, launch_notes};
use statement::statement;

const FEWEST: usize = 5;
const WASTE_WINDOW: Duration = Duration::from_hours(1);

/// A VM's part in a storm.
struct Member<'w> {
    launch: &'w Launch,
    waste: Option<&'w Waste>,
    burst: Option<&'w Burst>,
    /// When it keeps the storm open.
    active: Vec<Span>,
}

/// The group's storms, and the notes that make them the parents of their VMs' findings.
pub fn launch_storm(inquiry: &Inquiry, group: &Subject) -> Known<(Found, Vec<(Topic, Note)>)> {
    let members = members(inquiry, group)?;
    let Some(first) = members.first() else {
        return Ok((Found::new(Kind::LaunchStorm, group, Vec::new()), Vec::new()));
    };
    let records = group_records(inquiry, &first.launch.group, first.launch.cluster.as_deref())?;
    let launches = launches_around(
        inquiry,
        group,
        members.iter().flat_map(|member| [member.launch.at - BURST_WINDOW, member.launch.at]),
    )?;

    let active: Vec<Span> = members.iter().flat_map(|member| member.active.clone()).collect();
    let confirmations = members.iter().filter_map(|member| Some(member.waste?.confirmed_at));
    let cuts: Vec<Time> =
        bounds(&active).chain(confirmations).chain(records.iter().map(|it| it.span().until)).collect();

    let (mut phases, mut parents) = (Vec::new(), Vec::new());
    for episode in union(&active) {
        let involved = || members.iter().filter(|member| member.active.iter().any(|span| span.overlaps(episode)));
        let open = episode.starting(borne_out_from(&involved().collect::<Vec<_>>()));
        parents.extend(involved().map(|member| (member.launch.vm.clone(), open)));
        phases.extend(stretches(open, cuts.iter().copied(), |at| {
            let has_joined =
                |member: &&Member| member.active.iter().any(|span| episode.contains(span.from) && span.from <= at);
            let was_wasted = |member: &Member| member.waste.is_some_and(|waste| waste.wasted_at() <= at);
            let listed: Vec<_> =
                involved().filter(has_joined).filter(|it| was_wasted(it) || covers(&it.active, at)).collect();
            statement(at, &listed, &launches, &records)
        }));
    }
    let found = Found::new(Kind::LaunchStorm, group, phases);
    let notes =
        parents.into_iter().map(|(vm, span)| (Topic::Inbox(vm), Note::Parent { storm: found.id(), span })).collect();
    Ok((found, notes))
}

/// Once enough of a storm's VMs are confirmed, those that were only suspected no longer say when it opened.
fn borne_out_from(members: &[&Member]) -> Time {
    let confirmed = members.iter().filter_map(|member| member.waste).filter(|waste| waste.confirmed_at < Time::NEVER);
    let mut times: Vec<Time> = confirmed.map(Waste::wasted_at).collect();
    times.sort_unstable();
    let bursts = members.iter().filter_map(|member| Some(member.burst?.ground.at));
    times.get(FEWEST - 1).map_or(Time::DAWN, |&fifth| bursts.fold(fifth, Time::min))
}

/// In order of launch.
fn members<'w>(inquiry: &Inquiry<'w>, group: &Subject) -> Known<Vec<Member<'w>>> {
    let notes = inquiry.notes(Topic::Inbox(group.clone()))?;
    let wastes: Vec<&Waste> =
        notes.iter().filter_map(|note| if let Note::Waste(it) = note { Some(it) } else { None }).collect();
    let mut members: BTreeMap<&Launch, Member> = BTreeMap::new();
    let mut join = |launch: &'w Launch, burst: Option<&'w Burst>, from: Time| {
        let waste = wastes.binary_search_by(|waste| waste.launch.cmp(launch)).ok().map(|index| wastes[index]);
        let member = members.entry(launch).or_insert(Member { launch, waste, burst, active: Vec::new() });
        let spans =
            waste.into_iter().flat_map(|waste| &waste.open).chain(burst.into_iter().flat_map(|_| &launch.loose));
        member.active =
            union(&spans.map(|span| span.starting(from)).chain(member.active.drain(..)).collect::<Vec<_>>());
    };

    for note in notes {
        if let Note::Burst(burst) = note {
            burst.launches.iter().for_each(|launch| join(launch, Some(burst), burst.ground.at));
        }
    }
    for (waste, from) in wastes.iter().zip(stormy_from(inquiry, group, &wastes)?) {
        if from < Time::NEVER {
            join(&waste.launch, None, from);
        }
    }
    Ok(members.into_values().collect())
}

/// For each wasted launch, when it first lay within an hour in which enough of the launches were known to be wasted.
fn stormy_from(inquiry: &Inquiry, group: &Subject, wastes: &[&Waste]) -> Known<Vec<Time>> {
    let mut from = vec![Time::NEVER; wastes.len()];
    let windows = wastes
        .iter()
        .map(|waste| waste.launch.at)
        .flat_map(|at| [Span::new(at, (at + WASTE_WINDOW).next()), Span::new(at - WASTE_WINDOW, at.next())]);
    let inside = |window: Span| window.bounds().map(|bound| wastes.partition_point(|waste| waste.launch.at < bound));
    let windows: BTreeSet<Span> = windows.filter(|&window| inside(window)[1] - inside(window)[0] >= FEWEST).collect();
    let launches = launches_around(inquiry, group, windows.iter().flat_map(|window| window.bounds()))?;

    for window in windows {
        let [start, end] = inside(window);
        let [first, last] = window.bounds().map(|bound| launches.partition_point(|launch| launch.at < bound));
        let mut times: Vec<Time> = wastes[start..end].iter().map(|waste| waste.wasted_at()).collect();
        times.sort_unstable();
        if let Some(&opened) = times.get((last - first).div_ceil(2).max(FEWEST) - 1) {
            from[start..end].iter_mut().for_each(|from| *from = opened.min(*from));
        }
    }
    Ok(from)
}

/// The orchestrator's own records of a group, oldest first.
pub fn group_records<'w>(inquiry: &Inquiry<'w>, group: &Group, cluster: Option<&str>) -> Known<Vec<Claim<'w>>> {
    let mut records = Vec::new();
    for record in Claim::load_all(inquiry, inquiry.members(Topic::Group(group.name.clone()))?)? {
        if record.record().kind == group.kind
            && record.clusters(inquiry)?.iter().any(|it| Some(it.name.as_str()) == cluster)
        {
            records.push(record);
        }
    }
    records.sort_by_key(|record| record.born);
    Ok(records)
}

fn most_wanted(record: &Claim, span: Span) -> Option<usize> {
    let times = record.history.changes().filter(|&at| span.contains(at)).chain([span.from]);
    times.filter_map(|at| record.at(at).record.replicas).max().map(|wanted| wanted as usize)
}
