use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::Serialize;
use utoipa::ToSchema;

use crate::access::ProcessRole;
use crate::extract::{Answer, Ledger};
use crate::problem::Problem;

#[derive(Serialize, ToSchema)]
pub struct Ready {
    /// How many events of the log queries do not see yet. Null while the log or the store cannot be reached.
    lag: Option<u64>,
    /// Whether this process is the one that folds.
    projector: bool,
    /// What keeps some of its roles from working.
    problems: Vec<String>,
}

/// Whether the process answers.
#[utoipa::path(get, path = "/healthz", responses((status = OK, body = String)))]
pub async fn healthz() -> &'static str {
    "ok\n"
}

/// Whether any of the process's roles can work.
///
/// It also fails with the role `project` once the projector has stopped, and with `ingest` while an embedded log cannot be written.
#[utoipa::path(get, path = "/readyz", responses((status = OK, body = Ready)))]
pub async fn readyz(State(service): Ledger, Extension(roles): Extension<Arc<[ProcessRole]>>) -> Answer<Ready> {
    if roles.contains(&ProcessRole::Ingest) {
        service.log.probe().await?;
    }
    let log_problem = service.log.status().await?.problem;
    let (lag, halted, store_problem) = match async { service.store.snapshot().await?.lag().await }.await {
        Ok(lag) => (log_problem.is_none().then_some(lag.events), lag.halted, None),
        Err(error) => (None, None, Some(error.to_string())),
    };
    let can_work = |role: &ProcessRole| match role {
        ProcessRole::Ingest => log_problem.is_none(),
        ProcessRole::Api => store_problem.is_none(),
        ProcessRole::Project => log_problem.is_none() && store_problem.is_none(),
    };
    let is_ready = roles.iter().any(can_work) && !(halted.is_some() && roles.contains(&ProcessRole::Project));
    let halted = halted.map(|cause| store::Error::Halted(cause).to_string());
    let problems: Vec<String> = halted.or(log_problem).into_iter().chain(store_problem).collect();
    if !is_ready {
        return Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, problems.join("; ")));
    }
    Ok(Json(Ready { lag, projector: service.store.is_projector(), problems }))
}
