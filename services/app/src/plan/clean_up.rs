//! The commands that would clean up after one finding.
//!
//! A plan may be of the past, but its commands are run today. So they must be harmless by all that has been learned since.

use engine::load::Loader;
use engine::rules::Remedy;
use explain::Finding;
use model::commands::{Commands, Script};
use model::{At, Time};

use super::last_reads::LastReads;
use super::obstacle::Obstacle;
use super::resource;
use super::scripts::{self, Action};
use super::target::{Involved, Target};

pub struct Question {
    /// As it was at `at`.
    pub finding: Finding,
    pub at: Time,
    /// It has closed since.
    pub is_over: bool,
    pub action: Action,
}

#[derive(Default)]
pub struct CleanUp {
    /// Empty if there is a `group`.
    pub script: Script,
    /// The scaling group that would only replace the VM, and that must go as a whole.
    pub group: Option<String>,
    /// The oldest of the last reads that it rests on.
    pub last_seen: Option<Time>,
    /// The orchestrator will try again, so it cleans nothing up unless the cause is mended.
    pub only_retries: bool,
    /// It ends a VM that may be a Node, in a cluster whose Nodes have never been read.
    pub may_need_drain: bool,
    pub region: Option<String>,
}

impl CleanUp {
    pub async fn load(loader: &Loader, commands: &dyn Commands, question: &Question) -> Result<Self, Obstacle> {
        let Question { ref finding, at, is_over, action } = *question;
        if let Some(own) = finding.resources.first() {
            return resource::clean_up(loader, commands, question, &own.id).await;
        }
        let remedy = finding.kind.rule().remedy;
        let claim_ids = finding.claims.iter().map(|claim| claim.id.clone()).collect();
        let involved = Involved::load(loader, remedy, finding.vms.first(), claim_ids, at).await;
        let target = involved.target(remedy, at)?;
        if action == Action::Stop && remedy != Remedy::Remove {
            return Err(Obstacle::NothingToStop);
        }

        let reads = LastReads::load(loader, finding, &involved, at).await;
        let group = match &involved.vm {
            Some(vm) if at.has_reached(vm.group_ended_at) && action == Action::Terminate => vm.group(at),
            _ => None,
        };
        let script = match target {
            Target::Vm(vm) if is_over && vm.life.end.is_none() => return Err(Obstacle::Outdated),
            Target::Vm(_) if group.is_some() => Script::default(),
            Target::Vm(vm) => scripts::end_vm(commands, vm, at, action, &reads.unclaimed_in)?,
            Target::Claims(claims) if is_over && claims.iter().any(|claim| claim.end().is_none()) => {
                return Err(Obstacle::Outdated);
            }
            Target::Claims(claims) => {
                for claim in &claims {
                    involved.check_names_are_its_own(loader, claim).await?;
                }
                scripts::remove_claims(commands, involved.vm.as_ref().map(|vm| &vm.life), &claims)?
            }
        };
        Ok(Self {
            script,
            group: group.map(|group| group.name.clone()),
            last_seen: reads.oldest(),
            only_retries: matches!(remedy, Remedy::ReplaceVm | Remedy::ReplaceClaim),
            may_need_drain: reads.lacks_nodes,
            region: involved.vm.as_ref().and_then(|vm| vm.life.place.region.clone()),
        })
    }
}
