use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Answer, Ledger};
use crate::Problem;

#[derive(Serialize, ToSchema)]
pub struct Ready {
    /// How many events of the log queries do not see yet.
    lag: u64,
}

/// Whether the process answers.
#[utoipa::path(get, path = "/healthz", responses((status = OK, body = String)))]
pub async fn healthz() -> &'static str {
    "ok\n"
}

/// Whether the log and the store can be read.
#[utoipa::path(get, path = "/readyz", responses((status = OK, body = Ready)))]
pub async fn readyz(State(service): Ledger) -> Answer<Ready> {
    let lag = async { service.store.snapshot().await?.lag().await };
    Ok(Json(Ready { lag: lag.await.map_err(|error| Problem::new(StatusCode::SERVICE_UNAVAILABLE, error))? }))
}
