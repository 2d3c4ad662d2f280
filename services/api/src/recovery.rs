//! Answers from a new store, if the request finds the old one damaged.

use std::sync::Arc;

use app::Service;
use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;

use crate::problem::Problem;

/// A request with a body cannot be made twice, and recovers where it waits for the store.
pub async fn retry(State(service): State<Arc<Service>>, request: Request, next: Next) -> Response {
    if !request.body().is_end_stream() {
        return next.run(request).await;
    }
    let (head, _) = request.into_parts();
    let attempt = || next.clone().run(Request::from_parts(head.clone(), Body::empty()));
    let found_damage = |response: &Response| response.extensions().get().is_some_and(Problem::is_damage);
    service.store.recovering(attempt, found_damage).await
}
