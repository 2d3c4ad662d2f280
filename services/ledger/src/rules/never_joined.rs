//! A VM that should have become a Node has not.

use std::time::Duration;

use proto::Completeness;

use super::found::{Found, Statement, first_doubt};
use crate::fold::{Case, Claim, Cluster, Doubt, Hold, Holdings, Sight, Witness};
use crate::listing::Series;
use crate::spans::stretches;
use crate::terms::{Check, CheckName, Kind};
use crate::vocabulary::ClaimKind;
use crate::{Inquiry, Known, Span, Time, Topic};

const BARE_METAL_GRACE: Duration = Duration::from_hours(1);

/// A complete read of a cluster's Nodes that has none on the VM.
struct Miss {
    sight: Sight,
    /// Those of the checks that rest on this read.
    checks: [Check; 2],
}

pub fn find<'w>(inquiry: &Inquiry<'w>, case: &Case<'w>) -> Known<Found> {
    let vm = &case.vm;
    let holder = |at| case.holds_at(at).find(|hold| hold.claim.owner().is_some_and(|owner| owner.makes_nodes));
    let awaited = |at| {
        let now = vm.at(at);
        let in_cluster_group = case.is_held_by_group(at) && now.origin.cluster.is_some() && !now.origin.is_bastion;
        let is_awaited = !now.is_idle() && (in_cluster_group || holder(at).is_some());
        is_awaited.then(|| (now.restarted_at.unwrap_or(vm.born), case.cluster(at)))
    };

    let mut phases = Vec::new();
    let before_joining = vm.alive().within(Span::new(Time::DAWN, joined_at(case)));
    for (span, (since, cluster)) in stretches(before_joining, case.changes(), awaited) {
        let usual = (vm.provider.is_bare_metal)(vm.history.last().instance_type).then_some(BARE_METAL_GRACE);
        let due = span.starting(since + inquiry.policy.grace_or(Kind::NeverJoined, &vm.at(span.from).tags, usual));
        let misses = misses(inquiry, case, cluster, holder(span.from), due)?;
        let Some(opened_at) = misses.first().map(|miss| miss.sight.at) else { continue };
        let mut known_misses = Vec::new();
        for miss in misses {
            // A scaling group's VM may have joined, left and ended between two reads.
            let listed = vm.seen_running(inquiry, span.starting(vm.recent_for(inquiry, miss.sight.at)?))?;
            let held =
                holder(span.from).map(|hold| hold.claim.dated(inquiry, span.starting(miss.sight.at))).transpose()?;
            known_misses
                .push((miss, listed.map(|sight| sight.at).into_iter().chain(held).fold(Time::NEVER, Time::min)));
        }
        let cuts = known_misses.iter().flat_map(|(miss, still_there_at)| [miss.sight.at, *still_there_at]);
        phases.extend(stretches(span.starting(opened_at), case.changes().into_iter().chain(cuts), |at| {
            let claim = holder(at).map(|hold| &hold.claim);
            let checked = known_misses.iter().filter(|(miss, _)| miss.sight.at <= at).map(|(miss, still_there_at)| {
                let own = [listed(*still_there_at <= at), in_service(claim, vm.at(at).lifecycle)];
                (&miss.sight, [own, miss.checks.clone()].concat())
            });
            let (sight, checks) =
                checked.min_by_key(|(_, checks)| checks.iter().filter(|check| !check.passed).count())?;
            let group = || case.group(at).map(|group| format!("{} {}", group.kind, group.name));
            let held_by = claim.map(Claim::label).or_else(group).unwrap_or_else(|| "its group".into());
            let launched = vm.launch.map(|launch| Sight::of_event(launch).shows("Launched"));
            Some(Statement {
                since,
                reason: None,
                vms: vec![vm.id.clone()],
                claims: claim.map(Claim::reference).into_iter().collect(),
                summary: format!("{} has not become a Node since {since}, although {held_by} holds it.", vm.label(at)),
                next_step: next_step(claim, &checks),
                grounds: launched.into_iter().chain([sight.shows("It has no Node")]).collect(),
                checks,
            })
        }));
    }
    Ok(Found::new(Kind::NeverJoined, &vm.id, phases))
}

fn next_step(holder: Option<&Claim>, checks: &[Check]) -> String {
    if let Some(doubt) = first_doubt(checks) {
        return format!("Nothing may be wrong. {doubt}");
    }
    let see = holder.map(|claim| format!(" See: {}", claim.reading().inspect)).unwrap_or_default();
    format!(
        "Read its console log, and check its route and credentials to the API server. \
         Terminating it only launches another.{see}"
    )
}

fn listed(is_still_there: bool) -> Check {
    if is_still_there {
        CheckName::Listed.passes("A complete read of the Nodes lacks it, and it was still there then.")
    } else {
        CheckName::Listed.fails("It may have joined and left again. Import a later listing that shows it running.")
    }
}

fn in_service(holder: Option<&Claim>, lifecycle: &str) -> Check {
    match holder {
        Some(claim) => CheckName::InService.passes(format!("{} wants it to be a Node.", claim.label())),
        None if lifecycle.is_empty() => CheckName::InService.fails(
            "Nothing read tells whether its group keeps it warm or on standby. Ask the group for its lifecycle state.",
        ),
        None => CheckName::InService.passes(format!("Its group says that it is {lifecycle}.")),
    }
}

/// When a Node was first on the VM, or its owner first named one.
fn joined_at(case: &Case) -> Time {
    let joined = case.holds.iter().filter_map(|hold| {
        let mut times =
            [hold.span.from].into_iter().chain(hold.claim.history.changes().filter(|&at| hold.span.contains(at)));
        times.find(|&at| hold.claim.is_node() || !hold.claim.at(at).record.node_name.is_empty())
    });
    joined.min().unwrap_or(Time::NEVER)
}

/// The first complete read of each scope's Nodes within the span, and the first that is shown to be of this cluster.
fn misses<'w>(
    inquiry: &Inquiry<'w>,
    case: &Case<'w>,
    cluster: Option<&str>,
    holder: Option<&Hold>,
    span: Span,
) -> Known<Vec<Miss>> {
    let holder_scopes = holder.filter(|hold| !hold.claim.reading().managed_from_afar).map(|hold| hold.claim.scopes());
    let mut witnesses: Vec<Witness> =
        holder_scopes.into_iter().flatten().map(|scope| Witness { scope, span, doubt: None }).collect();
    // The holder's own scope needs nothing more to show that it is this cluster.
    let cluster = cluster.filter(|_| witnesses.is_empty());
    if let Some(cluster) = cluster {
        witnesses = Cluster::load(inquiry, cluster)?.witnesses(inquiry, ClaimKind::NODE, &case.vm)?;
    }

    let mut misses = Vec::new();
    for Witness { scope, span: speaking, doubt } in witnesses {
        let (series, due) =
            (Series::new(scope, ClaimKind::NODE.listed_as, Completeness::Complete), span.within(speaking));
        let Some(first) = inquiry.first_read(&series, due)? else { continue };
        let own = match cluster {
            Some(cluster) => {
                Holdings::beside(inquiry, cluster, &case.vm.place)?.first_read_of_nodes(inquiry, &series, due)?
            }
            None => Some(first),
        };
        for read in [first].into_iter().chain(own.filter(|&own| own != first)) {
            let checks = [same_owner(doubt, own == Some(read)), accounted_for(inquiry, scope, case, read.at)?];
            misses.push(Miss { sight: Sight::of_read(&series, read), checks });
        }
    }
    misses.sort_by(|one, other| one.sight.cmp(&other.sight));
    Ok(misses)
}

fn same_owner(doubt: Option<Doubt>, is_own: bool) -> Check {
    match doubt {
        Some(doubt) => CheckName::SameOwner.fails(doubt.explain()),
        None if is_own => CheckName::SameOwner.passes("That read is of its own cluster."),
        None => CheckName::SameOwner.fails(
            "That read has no Node on any VM of its cluster, so it may be of another. Read the Nodes of its own.",
        ),
    }
}

fn accounted_for(inquiry: &Inquiry, scope: &str, case: &Case, at: Time) -> Known<Check> {
    let nodes = Claim::load_all(inquiry, inquiry.members(Topic::Unplaced(scope.into()))?)?;
    let own = case.vm.at(at).addresses;
    let may_be_its = |node: &Claim| {
        let addresses = &node.record().addresses;
        own.is_empty() || addresses.is_empty() || addresses.iter().any(|address| own.contains(address))
    };
    Ok(match nodes.iter().find(|node| node.born >= case.vm.born && node.span().contains(at) && may_be_its(node)) {
        Some(node) => CheckName::AccountedFor
            .fails(format!("{} is on no known VM. Check that it is not on this one.", node.label())),
        None => CheckName::AccountedFor.passes("No Node whose VM is unknown could be on it."),
    })
}
