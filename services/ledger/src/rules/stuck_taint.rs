//! A Node keeps a blocking taint that should have cleared.

use std::time::Duration;

use super::found::{Found, Statement, first_doubt, listed};
use crate::fold::{Case, Claim, SKEW, Sight, Stain, Vm};
use crate::spans::stretches;
use crate::terms::{CheckName, Kind, State};
use crate::vocabulary::{Role, TaintClass};
use crate::wording::{agreeing, count, list};
use crate::{Inquiry, Known, Span, Time, Topic};

/// How long a kubelet may take to report once its VM has been started.
const BOOT_TIME: Duration = Duration::from_mins(10);

/// A taint that a read has shown after its grace period.
struct Stuck<'w> {
    stain: Stain<'w>,
    sight: Sight,
    /// When a dated read first showed it.
    dated_at: Time,
    /// From when it is known not to be the mere sign of a stopped VM.
    running_at: Time,
}

pub fn may_apply(node: &Claim) -> bool {
    node.history.steps().flat_map(|(_, version)| &version.taints).any(|it| it.meaning.class != TaintClass::Soft)
}

pub fn find<'w>(inquiry: &Inquiry<'w>, node: &Claim<'w>, case: Option<&Case<'w>>, within: Span) -> Known<Found> {
    let vm = case.map(|case| &case.vm).filter(|vm| vm.is_shown());
    let changes: Vec<Time> = node.history.changes().chain(vm.iter().flat_map(|vm| vm.history.changes())).collect();
    let grace =
        inquiry.policy.grace(Kind::StuckTaint, &vm.map_or_else(|| node.labels(), |vm| vm.history.last().tags.clone()));
    let is_stopped = |at| match vm {
        Some(vm) => vm.at(at).state == State::Stopped,
        None => node.at(at).taints.iter().any(|it| it.meaning.class == TaintClass::Stopped),
    };

    let mut taints: Vec<_> =
        node.history.steps().flat_map(|(_, it)| &it.taints).map(|it| (&it.taint.key, &it.taint.effect)).collect();
    taints.sort_unstable();
    taints.dedup();

    let mut stuck: Vec<(Span, Stuck)> = Vec::new();
    for (key, effect) in taints {
        let overstaying = |at| {
            let stain = node.at(at).taints.iter().find(|it| (&it.taint.key, &it.taint.effect) == (key, effect))?;
            let restarted =
                vm.map_or(Time::DAWN, |vm| vm.at(at).restarted_at.or(vm.launched_at).unwrap_or(vm.window.from));
            let since = transient_since(node, case, stain).filter(|_| !is_stopped(at))?;
            Some(Stain { since: since.max(restarted), ..*stain })
        };
        for (span, stain) in stretches(node.span().within(within), changes.iter().copied(), overstaying) {
            if let Some(sight) = node.seen(inquiry, span.starting(stain.since + grace))? {
                let dated_at = node.dated(inquiry, span.starting(sight.at))?;
                let running_at = match (stain.meaning.class, vm) {
                    (TaintClass::Silent, Some(vm)) => {
                        silent_while_running(inquiry, node, vm, span.starting(stain.since + SKEW))?
                    }
                    (TaintClass::Silent, None) => Time::NEVER,
                    _ => sight.at,
                };
                stuck.push((span.starting(sight.at), Stuck { stain, sight, dated_at, running_at }));
            }
        }
    }
    stuck.sort_by_key(|(_, stuck)| stuck.stain.since);

    let mut workloads = Vec::new();
    for scope in node.scopes().into_iter().filter(|_| !stuck.is_empty()) {
        workloads.extend(Claim::load_all(inquiry, inquiry.members(Topic::Waiting(scope.into()))?)?);
    }
    let cuts = workloads.iter().flat_map(|it| it.history.changes().chain(it.span().bounds()));
    let cuts = cuts.chain(stuck.iter().flat_map(|(_, stuck)| [stuck.dated_at, stuck.running_at]));

    Ok(Found::from_causes(Kind::StuckTaint, &node.id, &stuck, cuts, |at, Stuck { stain: oldest, sight, .. }, all| {
        let in_service = if all.iter().any(|stuck| stuck.running_at <= at) {
            CheckName::InService.passes("A stopped VM does not explain the taint.")
        } else {
            CheckName::InService
                .fails("Its VM may just be stopped, or booting. Import a listing of its provider's VMs, and the Nodes ten minutes later.")
        };
        let checks = vec![listed(all.iter().any(|stuck| stuck.dated_at <= at)), in_service];
        let caveat = first_doubt(&checks).map(|doubt| format!("{doubt} ")).unwrap_or_default();
        let mut keys: Vec<&str> = all.iter().map(|stuck| stuck.stain.taint.key.as_str()).collect();
        keys.dedup();
        let blocked: Vec<_> = workloads.iter().filter(|workload| is_blocked(workload, &keys, at)).collect();
        let waiting = match blocked.first() {
            Some(first) => format!(
                " {} {} for it: {}.",
                count(blocked.len(), &first.record().kind),
                agreeing(blocked.len(), "waits", "wait"),
                list(blocked.iter().map(|it| format!("{}/{}", it.record().namespace, it.record().name)))
            ),
            None => String::new(),
        };
        let (taints, cause) = (list(keys.iter().map(|&key| key.to_owned())), oldest.meaning.cause);
        Statement {
            since: oldest.since,
            checks,
            reason: None,
            vms: case.map(|case| case.vm.id.clone()).into_iter().collect(),
            claims: vec![node.reference()],
            summary: format!("{} has kept the taint {taints} since {}: {cause}.{waiting}", node.label(), oldest.since),
            next_step: format!("{caveat}{} See: {}", oldest.meaning.remedy, node.reading().inspect),
            grounds: vec![sight.shows(&format!("{} still has the taint", node.label()))],
        }
    }))
}

/// When both had been seen. A VM that is listed as running may have only just been started, and still be booting.
fn silent_while_running(inquiry: &Inquiry, node: &Claim, vm: &Vm, span: Span) -> Known<Time> {
    let Some(running) = vm.seen_running(inquiry, span)? else { return Ok(Time::NEVER) };
    let booted_at = if vm.is_listed_with_its_start() { running.at - SKEW } else { running.at + BOOT_TIME };
    Ok(node.seen(inquiry, span.starting(booted_at))?.map_or(Time::NEVER, |silent| silent.at.max(running.at)))
}

/// When a taint that is meant to clear was put on. Its owner's word outweighs what the key usually means.
fn transient_since(node: &Claim, case: Option<&Case>, stain: &Stain) -> Option<Time> {
    let owners = || case.into_iter().flat_map(|case| &case.holds).map(|hold| hold.claim.record());
    let key = &stain.taint.key;
    match stain.meaning.class {
        TaintClass::Soft | TaintClass::Leaving => None,
        _ if owners().any(|owner| owner.intended_taints.contains(key)) => None,
        TaintClass::Birth | TaintClass::Health | TaintClass::Silent | TaintClass::Stopped => Some(stain.since),
        TaintClass::Intended if owners().any(|owner| owner.startup_taints.contains(key)) => {
            let from_birth = stain.taint.added_at.is_none() && node.history.changes().next() == Some(stain.since);
            Some(if from_birth { node.born } else { stain.since })
        }
        TaintClass::Intended => None,
    }
}

fn is_blocked(workload: &Claim, keys: &[&str], at: Time) -> bool {
    let version = workload.at(at);
    let Role::Workload { blocked_by, blocked_by_unnamed } = &version.reading.role else { return false };
    let tolerates = |key: &str| version.record.tolerations.iter().any(|it| it.is_empty() || it == key);
    let blocks = |&key: &&str| blocked_by.iter().any(|it| it == key) || (*blocked_by_unnamed && !tolerates(key));
    workload.span().contains(at) && keys.iter().any(blocks)
}
