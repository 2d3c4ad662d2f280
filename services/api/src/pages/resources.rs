use app::{Paging, Refinement, ResourceParams, View};
use askama::Template;
use axum::extract::{Query, State};
use cost::Cost;
use explain::ResourceView;
use model::{ResourceKind, Standing};
use strum::VariantArray;
use text::count;

use super::frame::Frame;
use super::page::{Rendered, render};
use crate::extract::Ledger;

#[derive(Template)]
#[template(path = "resources.html")]
struct ResourcesPage {
    frame: Frame,
    resources: app::Page<ResourceView>,
}

pub async fn page(
    State(service): Ledger,
    frame: Frame,
    Query(params): Query<ResourceParams>,
    Query(refinement): Query<Refinement>,
    Query(view): Query<View>,
    Query(paging): Query<Paging>,
) -> Rendered {
    render(ResourcesPage { frame, resources: service.resources(&params, &refinement, &view, &paging).await? })
}

impl ResourcesPage {
    fn total(&self) -> String {
        let items = &self.resources.items;
        let is_whole = self.resources.next.is_none() && self.frame.get("cursor").is_empty();
        let cost = Cost::total_with([], items.iter().map(|resource| &resource.cost));
        let cost = cost.map(|cost| format!(", for {cost}")).unwrap_or_default();
        format!("{}{}{cost}", count(items.len(), "resource"), if is_whole { "" } else { " on this page" })
    }
}
