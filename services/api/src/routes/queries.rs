//! The routes that only read.

use app::{
    Diff, EventPage, EventParams, LeakParams, Leaks, Page, Paging, Plan, PlanParams, Refinement, Replay,
    ResourceParams, Shown, Sources, View, VmParams, Waste, WasteParams, Window,
};
use axum::Json;
use axum::extract::{Path, Query, RawQuery, State};
use explain::{ClaimView, ResourceView, VmView};

use crate::extract::{Answer, Ledger};
use crate::parameters::all_named;

/// The open findings and their cost, the balance, and what the ledger could not see.
#[utoipa::path(get, path = "/v1/leaks", params(LeakParams, Refinement, View, Paging), responses((status = OK, body = Leaks)))]
pub async fn leaks(
    State(service): Ledger,
    Query(params): Query<LeakParams>,
    Query(refinement): Query<Refinement>,
    Query(view): Query<View>,
    Query(paging): Query<Paging>,
) -> Answer<Leaks> {
    Ok(Json(service.leaks(&params, &refinement, &view, &paging).await?))
}

/// Every VM that a provider has shown, in order of id unless `sort` says otherwise.
#[utoipa::path(get, path = "/v1/vms", params(VmParams, Refinement, View, Paging), responses((status = OK, body = Page<VmView>)))]
pub async fn vms(
    State(service): Ledger,
    Query(params): Query<VmParams>,
    Query(refinement): Query<Refinement>,
    Query(view): Query<View>,
    Query(paging): Query<Paging>,
) -> Answer<Page<VmView>> {
    Ok(Json(service.vms(&params, &refinement, &view, &paging).await?))
}

/// The disks, addresses, interfaces and load balancers that exist, in order of id unless `sort` says otherwise.
#[utoipa::path(get, path = "/v1/resources", params(ResourceParams, Refinement, View, Paging), responses((status = OK, body = Page<ResourceView>)))]
pub async fn resources(
    State(service): Ledger,
    Query(params): Query<ResourceParams>,
    Query(refinement): Query<Refinement>,
    Query(view): Query<View>,
    Query(paging): Query<Paging>,
) -> Answer<Page<ResourceView>> {
    Ok(Json(service.resources(&params, &refinement, &view, &paging).await?))
}

/// The claims that have not ended, with their taints, in order of name.
#[utoipa::path(get, path = "/v1/claims", params(View, Paging), responses((status = OK, body = Page<ClaimView>)))]
pub async fn claims(
    State(service): Ledger,
    Query(view): Query<View>,
    Query(paging): Query<Paging>,
) -> Answer<Page<ClaimView>> {
    Ok(Json(service.claims(&view, &paging).await?))
}

/// A VM by its id, name, Node name or address, an alive one first; or a resource, a finding, a cause, a claim or a group.
#[utoipa::path(get, path = "/v1/vms/{id}", params(("id" = String, Path), View), responses((status = OK, body = Shown)))]
pub async fn show(State(service): Ledger, Path(word): Path<String>, Query(view): Query<View>) -> Answer<Shown> {
    Ok(Json(service.show(&word, &view).await?))
}

/// A finding, by its id or the start of it.
#[utoipa::path(
    get,
    path = "/v1/leaks/{id}",
    params(("id" = String, Path), View),
    responses((status = OK, body = Shown))
)]
pub async fn show_finding(State(service): Ledger, Path(id): Path<String>, Query(view): Query<View>) -> Answer<Shown> {
    Ok(Json(service.show_finding(&id, &view).await?))
}

/// What was launched, ended, retagged, tainted, opened and closed after one time and up to another.
#[utoipa::path(get, path = "/v1/diff", params(Window, View, Paging), responses((status = OK, body = Diff)))]
pub async fn diff(
    State(service): Ledger,
    Query(window): Query<Window>,
    Query(view): Query<View>,
    Query(paging): Query<Paging>,
) -> Answer<Diff> {
    Ok(Json(service.diff(&window, &view, &paging).await?))
}

/// The story of a window, with all that a post-mortem needs.
#[utoipa::path(get, path = "/v1/replay", params(Window, View, Paging), responses((status = OK, body = Replay)))]
pub async fn replay(
    State(service): Ledger,
    Query(window): Query<Window>,
    Query(view): Query<View>,
    Query(paging): Query<Paging>,
) -> Answer<Replay> {
    let replay = service.replay(&window, &view).await?;
    Ok(Json(Replay { page: paging.slice(replay.page.items, replay.page.lag)?, ..replay }))
}

/// The VM-hours spent orphaned, from when each finding began, and their cost.
#[utoipa::path(
    get,
    path = "/v1/waste",
    params(WasteParams, Window, View, Paging),
    responses((status = OK, body = Waste))
)]
pub async fn waste(
    State(service): Ledger,
    Query(params): Query<WasteParams>,
    Query(window): Query<Window>,
    Query(view): Query<View>,
    Query(paging): Query<Paging>,
) -> Answer<Waste> {
    Ok(Json(service.waste(params, &window, &view, &paging).await?))
}

/// The commands that would clean up. Nothing is run.
#[utoipa::path(
    get,
    path = "/v1/plan",
    params(("finding" = Option<Vec<String>>, Query, description = "Only these findings, causes or rules; else all that are open"), PlanParams, View),
    responses((status = OK, body = Plan))
)]
pub async fn plan(
    State(service): Ledger,
    RawQuery(query): RawQuery,
    Query(params): Query<PlanParams>,
    Query(view): Query<View>,
) -> Answer<Plan> {
    Ok(Json(service.plan(&all_named(query.as_deref(), "finding"), &params, &view).await?))
}

/// Each source's scope, last read, completeness and lag, and what nothing covers.
#[utoipa::path(get, path = "/v1/sources", params(View), responses((status = OK, body = Sources)))]
pub async fn sources(State(service): Ledger, Query(view): Query<View>) -> Answer<Sources> {
    Ok(Json(service.sources(&view).await?))
}

/// The log with its evidence, in order of arrival.
#[utoipa::path(get, path = "/v1/events", params(EventParams, View, Paging), responses((status = OK, body = EventPage)))]
pub async fn events(
    State(service): Ledger,
    Query(params): Query<EventParams>,
    Query(view): Query<View>,
    Query(paging): Query<Paging>,
) -> Answer<EventPage> {
    Ok(Json(service.events(&params, &view, &paging).await?))
}
