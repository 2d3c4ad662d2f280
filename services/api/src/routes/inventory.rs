use axum::Json;
use axum::extract::{Query, State};
use ledger::Selector;
use ledger::view::{self, Claim, Standing, Vm};
use serde::{Deserialize, Serialize};
use store::VmFilter;
use utoipa::IntoParams;

use super::{Answer, Ledger};
use crate::params::one_of;
use crate::{Page, Paging, View};

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct VmParams {
    /// Only those that are alive
    #[arg(long)]
    pub alive: bool,
    /// Only those in this state
    #[arg(long, value_parser = one_of::<view::State>())]
    pub state: Option<view::State>,
    /// Only those of this standing
    #[arg(long, value_parser = one_of::<Standing>())]
    pub standing: Option<Standing>,
    /// Only those whose tags fit, such as 'team=web,env in (dev,qa)'
    #[arg(short = 'l', long)]
    #[param(value_type = Option<String>)]
    pub selector: Option<Selector>,
    /// Only those with this text in an id, name or address that they ever had
    #[arg(long, value_name = "TEXT")]
    pub search: Option<String>,
}

impl VmParams {
    /// The filters that the store has no column for.
    fn admit(&self, vm: &Vm) -> bool {
        let has = |text: &String| {
            vm.aliases.iter().chain([&vm.id]).any(|it| it.to_lowercase().contains(&text.to_lowercase()))
        };
        self.state.is_none_or(|state| vm.state == state)
            && self
                .selector
                .as_ref()
                .is_none_or(|selector| selector.matches(|key| vm.tags.get(key).map(String::as_str)))
            && self.search.as_ref().is_none_or(has)
    }
}

/// Every VM that a provider has shown, in order of id.
#[utoipa::path(get, path = "/v1/vms", params(VmParams, View, Paging), responses((status = OK, body = Page<Vm>)))]
pub async fn vms(
    State(service): Ledger,
    Query(params): Query<VmParams>,
    Query(view): Query<View>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Vm>> {
    let mut reader = service.read(&view).await?;
    let alive = params.alive || params.state.is_some_and(view::State::is_alive);
    let only = VmFilter { alive, standing: params.standing, search: params.search.clone(), ..VmFilter::default() };
    let (mut after, mut items) = (paging.after::<String>()?, Vec::new());
    let mut wanted = paging.limit() + 1;
    while items.len() <= paging.limit() {
        let found = reader.snapshot.vms(&reader.filter, &only, after.as_deref(), wanted).await?;
        let is_last = found.len() < wanted;
        after = found.last().map(|vm| vm.id.clone());
        items.extend(found.into_iter().filter(|vm| params.admit(vm)));
        if is_last {
            break;
        }
        wanted = Paging::LARGEST as usize;
    }
    Ok(Json(paging.page(items, reader.lag.events, |vm| vm.id.clone())))
}

/// The claims that have not ended, with their taints, in order of name.
#[utoipa::path(get, path = "/v1/claims", params(View, Paging), responses((status = OK, body = Page<Claim>)))]
pub async fn claims(
    State(service): Ledger,
    Query(view): Query<View>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Claim>> {
    let mut reader = service.read(&view).await?;
    let items = reader.snapshot.claims(&reader.filter, paging.after()?, paging.limit() + 1).await?;
    Ok(Json(paging.page(items, reader.lag.events, |claim| (claim.name.clone(), claim.id.clone()))))
}
