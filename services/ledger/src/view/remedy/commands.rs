//! Has each provider and orchestrator spell its commands, and their guards.

use super::{Action, Obstacle};
use crate::fold::{Case, Claim};
use crate::terms::State;
use crate::vocabulary::{Act, ClaimKind, Disposal, Script, Whereabouts};
use crate::wording::is_control;
use crate::{Inquiry, Known, Subject, Time};

pub type Spelled = Result<Script, Obstacle>;

/// Drains its Nodes first, also those that have come since. `unheld_in` are the reads that must still lack it.
pub fn end_vm(inquiry: &Inquiry, case: &Case, at: Time, action: Action, unheld_in: &[(ClaimKind, String)]) -> Spelled {
    let (disposal, commands) = (disposal(case)?, case.vm.provider.commands);
    let command = match action {
        Action::Terminate => (commands.end)(&disposal).ok_or(Obstacle::NeedsAPerson)?,
        Action::Stop if disposal.is_stopped || disposal.group.is_some() => return Err(Obstacle::NothingToStop),
        Action::Stop => (commands.stop)(&disposal).ok_or(Obstacle::NeedsAPerson)?,
    };
    let mut script = Script { guards: (commands.is_unchanged)(&disposal), commands: Vec::new() };
    for (kind, scope) in unheld_in {
        let scope = Subject::from(scope.as_str());
        check_names([scope.local()])?;
        script.guards.extend((inquiry.vocabulary.commands.holds_no)(*kind, scope.local(), &case.vm.id));
    }
    for hold in case.holds.iter().filter(|hold| hold.claim.is_node() && hold.span.until > at) {
        script.append(spell(inquiry, Act::Drain, &hold.claim, None)?);
    }
    script.commands.push(command);
    Ok(script)
}

pub fn remove_group(case: &Case, members: &[Subject]) -> Spelled {
    check_names(members.iter().flat_map(|member| member.local().split('/')))?;
    (case.vm.provider.commands.remove_group)(&disposal(case)?, members).ok_or(Obstacle::NeedsAPerson)
}

/// The layers between an owner and its Node go with the owner. A pool is such a layer, and so is never removed.
pub fn remove<'w>(inquiry: &Inquiry<'w>, case: Option<&Case<'w>>, claims: &[&Claim<'w>]) -> Known<Spelled> {
    let mut parts = Vec::new();
    if let Some(case) = case.filter(|case| case.vm.end.is_some() && claims.iter().any(|claim| ends_its_vm(claim))) {
        let guards = disposal(case).map(|disposal| (case.vm.provider.commands.is_gone)(&disposal));
        parts.push(guards.map(|guards| Script { guards, commands: Vec::new() }));
    }
    for claim in claims.iter().filter(|it| it.is_owner()).chain(claims.iter().filter(|it| it.is_node())) {
        // Of several clusters that have been read under one name, the claim is of the one that its VM's tags name.
        let mut clusters: Vec<String> = claim.clusters(inquiry)?.into_iter().map(|cluster| cluster.name).collect();
        if clusters.len() > 1 {
            let tagged = case.and_then(|case| case.vm.tagged_origin()).and_then(|origin| origin.cluster.as_ref());
            clusters.retain(|cluster| Some(cluster) == tagged);
        }
        parts.push(spell(inquiry, Act::Remove, claim, clusters.first().map(String::as_str)));
    }
    Ok(joined(parts))
}

pub fn ends_its_vm(claim: &Claim) -> bool {
    claim.is_owner() && claim.reading().detach.is_none()
}

fn joined(parts: Vec<Spelled>) -> Spelled {
    let mut script = Script::default();
    for part in parts {
        script.append(part?);
    }
    if script.commands.is_empty() { Err(Obstacle::NeedsAPerson) } else { Ok(script) }
}

fn disposal<'a>(Case { vm, .. }: &'a Case) -> Result<Disposal<'a>, Obstacle> {
    let last = vm.at(vm.alive().until.previous());
    let group = last.origin.group.as_ref().filter(|_| last.origin.held_by.is_some()).map(|group| group.name.as_str());
    check_names(vm.id.local().split('/').chain([vm.place.account.as_str(), &vm.place.region]).chain(group))?;
    Ok(Disposal {
        vm: &vm.id,
        place: &vm.place,
        group,
        name: last.name().unwrap_or_default(),
        owner: last.owner,
        incarnation: last.incarnation,
        is_stopped: last.state == State::Stopped,
        tags: &last.tags,
    })
}

fn spell(inquiry: &Inquiry, act: Act, claim: &Claim, cluster: Option<&str>) -> Spelled {
    let (record, scope) = (claim.record(), Subject::from(claim.scopes().first().copied().unwrap_or_default()));
    let parent = record.parent.as_ref().map(|parent| parent.name.as_str());
    check_names([&record.name, &record.namespace, scope.local()].into_iter().chain(parent).chain(cluster))?;
    let whereabouts = Whereabouts { claim: &claim.id, label: scope.local(), cluster };
    (inquiry.vocabulary.commands.act)(act, record, whereabouts).ok_or(Obstacle::NeedsAPerson)
}

fn check_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<(), Obstacle> {
    let is_unsafe = |name: &str| name.starts_with('-') || name.contains(is_control);
    if names.into_iter().any(is_unsafe) { Err(Obstacle::UnsafeName) } else { Ok(()) }
}
