//! The commands that would clean up after a finding, and the reasons not to give any.
//!
//! A plan may be of the past, but its commands are run today. So they must be harmless by all that has been learned since.

mod commands;
mod reads;

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use super::{Finding, Kind};
use crate::fold::{Case, Claim, Hold, Vm, is_beside, links};
use crate::rules::spare_claims;
use crate::vocabulary::Script;
use crate::wording::known;
use crate::{Inquiry, Known, Subject, SubjectKind, Time, Topic};
use commands::{end_vm, ends_its_vm, remove, remove_group};

/// What is done to an orphan.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Action {
    #[default]
    Terminate,
    Stop,
}

#[derive(Default)]
pub struct Remedy {
    /// Empty if there is a `group`.
    pub script: Script,
    /// The scaling group that would only replace the VM, and that must go as a whole: see [`group_removal`].
    pub group: Option<String>,
    /// The oldest of the last reads that they rest on.
    pub last_seen: Option<Time>,
    /// The orchestrator will try again, so it cleans nothing up unless the cause is mended.
    pub only_retries: bool,
    /// It ends a VM that may be a Node, in a cluster whose Nodes have never been read.
    pub may_need_drain: bool,
    pub region: Option<String>,
}

pub enum Obstacle {
    /// The commands would end a VM that this claim holds; else a VM or a name that has been handed out again.
    Held(Option<String>),
    /// Removing the claim would drain and delete the Node of this name, which is now another VM's.
    NodeTaken(String),
    /// Stopping was asked for, and the finding is not of a running VM that would stay stopped.
    NothingToStop,
    /// The finding no longer holds, and what the commands would remove is still there.
    Outdated,
    /// A name could be taken for an option, or cannot be printed as it is.
    UnsafeName,
    /// No command mends it.
    NeedsAPerson,
}

/// What a remedy takes away.
enum Target<'a, 'w> {
    Vm(&'a Case<'w>),
    Claims(Vec<&'a Claim<'w>>),
}

/// For a finding as it was at `at`, and that `is_over` if it has closed since.
pub fn remedy(
    inquiry: &Inquiry,
    finding: &Finding,
    at: Time,
    is_over: bool,
    action: Action,
) -> Known<Result<Remedy, Obstacle>> {
    let ids: Vec<Subject> = finding.claims.iter().map(|claim| claim.id.as_str().into()).collect();
    let claims = Claim::load_all(inquiry, &ids)?;
    let lives = finding.vms.first().map_or(Ok(Vec::new()), |vm| Case::lives(inquiry, &vm.as_str().into()))?;
    let is_its_life = |case: &&Case| match finding.kind {
        Kind::Ghost => case.holds_at(at).any(|hold| ids.contains(&hold.claim.id)),
        _ => case.vm.alive().contains(at),
    };
    let case = lives.iter().find(is_its_life);
    let is_relet = case.is_some_and(|case| case.vm.life + 1 < lives.len());

    let reads = reads::last(inquiry, finding, case, &claims, at)?;
    let group =
        case.filter(|case| case.group_ended_at <= at && action == Action::Terminate).and_then(|case| case.group(at));

    let script = match target(finding.kind, case, claims.iter().collect(), is_relet, at) {
        Ok(_) if action == Action::Stop && finding.kind != Kind::Orphan => Err(Obstacle::NothingToStop),
        Ok(Target::Vm(case)) if is_over && case.vm.end.is_none() => Err(Obstacle::Outdated),
        Ok(Target::Claims(claims)) if is_over && claims.iter().any(|it| it.end.is_none()) => Err(Obstacle::Outdated),
        Ok(Target::Vm(_)) if group.is_some() => Ok(Script::default()),
        Ok(Target::Vm(case)) => end_vm(inquiry, case, at, action, &reads.unheld_in),
        Ok(Target::Claims(claims)) if has_successor(inquiry, &claims)? => Err(Obstacle::Held(None)),
        Ok(Target::Claims(claims)) => match taken_node(inquiry, case, &claims)? {
            Some(node) => Err(Obstacle::NodeTaken(node)),
            None => remove(inquiry, case, &claims)?,
        },
        Err(obstacle) => Err(obstacle),
    };
    Ok(script.map(|script| Remedy {
        script,
        group: group.map(|group| group.name.clone()),
        last_seen: reads.times.into_iter().min().flatten(),
        only_retries: matches!(finding.kind, Kind::NeverJoined | Kind::StuckProvisioning),
        may_need_drain: reads.lacks_nodes,
        region: case.and_then(|case| known(&case.vm.place.region)),
    }))
}

/// Removes the scaling group of a VM, provided that these are all of its members.
pub fn group_removal(inquiry: &Inquiry, vm: &Subject, members: &[Subject]) -> Known<Result<Script, Obstacle>> {
    Ok(remove_group(&Case::at(inquiry, vm, Time::LATEST)?, members))
}

fn target<'a, 'w>(
    kind: Kind,
    case: Option<&'a Case<'w>>,
    claims: Vec<&'a Claim<'w>>,
    is_relet: bool,
    at: Time,
) -> Result<Target<'a, 'w>, Obstacle> {
    let ends_its_vm = |claim: &&Claim| ends_its_vm(claim);
    match (kind, case) {
        (Kind::Orphan | Kind::NeverJoined, Some(case)) => {
            let is_other = |hold: &&Hold| match claims.as_slice() {
                [] => hold.owns(),
                own => hold.claim.is_owner() && own.iter().all(|claim| claim.id != hold.claim.id),
            };
            match case.holds.iter().filter(|hold| hold.span.until > at).find(is_other) {
                Some(hold) => Err(Obstacle::Held(Some(hold.claim.label()))),
                None if is_relet => Err(Obstacle::Held(None)),
                None if claims.is_empty() => Ok(Target::Vm(case)),
                None => Ok(Target::Claims(claims)),
            }
        }
        (Kind::Ghost, Some(_)) if is_relet && claims.iter().any(ends_its_vm) => Err(Obstacle::Held(None)),
        (Kind::DoubleClaim, Some(case)) => match spare_claims(case, &claims, at) {
            (kept, spare) if spare.iter().any(ends_its_vm) => Err(Obstacle::Held(kept.map(Claim::label))),
            (_, spare) if spare.iter().any(|claim| claim.reading().is_at_work) => Err(Obstacle::NeedsAPerson),
            (_, spare) => Ok(Target::Claims(spare)),
        },
        (Kind::Ghost, Some(_)) | (Kind::StuckProvisioning, _) => Ok(Target::Claims(claims)),
        _ => Err(Obstacle::NeedsAPerson),
    }
}

/// A command goes by a record's name, which a newer record may have taken.
fn has_successor(inquiry: &Inquiry, claims: &[&Claim]) -> Known<bool> {
    for claim in claims {
        let own = claim.record();
        let namesakes = inquiry.members(Topic::alias(&own.name))?.filter(|id| id.kind() == SubjectKind::Claim);
        let succeeds = |other: &Claim| {
            let is_namesake = (&other.record().kind, &other.record().namespace) == (&own.kind, &own.namespace);
            is_namesake && other.born > claim.born && !other.scopes().is_disjoint(&claim.scopes())
        };
        if Claim::load_all(inquiry, namesakes)?.iter().any(succeeds) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The name of an owner claim's Node, if another VM has come to have it. Its controller goes by that name alone.
fn taken_node<'w>(inquiry: &Inquiry<'w>, case: Option<&Case<'w>>, claims: &[&Claim<'w>]) -> Known<Option<String>> {
    let Some(Case { vm: own, .. }) = case else { return Ok(None) };
    let is_another = |vm: &Vm| vm.id != own.id && vm.end.is_none() && is_beside(&vm.place, &own.place);
    for name in claims.iter().map(|claim| &claim.record().node_name).filter(|name| !name.is_empty()) {
        for subject in inquiry.members(Topic::alias(name))? {
            let mut vms = vec![subject.clone()];
            if subject.kind() == SubjectKind::Claim {
                let node = Claim::load(inquiry, subject)?.filter(|claim| claim.is_node() && claim.end.is_none());
                vms = node
                    .map_or(Ok(Vec::new()), |node| links(inquiry, &node))?
                    .into_iter()
                    .map(|link| link.vm)
                    .collect();
            }
            for vm in vms {
                if Vm::stated_lives(inquiry, &vm)?.iter().any(is_another) {
                    return Ok(Some(name.clone()));
                }
            }
        }
    }
    Ok(None)
}
