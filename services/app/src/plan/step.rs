use cost::Cost;
use engine::rules::{Kind, Remedy};
use explain::{Attached, Finding, ResourceView, VmView};
use model::{ResourceKind, Selector, State, Time, known};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::clean_up::CleanUp;
use super::scripts::Action;
use super::withheld::{Withheld, Withholding};
use crate::appraisal::with_disks;
use crate::refinement::Item;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Step)]
pub struct PlanStep {
    pub finding: String,
    pub kind: Kind,
    pub vm: Option<String>,
    pub resource: Option<String>,
    /// The VM's or the resource's, as are the five that follow.
    pub name: Option<String>,
    pub instance_type: Option<String>,
    pub state: Option<State>,
    pub launched_at: Option<Time>,
    pub launched_by: Option<String>,
    pub cost: Option<Cost>,
    /// The part of that cost which its commands end.
    pub saves: Option<Cost>,
    /// What is attached to the VM, and is not set to go with it.
    pub survivors: Vec<Survivor>,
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

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Survivor {
    pub kind: ResourceKind,
    pub provider_id: String,
    /// False if no record says whether it goes with the VM.
    pub certain: bool,
    pub cost: Option<Cost>,
}

/// What a finding is about.
pub enum Asset {
    /// It is priced without its disks.
    Vm(Box<VmView>, Vec<Attached>),
    Resource(Box<ResourceView>),
}

impl Asset {
    pub fn is_selected_by(&self, selector: &Selector) -> bool {
        match self {
            Self::Vm(vm, _) => vm.attributes().is_selected_by(selector),
            Self::Resource(resource) => resource.attributes().is_selected_by(selector),
        }
    }
}

impl PlanStep {
    pub(super) fn new(finding: Finding, asset: Option<Asset>, clean_up: Option<CleanUp>, action: Action) -> Self {
        let CleanUp { script, group, last_seen, may_need_drain, region, .. } = clean_up.unwrap_or_default();
        let step = Self {
            finding: finding.id.into(),
            kind: finding.kind,
            vm: None,
            resource: None,
            name: None,
            instance_type: None,
            state: None,
            launched_at: None,
            launched_by: None,
            cost: None,
            saves: None,
            survivors: Vec::new(),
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
        };
        match asset {
            Some(Asset::Vm(vm, attached)) => step.with_vm(*vm, &attached, action),
            Some(Asset::Resource(resource)) => step.with_resource(*resource),
            None => step,
        }
    }

    fn with_vm(self, vm: VmView, attached: &[Attached], action: Action) -> Self {
        let is_ended = self.saves_money() && action == Action::Terminate;
        let (going, staying): (Vec<_>, Vec<_>) =
            attached.iter().partition(|own| is_ended && own.delete_on_termination == Some(true));
        let survivor = |own: &Attached| Survivor {
            kind: own.kind,
            provider_id: own.provider_id.clone(),
            certain: own.delete_on_termination.is_some(),
            cost: own.resource.as_ref().and_then(|resource| resource.cost.clone()),
        };
        Self {
            cost: with_disks(&vm, attached),
            saves: with_disks(&vm, going).filter(|_| self.saves_money()),
            survivors: staying.into_iter().filter(|_| is_ended).map(survivor).collect(),
            vm: Some(vm.id.into()),
            name: vm.name,
            instance_type: vm.instance_type,
            state: Some(vm.state),
            launched_at: vm.launched_at,
            launched_by: vm.launched_by,
            ..self
        }
    }

    fn with_resource(self, resource: ResourceView) -> Self {
        Self {
            instance_type: known(&resource.specification()).map(String::from),
            resource: Some(resource.id.into()),
            name: resource.name,
            launched_at: resource.created_at,
            launched_by: resource.created_by,
            saves: resource.cost.clone(),
            cost: resource.cost,
            ..self
        }
    }

    /// Where a VM is only replaced, nothing is saved.
    pub(super) fn saves_money(&self) -> bool {
        self.kind.rule().remedy == Remedy::Remove
    }

    pub(super) fn withhold(&mut self, (withheld, why): Withholding) {
        (self.withheld, self.why) = (Some(withheld), Some(why));
        (self.guards, self.commands, self.caution) = Default::default();
    }
}
