use std::fmt;

use cost::Cost;
use explain::{ClaimView, VmView};
use model::{Selector, Standing, State};
use serde::{Deserialize, Serialize};
use store::VmFilter;
use text::count;
use utoipa::IntoParams;

use crate::error::Error;
use crate::paging::{Page, Paging};
use crate::params::View;
use crate::refinement::Refinement;
use crate::service::Service;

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
}

impl VmParams {
    /// The filters that the store has no column for.
    fn admit(&self, vm: &VmView) -> bool {
        let has = |text: &String| {
            let words = vm.aliases.iter().chain(&vm.roles).chain(&vm.cluster).chain(&vm.launched_by);
            let text = text.trim().to_lowercase();
            words.map(String::as_str).chain([&*vm.id]).any(|word| word.to_lowercase().contains(&text))
        };
        self.state.is_none_or(|state| vm.state == state)
            && self
                .selector
                .as_ref()
                .is_none_or(|selector| selector.matches(|key| vm.tags.get(key).map(String::as_str)))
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
        if params.state.is_none() && params.selector.is_none() && params.search.is_none() && !refinement.is_narrowing()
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
        let mut reader = self.read(view).await?;
        let alive = params.alive || params.state.is_some_and(State::is_alive);
        let search = params.search.as_deref().map(|text| text.trim().into());
        let only = VmFilter { alive, standing: params.standing, search, ..VmFilter::default() };
        let (mut after, mut wanted) = match refinement.sort {
            Some(_) => (None, Paging::LARGEST as usize),
            None => (paging.after::<String>()?, paging.limit() + 1),
        };
        let mut items = Vec::new();
        // A sort must see them all.
        while refinement.sort.is_some() || items.len() <= paging.limit() {
            let found = reader.vms(&only, after.as_deref(), wanted).await?;
            let is_last = found.len() < wanted;
            after = found.last().map(|vm| vm.id.to_string());
            items
                .extend(found.into_iter().filter(|vm| params.admit(vm) && refinement.admits_vm(vm, reader.filter.now)));
            if let Some(sort) = refinement.sort {
                paging.keep_first(&mut items, |vm| sort.of_vm(vm))?;
            }
            if is_last {
                break;
            }
            wanted = Paging::LARGEST as usize;
        }
        Ok(match refinement.sort {
            Some(sort) => paging.page(items, reader.lag.events, |vm| sort.of_vm(vm)),
            None => paging.page(items, reader.lag.events, |vm| vm.id.clone()),
        })
    }

    /// The claims that have not ended, with their taints, in order of name.
    pub async fn claims(&self, view: &View, paging: &Paging) -> Result<Page<ClaimView>, Error> {
        let mut reader = self.read(view).await?;
        let items = reader.snapshot.claims(&reader.filter, paging.after()?, paging.limit() + 1).await?;
        Ok(paging.page(items, reader.lag.events, |claim| (claim.name.clone(), claim.id.clone())))
    }
}
