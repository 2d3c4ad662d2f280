//! What a storm says of itself.

use super::burst::BURST_WINDOW;
use super::launches::{Launch, Waste};
use super::{FEWEST, Member, WASTE_WINDOW, most_wanted};
use crate::fold::Claim;
use crate::rules::found::Statement;
use crate::spans::covers;
use crate::terms::{CheckName, Kind};
use crate::wording::{agreeing, count, lapse};
use crate::{Span, Time};

/// How many of its VMs lend a storm their evidence. Each has its own finding, with all of it.
const EXAMPLES: usize = 3;

pub(super) fn statement(at: Time, listed: &[&Member], launches: &[&Launch], records: &[Claim]) -> Option<Statement> {
    let (first, last) = (listed.first()?.launch, listed.last()?.launch);
    let spree = spree(launches, first.at, last.at, at);
    let record = records.iter().rfind(|record| record.born <= last.at + WASTE_WINDOW);
    let is_deleted = record.is_some_and(|record| record.span().until <= at);
    let group = format!("{} {}{}", first.group.kind, first.group.name, if is_deleted { " (deleted)" } else { "" });
    let wanted = record.and_then(|record| most_wanted(record, Span::new(first.at, last.at.next())));
    let (wanted, vms) = (wanted.map(|wanted| count(wanted, "VM")), count(spree.len(), "VM"));
    let launched = match (wanted, spree.iter().all(|launch| launch.is_shown_to_be_owned)) {
        (Some(wanted), true) => format!("{group} wanted {wanted} and launched {}", spree.len()),
        (None, true) => format!("{group} launched {vms}"),
        (Some(wanted), false) => format!("{group} wanted {wanted}, and {} with its tags were launched", spree.len()),
        (None, false) => format!("{vms} with the tags of {group} were launched"),
    };

    let wastes: Vec<&Waste> =
        listed.iter().filter_map(|member| member.waste).filter(|it| it.wasted_at() <= at).collect();
    let orphans = wastes.iter().filter(|waste| waste.kind == Kind::Orphan).count();
    let fate = match (orphans, wastes.len()) {
        (_, 0) => format!("{} no claim", agreeing(listed.len(), "has", "have")),
        (0, _) => "never joined the cluster".into(),
        (orphans, all) if orphans == all => format!("{} left without a claim", agreeing(listed.len(), "was", "were")),
        _ => "never joined the cluster or had no claim".into(),
    };
    let remaining = match listed.iter().filter(|member| covers(&member.active, at)).count() {
        all if all == listed.len() => agreeing(all, "is", "are").into(),
        some => format!("{some} {}", agreeing(some, "is", "are")),
    };
    let summary = format!(
        "{launched} in {}. {} of them {fate}, and {remaining} still there.",
        lapse(spree.last()?.at.since(spree.first()?.at)),
        listed.len(),
    );

    let burst = listed.iter().filter_map(|member| member.burst).find(|burst| burst.ground.at <= at);
    let stop = "If it is still launching, scale it to zero, or it will replace what you remove. ";
    let mend = match (orphans, burst) {
        (0, None) => "Find out why its VMs cannot join.",
        _ => "Terminate the VMs that are confirmed orphans.",
    };
    let confirmed = wastes.iter().filter(|waste| waste.confirmed_at <= at).count();
    let grounds = wastes.iter().take(EXAMPLES).flat_map(|waste| &waste.grounds).chain(burst.map(|it| &it.ground));
    let wasted = if burst.is_some() {
        CheckName::Wasted.passes("The group's size was watched while it launched far more.")
    } else if confirmed >= FEWEST.min(listed.len()) {
        CheckName::Wasted.passes(format!("The findings of {} are confirmed.", count(confirmed, "VM")))
    } else {
        CheckName::Wasted.fails("Too few of its VMs' own findings are confirmed. Each says what would settle it.")
    };
    Some(Statement {
        since: first.at,
        checks: vec![wasted],
        reason: None,
        vms: listed.iter().map(|member| member.launch.vm.clone()).collect(),
        claims: Vec::new(),
        summary,
        next_step: format!("{}{mend}", if is_deleted { "" } else { stop }),
        grounds: grounds.cloned().collect(),
    })
}

/// The launches from `first` to `last`, and those close to them that had happened by `at`.
fn spree<'a, 'w>(launches: &'a [&'w Launch], first: Time, last: Time, at: Time) -> &'a [&'w Launch] {
    let (start, end) = (first - BURST_WINDOW, (last + BURST_WINDOW).min(at.max(last)));
    &launches[launches.partition_point(|it| it.at < start)..launches.partition_point(|it| it.at <= end)]
}
