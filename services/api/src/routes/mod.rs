//! The routes of the API. Each calls one method of the service.

mod commands;
mod health;
pub mod import;
mod native;
mod queries;
pub mod webhooks;

use std::sync::Arc;

use app::Service;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::metrics;

pub fn add_to(router: OpenApiRouter<Arc<Service>>) -> OpenApiRouter<Arc<Service>> {
    router
        .routes(routes!(queries::leaks))
        .routes(routes!(queries::vms))
        .routes(routes!(queries::resources))
        .routes(routes!(queries::claims))
        .routes(routes!(queries::show))
        .routes(routes!(queries::show_finding))
        .routes(routes!(commands::ack, commands::unack))
        .routes(routes!(commands::ack_all, commands::unack_all))
        .routes(routes!(queries::diff))
        .routes(routes!(queries::replay))
        .routes(routes!(queries::waste))
        .routes(routes!(queries::plan))
        .routes(routes!(queries::sources))
        .routes(routes!(queries::events, native::post_events))
        .routes(routes!(import::import))
        .routes(routes!(commands::retract))
        .routes(routes!(commands::retire))
        .routes(routes!(commands::forget))
        .routes(routes!(commands::test_destinations))
        .routes(routes!(commands::rebuild))
        .routes(routes!(commands::verify))
        .routes(routes!(metrics::scrape))
        .routes(routes!(health::healthz))
        .routes(routes!(health::readyz))
}
