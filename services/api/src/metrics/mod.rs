//! `/metrics`. No label names a VM, so the number of series does not grow with the fleet.

mod ledger;
mod requests;

use std::sync::Arc;

use app::Service;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use ingest::meters;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;

use crate::problem::Problem;
pub use requests::time_request;

/// This process's figures, and those of the ledger as it is now, in Prometheus's text format.
#[utoipa::path(get, path = "/metrics", responses((status = OK, body = String, content_type = "text/plain")))]
pub async fn scrape(State(service): State<Arc<Service>>) -> Result<impl IntoResponse, Problem> {
    let empty = || Registry::with_prefix("vmledger");
    let of_ledger = || async {
        let mut registry = empty();
        ledger::register(&service, &mut registry).await.map(|()| registry)
    };
    let of_ledger = service.store.recovering(of_ledger, |result| result.as_ref().is_err_and(Problem::is_damage)).await;
    // The process's own figures matter most while the store is down.
    let (is_up, mut registry) = (of_ledger.is_ok(), of_ledger.unwrap_or_else(|_| empty()));
    registry.register("store_up", "Whether the store could be read", ConstGauge::new(i64::from(is_up)));
    let is_projector = ConstGauge::new(i64::from(service.store.is_projector()));
    registry.register("projector_active", "Whether this process is the one that folds", is_projector);
    registry.register("ingest_events", "Events that this process has appended to the log", meters::EVENTS.clone());
    registry.register("ingest_records", "Records that this process has read", meters::RECORDS.clone());
    registry.register(
        "store_rows_read",
        "Rows that this process has read from the store",
        store::meters::ROWS_READ.clone(),
    );
    registry.register("store_rows_written", "Rows that it has written there", store::meters::ROWS_WRITTEN.clone());
    requests::register(&mut registry);

    let mut text = String::new();
    prometheus_text::encode(&mut text, &registry)
        .map_err(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error))?;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
}
