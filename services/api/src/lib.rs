//! The HTTP API, the pages and the metrics. The command line calls these same routes, in its own process or over the network.

mod access;
mod body;
mod coverage;
mod guard;
mod import;
mod lookup;
mod metrics;
mod pages;
mod paging;
mod params;
mod prices;
mod problem;
mod recovery;
mod render;
mod routes;
mod service;

use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use tower_http::catch_panic::CatchPanicLayer;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;

pub use access::{Role, Scope, Token};
pub use coverage::{Coverage, Gap, GapKind, Poller, Source};
pub use guard::guarded;
pub use import::ImportParams;
pub use paging::{Page, Paging};
pub use params::{View, When, Window};
pub use prices::Prices;
pub use problem::Problem;
pub use render::Report;
pub use render::script::comment as shell_comment;
pub use routes::ack::{AckParams, Signature};
pub use routes::admin::{Rebuilt, RetractParams, Retraction, Verified};
pub use routes::diff::Diff;
pub use routes::events::{EventPage, EventParams, Logged};
pub use routes::import::Upload;
pub use routes::inventory::VmParams;
pub use routes::leaks::{Balance, LeakParams, Leaks};
pub use routes::plan::{Plan, PlanParams, Step, Withheld};
pub use routes::replay::Replay;
pub use routes::retire::{RetireParams, Retirement};
pub use routes::show::Shown;
pub use routes::sources::{Import, Sources};
pub use routes::waste::{Waste, WasteParams, WasteRow};
pub use service::{Location, Service, Settings};

/// The routes that take events or files have limits of their own.
const LARGEST_FORM: usize = 64 * 1024;

#[derive(OpenApi)]
#[openapi(
    info(title = "vmledger", description = "An event-sourced inventory ledger of VMs, their lineage and their leaks."),
    components(schemas(
        Problem,
        ledger::view::Kind,
        ledger::view::State,
        ledger::view::Standing,
        routes::waste::Grouping
    ))
)]
struct Description;

pub fn router(service: Arc<Service>) -> Router {
    let (router, mut description) =
        routes::add_to(OpenApiRouter::with_openapi(Description::openapi())).split_for_parts();
    routes::webhooks::describe(&mut description);
    problem::describe(&mut description);
    access::describe(&mut description);
    let known_parameters = Arc::new(params::Known::from(&description));
    router
        .route_layer(middleware::from_fn_with_state(known_parameters, params::refuse_unknown))
        // Their senders add parameters of their own.
        .route(
            &format!("{}{{sender}}", access::WEBHOOKS),
            post(routes::webhooks::receive).options(routes::webhooks::receive),
        )
        .route("/openapi.json", get(Json(description)))
        .merge(pages::router())
        .layer(DefaultBodyLimit::max(LARGEST_FORM))
        .layer(middleware::from_fn_with_state(service.clone(), recovery::retry))
        .layer(CatchPanicLayer::new())
        .layer(middleware::map_response(problem::from_plain_error))
        .with_state(service)
}
