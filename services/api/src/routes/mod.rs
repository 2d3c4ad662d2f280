//! Each file has the parameters, the answer and the handler of one command, or of a few that are alike.

pub mod admin;
pub mod coverage;
pub mod events;
mod health;
pub mod import;
pub mod inventory;
pub mod leaks;
mod lookup;
pub mod show;
pub mod sources;
pub mod webhooks;

use std::sync::Arc;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::{Problem, Service, Token};

type Ledger = axum::extract::State<Arc<Service>>;
/// `None` where the service has no tokens, and for a command that opens the ledger itself.
type Caller = Option<axum::Extension<Arc<Token>>>;
type Answer<T> = Result<axum::Json<T>, Problem>;

pub fn add_to(router: OpenApiRouter<Arc<Service>>) -> OpenApiRouter<Arc<Service>> {
    router
        .routes(routes!(leaks::leaks))
        .routes(routes!(inventory::vms))
        .routes(routes!(inventory::claims))
        .routes(routes!(show::show))
        .routes(routes!(show::show_finding))
        .routes(routes!(sources::sources))
        .routes(routes!(events::events, import::post_events))
        .routes(routes!(import::import))
        .routes(routes!(admin::retract))
        .routes(routes!(admin::retire))
        .routes(routes!(admin::rebuild))
        .routes(routes!(admin::verify))
        .routes(routes!(health::healthz))
        .routes(routes!(health::readyz))
}
