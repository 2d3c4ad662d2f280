use app::{Paging, Refinement, View, VmParams, VmTotal};
use askama::Template;
use axum::extract::Query;
use explain::VmView;
use model::{Standing, State};
use strum::VariantArray;

use super::frame::Frame;
use super::page::{Rendered, render};
use crate::extract::Ledger;

#[derive(Template)]
#[template(path = "vms.html")]
struct VmsPage {
    frame: Frame,
    vms: app::Page<VmView>,
    total: VmTotal,
    standings: &'static [Standing],
    states: &'static [State],
}

pub async fn page(
    axum::extract::State(service): Ledger,
    frame: Frame,
    Query(params): Query<VmParams>,
    Query(refinement): Query<Refinement>,
    Query(view): Query<View>,
    Query(paging): Query<Paging>,
) -> Rendered {
    let vms = service.vms(&params, &refinement, &view, &paging).await?;
    let total = match (&paging.cursor, &vms.next) {
        (None, None) => VmTotal::of(&vms.items),
        _ => service.vm_total(&params, &refinement, &view).await?,
    };
    render(VmsPage { frame, vms, total, standings: Standing::VARIANTS, states: State::VARIANTS })
}
