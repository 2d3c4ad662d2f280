//! Has each provider and orchestrator spell its commands, and their guards.

use engine::fold::Life;
use engine::link::{Claim, LinkedVm};
use model::classify::ClaimKind;
use model::commands::{ClaimAction, ClaimTarget, Commands, Script, VmTarget};
use model::{Scope, State, Time, VmId};
use serde::{Deserialize, Serialize};
use text::is_control;
use utoipa::ToSchema;

use super::obstacle::Obstacle;
use super::target::ends_its_vm;

/// What is done to an orphan.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Action {
    #[default]
    Terminate,
    Stop,
}

/// Drains its Nodes first, also those that have come since. `unclaimed_in` are the listings that must still lack it.
pub fn end_vm(
    commands: &dyn Commands,
    vm: &LinkedVm,
    at: Time,
    action: Action,
    unclaimed_in: &[(ClaimKind, Scope)],
) -> Result<Script, Obstacle> {
    let (target, own) = (vm_target(&vm.life)?, commands.for_vm(&vm.life.id));
    let command = match action {
        Action::Terminate => (own.end)(&target),
        Action::Stop if target.is_stopped || target.group.is_some() => return Err(Obstacle::NothingToStop),
        Action::Stop => (own.stop)(&target),
    };
    let command = command.ok_or(Obstacle::NeedsAPerson)?;
    let mut script = Script { guards: (own.is_unchanged)(&target), commands: Vec::new() };
    for (kind, scope) in unclaimed_in {
        check_names([scope.label()])?;
        script.guards.extend(commands.is_unclaimed(*kind, scope.label(), &target));
    }
    for binding in vm.bindings.iter().filter(|binding| binding.claim.is_node() && binding.span.until > at) {
        script.append(for_claim(commands, ClaimAction::Drain, &binding.claim, None)?);
    }
    script.commands.push(command);
    Ok(script)
}

/// Removes the scaling group of a VM, provided that these are all of its members.
pub fn remove_group(commands: &dyn Commands, vm: &Life, members: &[VmId]) -> Result<Script, Obstacle> {
    check_names(members.iter().flat_map(|member| member.local().split('/')))?;
    (commands.for_vm(&vm.id).remove_group)(&vm_target(vm)?, members).ok_or(Obstacle::NeedsAPerson)
}

/// The layers between an owner and its Node go with the owner. A pool is such a layer, and so is never removed.
pub fn remove_claims(commands: &dyn Commands, vm: Option<&Life>, claims: &[&Claim]) -> Result<Script, Obstacle> {
    let mut script = Script::default();
    if let Some(vm) = vm
        && vm.end.is_some()
        && claims.iter().any(|claim| ends_its_vm(claim))
    {
        script.guards = (commands.for_vm(&vm.id).is_gone)(&vm_target(vm)?);
    }
    let (owners, nodes) =
        (claims.iter().filter(|claim| claim.is_owner()), claims.iter().filter(|claim| claim.is_node()));
    for claim in owners.chain(nodes) {
        script.append(for_claim(commands, ClaimAction::Remove, claim, cluster_of(claim, vm))?);
    }
    if script.commands.is_empty() { Err(Obstacle::NeedsAPerson) } else { Ok(script) }
}

/// Of several clusters that have been read under one name, a claim is of the one that its VM's tags name.
fn cluster_of<'a>(claim: &'a Claim, vm: Option<&Life>) -> Option<&'a str> {
    let (clusters, tagged) =
        (&claim.linked.clusters, vm.and_then(Life::tagged_origin).and_then(|origin| origin.cluster.as_ref()));
    clusters.iter().find(|&cluster| clusters.len() == 1 || Some(cluster) == tagged).map(|cluster| &**cluster)
}

fn vm_target(vm: &Life) -> Result<VmTarget<'_>, Obstacle> {
    let last = vm.last_alive_version();
    let group = last.origin.held_by.and(last.origin.group.as_ref()).map(|group| group.name.as_str());
    let place = [vm.place.account.as_deref(), vm.place.region.as_deref(), group];
    check_names(vm.id.local().split('/').chain(place.into_iter().flatten()))?;
    Ok(VmTarget {
        vm: &vm.id,
        place: &vm.place,
        group,
        name: last.name(),
        owner: last.owner.as_deref(),
        incarnation: last.incarnation.as_deref(),
        system_uuid: last.system_uuid.as_deref(),
        host: last.host.as_deref(),
        is_stopped: last.state == State::Stopped,
        tags: &last.tags,
    })
}

fn for_claim(
    commands: &dyn Commands,
    action: ClaimAction,
    claim: &Claim,
    cluster: Option<&str>,
) -> Result<Script, Obstacle> {
    let (record, label) = (claim.record(), claim.scopes().first().map(Scope::label));
    let parent = record.parent.as_ref().map(|parent| parent.name.as_str());
    check_names([&*record.name, &record.namespace].into_iter().chain(label).chain(parent).chain(cluster))?;
    commands.for_claim(action, ClaimTarget { id: &claim.id, record, label, cluster }).ok_or(Obstacle::NeedsAPerson)
}

pub fn check_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<(), Obstacle> {
    let is_unsafe = |name: &str| name.starts_with('-') || name.contains(is_control);
    if names.into_iter().any(is_unsafe) { Err(Obstacle::UnsafeName) } else { Ok(()) }
}
