//! A group launches far more than it keeps.
//!
//! A group's launches are filed by the hour, so that one more launch never makes anyone read them all.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use proto::Change;
use serde::{Deserialize, Serialize};

use super::finding::{Found, Statement};
use crate::fold::{Case, Claim, Sight};
use crate::timeline::{bounds, covers, stretches, union};
use crate::view::{Confidence, Ground, Kind, Standing};
use crate::vocabulary::Group;
use crate::wording::{agreeing, count, lapse};
use crate::{Inquiry, Known, Note, Span, Subject, Time, Topic};

const FEWEST: usize = 5;
const WASTE_WINDOW: Duration = Duration::from_hours(1);
const BURST_WINDOW: Duration = Duration::from_mins(10);
/// A burst launches more than this many times what its group wants.
const BURST_FACTOR: usize = 3;
const HOUR_MILLIS: i64 = 3_600_000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Launch {
    at: Time,
    vm: Subject,
    group: Group,
    cluster: Option<String>,
    /// When it was alive and not claimed.
    loose: Vec<Span>,
}

/// A launch that has had an `orphan` or a `never-joined` finding.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Waste {
    launch: Launch,
    kind: Kind,
    open: Vec<Span>,
    confirmed_at: Time,
    ground: Option<Ground>,
}

/// Launches too many for the size of a watched group.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Burst {
    ground: Ground,
    launches: Vec<Launch>,
}

/// What a VM tells its group.
pub fn launch_notes(case: &Case, findings: &[Found], standings: &[(Span, Standing)]) -> Vec<(Topic, Note)> {
    let vm = &case.vm;
    let (Some(at), Some(group)) = (vm.launched_at, case.group(Time::LATEST)) else { return Vec::new() };
    let cluster = case.cluster(Time::LATEST).map(String::from);
    let path = [&vm.place.account, &vm.place.region, cluster.as_deref().unwrap_or_default(), &group.name];
    let subject = Subject::group(&path.join("/"));
    let loose: Vec<Span> = standings.iter().filter(|(_, it)| *it != Standing::Claimed).map(|&(span, _)| span).collect();
    let launch = Launch { at, vm: vm.id.clone(), group: group.clone(), cluster, loose: union(&loose) };

    let wasteful = || findings.iter().filter(|found| found.kind.is_waste());
    let phases = || wasteful().flat_map(|found| found.phases.iter().map(|(span, it)| (found.kind, *span, it)));
    let waste = phases().min_by_key(|&(_, span, _)| span).map(|(kind, _, first)| Waste {
        launch: launch.clone(),
        kind,
        open: union(&wasteful().flat_map(Found::spans).collect::<Vec<_>>()),
        confirmed_at: phases()
            .filter(|(.., it)| it.confidence == Confidence::Confirmed)
            .map(|(_, span, _)| span.from)
            .fold(Time::NEVER, Time::min),
        ground: first.grounds.first().map(|it| Ground { text: format!("{}: {}", vm.id, it.text), ..it.clone() }),
    });
    let filed = (Topic::Inbox(Subject::launches(hour(at), &subject)), Note::Launch(launch));
    waste.map(|waste| (Topic::Inbox(subject), Note::Waste(waste))).into_iter().chain([filed]).collect()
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

/// The bursts that begin in one hour of a group's launches, as notes to the group.
pub fn bursts(inquiry: &Inquiry, subject: &Subject) -> Known<Vec<(Topic, Note)>> {
    let Some((hour, group)) = subject.hour_and_group() else { return Ok(Vec::new()) };
    let own = launches_in(inquiry, &group, hour)?;
    let Some(sample) = own.first() else { return Ok(Vec::new()) };

    let mut notes = Vec::new();
    for record in group_records(inquiry, &sample.group, sample.cluster.as_deref())? {
        // Only a watch proves that the group was not scaled up and down again between two reads.
        let writes = record.presence.events.iter().filter(|event| matches!(event.change, Some(Change::Claimed(_))));
        let writes: Vec<Sight> = writes.map(|event| Sight::of_event(event)).collect();
        if writes.is_empty() {
            continue;
        }
        let launches = [own.clone(), launches_in(inquiry, &group, hour + 1)?].concat();
        let mut start = 0;
        while let Some(first) = own.get(start) {
            let window = Span::new(first.at, first.at + BURST_WINDOW);
            let inside = &launches[start..launches.partition_point(|launch| launch.at < window.until)];
            let is_excess = |write: &&Sight| {
                let launched = inside.partition_point(|launch| launch.at <= write.at);
                let wanted = most_wanted(&record, Span::new(first.at, write.at.next()));
                launched >= FEWEST && wanted.is_some_and(|wanted| launched > wanted * BURST_FACTOR)
            };
            let was_read = record.history.changes().any(|at| at <= first.at);
            let Some(write) = writes.iter().filter(|it| was_read && window.contains(it.at)).find(is_excess) else {
                start += 1;
                continue;
            };
            let burst = Burst {
                ground: write.shows(&format!("{} wants far fewer", record.label())),
                launches: inside.iter().map(|&it| it.clone()).collect(),
            };
            notes.push((Topic::Inbox(group.clone()), Note::Burst(burst)));
            start += inside.len();
        }
    }
    Ok(notes)
}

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
    let launches = launches_around(inquiry, group, members.iter().map(|member| member.launch.at))?;

    let active: Vec<Span> = members.iter().flat_map(|member| member.active.clone()).collect();
    let confirmations = members.iter().filter_map(|member| Some(member.waste?.confirmed_at));
    let cuts: Vec<Time> =
        bounds(&active).chain(confirmations).chain(records.iter().map(|it| it.span().until)).collect();

    let (mut phases, mut parents) = (Vec::new(), Vec::new());
    for episode in union(&active) {
        let involved = || members.iter().filter(|member| member.active.iter().any(|span| span.overlaps(episode)));
        parents.extend(involved().map(|member| (member.launch.vm.clone(), episode)));
        phases.extend(stretches(episode, cuts.iter().copied(), |at| {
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

fn statement(at: Time, listed: &[&Member], launches: &[&Launch], records: &[Claim]) -> Option<Statement> {
    let (first, last) = (listed.first()?.launch, listed.last()?.launch);
    let spree = spree(launches, first.at, last.at, at);
    let record = records.iter().rfind(|record| record.born <= last.at + WASTE_WINDOW);
    let is_deleted = record.is_some_and(|record| record.span().until <= at);
    let wanted = record.and_then(|record| most_wanted(record, Span::new(first.at, last.at.next())));

    let wastes: Vec<&Waste> =
        listed.iter().filter_map(|member| member.waste).filter(|it| it.wasted_at() <= at).collect();
    let orphans = wastes.iter().filter(|waste| waste.kind == Kind::Orphan).count();
    let fate = match (orphans, wastes.len()) {
        (_, 0) => format!("{} not claimed", agreeing(listed.len(), "is", "are")),
        (0, _) => "never joined the cluster".into(),
        (orphans, all) if orphans == all => format!("{} left without a claim", agreeing(listed.len(), "was", "were")),
        _ => "never joined the cluster or had no claim".into(),
    };
    let remaining = listed.iter().filter(|member| covers(&member.active, at)).count();
    let burst = listed.iter().filter_map(|member| member.burst).find(|burst| burst.ground.at <= at);
    let confirmed = wastes.iter().filter(|waste| waste.confirmed_at <= at).count();

    let summary = format!(
        "{} {}{} {}launched {} in {}. {} {fate}, and {} still there.",
        first.group.kind,
        first.group.name,
        if is_deleted { " (deleted)" } else { "" },
        wanted.map(|wanted| format!("wanted {} and ", count(wanted, "VM"))).unwrap_or_default(),
        spree.len(),
        lapse(spree.last()?.at.since(spree.first()?.at)),
        listed.len(),
        if remaining == listed.len() {
            "all are".into()
        } else {
            format!("{remaining} {}", agreeing(remaining, "is", "are"))
        },
    );
    let stop = if is_deleted {
        ""
    } else {
        "If it is still launching, scale it to zero, or it will replace what you remove. "
    };
    let mend = if orphans == 0 && burst.is_none() {
        "Find out why its VMs cannot join."
    } else {
        "Terminate the VMs that are confirmed orphans."
    };
    let grounds =
        wastes.iter().filter_map(|waste| waste.ground.as_ref()).take(FEWEST).chain(burst.map(|it| &it.ground));
    Some(Statement {
        since: first.at,
        confidence: Confidence::when(burst.is_some() || confirmed >= FEWEST.min(listed.len())),
        reason: None,
        vms: listed.iter().map(|member| member.launch.vm.clone()).collect(),
        claims: Vec::new(),
        summary,
        next_step: format!("{stop}{mend}"),
        grounds: grounds.cloned().collect(),
    })
}

/// The launches from `first` to `last`, and those that came hard on their heels by the time `at`.
fn spree<'a, 'w>(launches: &'a [&'w Launch], first: Time, last: Time, at: Time) -> &'a [&'w Launch] {
    let end = (last + BURST_WINDOW).min(at.max(last));
    &launches[launches.partition_point(|it| it.at < first)..launches.partition_point(|it| it.at <= end)]
}

fn most_wanted(record: &Claim, span: Span) -> Option<usize> {
    let times = record.history.changes().filter(|&at| span.contains(at)).chain([span.from]);
    times.filter_map(|at| record.at(at).record.replicas).max().map(|wanted| wanted as usize)
}

impl Waste {
    fn wasted_at(&self) -> Time {
        self.open.first().map_or(Time::NEVER, |span| span.from)
    }
}

fn hour(time: Time) -> i64 {
    time.millis().div_euclid(HOUR_MILLIS)
}

fn launches_in<'w>(inquiry: &Inquiry<'w>, group: &Subject, hour: i64) -> Known<Vec<&'w Launch>> {
    let notes = inquiry.notes(Topic::Inbox(Subject::launches(hour, group)))?.iter();
    Ok(notes.filter_map(|note| if let Note::Launch(launch) = note { Some(launch) } else { None }).collect())
}

/// The launches in the hour of each of these times and in the hour after, in order.
fn launches_around<'w>(
    inquiry: &Inquiry<'w>,
    group: &Subject,
    times: impl Iterator<Item = Time>,
) -> Known<Vec<&'w Launch>> {
    let hours: BTreeSet<i64> = times.flat_map(|time| [hour(time), hour(time) + 1]).collect();
    Ok(hours.into_iter().map(|hour| launches_in(inquiry, group, hour)).collect::<Known<Vec<_>>>()?.concat())
}
