use cost::Cost;
use engine::rules::{Kind, Remedy};
use explain::{Finding, VmView};
use model::{State, Time};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::clean_up::CleanUp;
use super::withheld::{Withheld, Withholding};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Step)]
pub struct PlanStep {
    pub finding: String,
    pub kind: Kind,
    pub vm: Option<String>,
    /// The VM's, as are the five that follow.
    pub name: Option<String>,
    pub instance_type: Option<String>,
    pub state: Option<State>,
    pub launched_at: Option<Time>,
    pub launched_by: Option<String>,
    pub cost: Option<Cost>,
    /// The scaling group that the VM can only go with.
    pub group: Option<String>,
    pub account: Option<String>,
    pub region: Option<String>,
    pub cluster: Option<String>,
    /// The oldest of the last reads that the commands rest on.
    pub last_seen_at: Option<Time>,
    /// Checks for a POSIX shell, which change nothing. Unless all succeed, the login is elsewhere or the target has changed.
    pub guards: Vec<String>,
    /// For a POSIX shell. Each must succeed before the next is run. Empty if they are withheld.
    pub commands: Vec<String>,
    /// What to check before running them.
    pub caution: Option<String>,
    pub withheld: Option<Withheld>,
    /// Why they are, in a sentence.
    pub why: Option<String>,
}

impl PlanStep {
    pub(super) fn new(finding: Finding, vm: Option<VmView>, clean_up: Option<CleanUp>) -> Self {
        let CleanUp { script, group, last_seen, may_need_drain, region, .. } = clean_up.unwrap_or_default();
        let of_vm = |field: fn(&VmView) -> &Option<String>| vm.as_ref().and_then(|vm| field(vm).clone());
        Self {
            finding: finding.id.into(),
            kind: finding.kind,
            vm: vm.as_ref().map(|vm| vm.id.to_string()),
            name: of_vm(|vm| &vm.name),
            instance_type: of_vm(|vm| &vm.instance_type),
            state: vm.as_ref().map(|vm| vm.state),
            launched_at: vm.as_ref().and_then(|vm| vm.launched_at),
            launched_by: of_vm(|vm| &vm.launched_by),
            cost: vm.as_ref().and_then(|vm| vm.cost.clone()),
            group,
            account: finding.account,
            region,
            cluster: finding.cluster,
            last_seen_at: last_seen,
            guards: script.guards,
            commands: script.commands,
            caution: may_need_drain
                .then(|| "The Nodes of its cluster have never been read. If it is one, drain it first.".into()),
            withheld: None,
            why: None,
        }
    }

    /// Where it is only replaced, nothing is saved.
    pub(super) fn saves_its_vm(&self) -> bool {
        self.kind.rule().remedy == Remedy::EndVm
    }

    pub(super) fn withhold(&mut self, (withheld, why): Withholding) {
        (self.withheld, self.why) = (Some(withheld), Some(why));
        (self.guards, self.commands, self.caution) = Default::default();
    }
}
