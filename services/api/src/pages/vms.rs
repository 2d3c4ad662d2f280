use askama::Template;
use axum::Json;
use axum::extract::Query;
use ledger::view::{Standing, State, Vm};
use strum::VariantArray;

use super::{Frame, Rendered, render};
use crate::routes::{Ledger, inventory};
use crate::{Paging, View, VmParams};

#[derive(Template)]
#[template(path = "vms.html")]
struct Page {
    frame: Frame,
    vms: crate::Page<Vm>,
    standings: &'static [Standing],
    states: &'static [State],
}

pub async fn page(
    service: Ledger,
    frame: Frame,
    params: Query<VmParams>,
    view: Query<View>,
    paging: Query<Paging>,
) -> Rendered {
    let Json(vms) = inventory::vms(service, params, view, paging).await?;
    render(Page { frame, vms, standings: Standing::VARIANTS, states: State::VARIANTS })
}
