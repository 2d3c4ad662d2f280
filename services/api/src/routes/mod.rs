//! Each file has the parameters, the answer and the handler of one command, or of a few that are alike.

pub mod ack;
pub mod admin;
pub mod diff;
pub mod events;
mod health;
pub mod import;
pub mod inventory;
pub mod leaks;
mod native;
pub mod plan;
pub mod replay;
pub mod retire;
pub mod show;
pub mod sources;
pub mod waste;
pub mod webhooks;

use std::sync::Arc;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::{Problem, Service, Token, metrics};

pub type Ledger = axum::extract::State<Arc<Service>>;
/// `None` where the service has no tokens, and for a command that opens the ledger itself.
pub type Caller = Option<axum::Extension<Arc<Token>>>;
pub type Tokens = axum::Extension<Arc<[Arc<Token>]>>;
type Answer<T> = Result<axum::Json<T>, Problem>;

fn name_of(caller: Caller) -> Option<String> {
    caller.map(|token| token.name.clone())
}

pub fn add_to(router: OpenApiRouter<Arc<Service>>) -> OpenApiRouter<Arc<Service>> {
    router
        .routes(routes!(leaks::leaks))
        .routes(routes!(inventory::vms))
        .routes(routes!(inventory::claims))
        .routes(routes!(show::show))
        .routes(routes!(show::show_finding))
        .routes(routes!(ack::ack, ack::unack))
        .routes(routes!(diff::diff))
        .routes(routes!(replay::replay))
        .routes(routes!(waste::waste))
        .routes(routes!(plan::plan))
        .routes(routes!(sources::sources))
        .routes(routes!(events::events, native::post_events))
        .routes(routes!(import::import))
        .routes(routes!(admin::retract))
        .routes(routes!(retire::retire))
        .routes(routes!(admin::rebuild))
        .routes(routes!(admin::verify))
        .routes(routes!(metrics::scrape))
        .routes(routes!(health::healthz))
        .routes(routes!(health::readyz))
}
