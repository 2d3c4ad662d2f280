use explain::{ClaimView, VmView};
use model::{Selector, Standing, State};
use serde::{Deserialize, Serialize};
use store::VmFilter;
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
    /// Only those with this text in an id, name or address that they ever had
    pub search: Option<String>,
}

impl VmParams {
    /// The filters that the store has no column for.
    fn admit(&self, vm: &VmView) -> bool {
        let has = |text: &String| {
            vm.aliases
                .iter()
                .map(String::as_str)
                .chain([&*vm.id])
                .any(|alias| alias.to_lowercase().contains(&text.to_lowercase()))
        };
        self.state.is_none_or(|state| vm.state == state)
            && self
                .selector
                .as_ref()
                .is_none_or(|selector| selector.matches(|key| vm.tags.get(key).map(String::as_str)))
            && self.search.as_ref().is_none_or(has)
    }
}

impl Service {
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
        let only = VmFilter { alive, standing: params.standing, search: params.search.clone(), ..VmFilter::default() };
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
