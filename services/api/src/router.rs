use std::sync::Arc;

use app::Service;
use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use engine::rules::Kind;
use model::{ResourceKind, Standing, State};
use tower_http::catch_panic::CatchPanicLayer;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;

use crate::problem::{self, Problem};
use crate::{access, pages, parameters, recovery, routes};

/// The routes that take events or files have limits of their own.
const LARGEST_FORM: usize = 64 * 1024;

#[derive(OpenApi)]
#[openapi(
    info(title = "vmledger", description = "An event-sourced inventory ledger of VMs, their lineage and their leaks."),
    components(schemas(Problem, Kind, ResourceKind, State, Standing))
)]
struct ApiDescription;

pub fn router(service: Arc<Service>) -> Router {
    let (router, mut description) =
        routes::add_to(OpenApiRouter::with_openapi(ApiDescription::openapi())).split_for_parts();
    routes::webhooks::describe(&mut description);
    problem::describe(&mut description);
    access::describe(&mut description);
    let known_parameters = Arc::new(parameters::KnownParameters::from(&description));
    router
        .route_layer(middleware::from_fn_with_state(known_parameters, parameters::refuse_unknown))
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
