//! A VM that should have become a Node has not.

use proto::Completeness;

use super::found::{Found, Statement};
use crate::fold::{Case, Claim, Cluster, Doubt, Hold, Sight, Witness};
use crate::listing::Series;
use crate::spans::stretches;
use crate::terms::{Confidence, Kind};
use crate::vocabulary::{ClaimKind, Role};
use crate::{Inquiry, Known, Span, Time, Topic};

pub fn find<'w>(inquiry: &Inquiry<'w>, case: &Case<'w>) -> Known<Found> {
    let vm = &case.vm;
    let holder = |at| {
        case.holds_at(at).find(|hold| matches!(hold.claim.reading().role, Role::Owner(owner) if owner.makes_nodes))
    };
    let awaited = |at| {
        let now = vm.at(at);
        let in_cluster_group = now.origin.held_by.is_some() && now.origin.cluster.is_some();
        let is_awaited = !now.is_idle() && (in_cluster_group || holder(at).is_some());
        is_awaited.then(|| (now.restarted_at.unwrap_or(vm.born), case.cluster(at)))
    };

    let mut phases = Vec::new();
    let before_joining = vm.alive().within(Span::new(Time::DAWN, joined_at(case)));
    for (span, (since, cluster)) in stretches(before_joining, case.changes(), awaited) {
        let due = span.starting(
            since + inquiry.policy.grace_or(Kind::NeverJoined, &vm.at(span.from).tags, vm.provider.slow_boot),
        );
        let Some((sight, flaw)) = first_miss(inquiry, case, cluster, holder(span.from), due)? else { continue };
        // A scaling group's VM may have joined, left and ended between two reads.
        let listed = vm.seen_running(inquiry, span.starting(vm.recent_for(inquiry, sight.at)?))?;
        let held = holder(span.from).map_or(Ok(None), |hold| hold.claim.seen(inquiry, span.starting(sight.at)))?;
        let still_there = listed.into_iter().chain(held).min();
        let cuts = case.changes().into_iter().chain(still_there.as_ref().map(|sight| sight.at));
        phases.extend(stretches(span.starting(sight.at), cuts, |at| {
            let is_unseen = still_there.as_ref().is_none_or(|sight| at < sight.at);
            let flaw = flaw.or(is_unseen.then_some("it may have left again, so import a later listing that shows it running"));
            let claim = holder(at).map(|hold| &hold.claim);
            let group = || case.group(at).map(|group| format!("{} {}", group.kind, group.name));
            let held_by = claim.map(Claim::label).or_else(group).unwrap_or_else(|| "its group".into());
            let see = claim.map(|claim| format!(" See: {}", claim.reading().inspect)).unwrap_or_default();
            let launched = vm.launch.map(|launch| Sight::of_event(launch).shows("Launched"));
            Some(Statement {
                since,
                confidence: Confidence::when(flaw.is_none()),
                reason: None,
                vms: vec![vm.id.clone()],
                claims: claim.map(Claim::reference).into_iter().collect(),
                summary: format!("{} has not become a Node since {since}, although {held_by} holds it.", vm.label(at)),
                next_step: match flaw {
                    Some(flaw) => format!("It may have joined after all: {flaw}."),
                    None => format!("Read its console log, and check its route and credentials to the API server. Terminating it only launches another.{see}"),
                },
                grounds: launched.into_iter().chain([sight.shows("It has no Node")]).collect(),
            })
        }));
    }
    Ok(Found::new(Kind::NeverJoined, &vm.id, phases))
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

/// The first complete read of the cluster's Nodes within the span, and why it might mislead.
fn first_miss<'w>(
    inquiry: &Inquiry<'w>,
    case: &Case<'w>,
    cluster: Option<&str>,
    holder: Option<&Hold>,
    span: Span,
) -> Known<Option<(Sight, Option<&'static str>)>> {
    let mut witnesses: Vec<Witness> = match holder.filter(|hold| !hold.claim.reading().managed_from_afar) {
        Some(hold) => hold.claim.scopes().into_iter().map(|scope| Witness { scope, span, doubt: None }).collect(),
        None => Vec::new(),
    };
    if let Some(cluster) = cluster.filter(|_| witnesses.is_empty()) {
        witnesses = Cluster::load(inquiry, cluster)?.witnesses(inquiry, ClaimKind::NODE, &case.vm)?;
    }

    let mut misses = Vec::new();
    for Witness { scope, span: speaking, doubt } in witnesses {
        let series = Series::new(scope, ClaimKind::NODE.listed_as, Completeness::Complete);
        let Some(read) = inquiry.first_read(&series, span.within(speaking))? else { continue };
        let stranger = has_unplaced_node(inquiry, scope, case, read.at)?
            .then_some("the cluster has a Node whose VM cannot be told");
        misses.push((Sight::of_read(&series, read), doubt.map(Doubt::explain).or(stranger)));
    }
    Ok(misses.into_iter().min())
}

fn has_unplaced_node(inquiry: &Inquiry, scope: &str, case: &Case, at: Time) -> Known<bool> {
    let nodes = Claim::load_all(inquiry, inquiry.members(Topic::Unplaced(scope.into()))?)?;
    let own = case.vm.at(at).addresses;
    let may_be_its = |node: &Claim| {
        let addresses = &node.record().addresses;
        own.is_empty() || addresses.is_empty() || addresses.iter().any(|address| own.contains(address))
    };
    Ok(nodes.iter().any(|node| node.born >= case.vm.born && node.span().contains(at) && may_be_its(node)))
}
