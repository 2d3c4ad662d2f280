use std::fmt;

use cost::Cost;
use explain::VmView;
use expression::Variable;
use model::{Selector, Standing, State};
use serde::{Deserialize, Serialize};
use store::VmFilter;
use text::count;
use utoipa::IntoParams;

use super::Inventory;
use crate::error::Error;
use crate::paging::{Page, Paging};
use crate::params::View;
use crate::refinement::{Item, Refinement};
use crate::service::{QueryContext, Service};

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct VmParams {
    /// Only those that are alive
    pub alive: bool,
    /// Only those in this state
    pub state: Option<State>,
    /// Only those of this standing
    pub standing: Option<Standing>,
    /// Only those whose tags fit, such as 'team=web,env in (dev,qa)'
    #[param(value_type = Option<String>)]
    pub selector: Option<Selector>,
    /// Only those with this text in an id, name or address that they ever had, or in a role, cluster or launcher
    pub search: Option<String>,
    /// Only those of which this is true, in CEL as in a [[rule]], such as 'vm.state == "stopped"'
    #[serde(rename = "where")]
    pub expression: Option<String>,
}

impl Inventory for VmParams {
    type Item = VmView;

    const VARIABLE: Variable = engine::VM;

    fn expression(&self) -> Option<&str> {
        self.expression.as_deref()
    }

    async fn load(&self, reader: &mut QueryContext, after: Option<&str>, limit: usize) -> Result<Vec<VmView>, Error> {
        let alive = self.alive || self.state.is_some_and(State::is_alive);
        let search = self.search.as_deref().map(|text| text.trim().into());
        reader.vms(&VmFilter { alive, standing: self.standing, search, ..VmFilter::default() }, after, limit).await
    }

    fn admits(&self, vm: &VmView) -> bool {
        let has = |text: &String| {
            let words = vm.aliases.iter().chain(&vm.roles).chain(&vm.cluster).chain(&vm.launched_by);
            let text = text.trim().to_lowercase();
            words.map(String::as_str).chain([&*vm.id]).any(|word| word.to_lowercase().contains(&text))
        };
        self.state.is_none_or(|state| vm.state == state)
            && self.selector.as_ref().is_none_or(|selector| vm.attributes().is_selected_by(selector))
            && self.search.as_ref().is_none_or(has)
    }
}

/// What a list of VMs comes to, over all its pages.
pub enum VmTotal {
    Exact {
        vms: usize,
        cost: Option<Cost>,
    },
    /// There are more than this, and too many to load. Those that are alive are counted, where the filters allow.
    Over {
        vms: usize,
        alive: Option<u64>,
    },
}

impl VmTotal {
    pub fn of(vms: &[VmView]) -> Self {
        let alive = vms.iter().filter(|vm| vm.alive);
        Self::Exact { vms: vms.len(), cost: Cost::total(alive.map(|vm| &vm.cost)) }
    }
}

impl fmt::Display for VmTotal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact { vms, cost: Some(cost) } => write!(f, "{}, for {cost}", count(*vms, "VM")),
            Self::Exact { vms, cost: None } => f.write_str(&count(*vms, "VM")),
            Self::Over { vms, alive: Some(alive) } => write!(f, "Over {}, with {alive} alive", count(*vms, "VM")),
            Self::Over { vms, alive: None } => write!(f, "Over {}", count(*vms, "VM")),
        }
    }
}

impl Service {
    pub async fn vm_total(&self, params: &VmParams, refinement: &Refinement, view: &View) -> Result<VmTotal, Error> {
        let mut alive = None;
        if params.state.is_none()
            && params.selector.is_none()
            && params.search.is_none()
            && params.expression.is_none()
            && !refinement.is_narrowing()
        {
            let mut reader = self.read(view).await?;
            let tallies = reader.snapshot.tallies(&reader.filter).await?;
            let fitting =
                tallies.iter().filter(|tally| params.standing.is_none_or(|standing| standing == tally.standing));
            alive = Some(fitting.map(|tally| tally.vms).sum());
        }
        let too_many = VmTotal::Over { vms: Paging::LARGEST as usize, alive };
        if alive > Some(Paging::LARGEST.into()) {
            return Ok(too_many);
        }
        let (unsorted, most) =
            (Refinement { sort: None, ..refinement.clone() }, Paging { limit: Some(Paging::LARGEST), cursor: None });
        let page = self.vms(params, &unsorted, view, &most).await?;
        Ok(if page.next.is_some() { too_many } else { VmTotal::of(&page.items) })
    }

    /// Every VM that a provider has shown, in order of id unless a sort says otherwise.
    pub async fn vms(
        &self,
        params: &VmParams,
        refinement: &Refinement,
        view: &View,
        paging: &Paging,
    ) -> Result<Page<VmView>, Error> {
        self.list(params, refinement, view, paging).await
    }
}
