//! Counts and times the requests that this process serves.

use std::sync::LazyLock;
use std::time::Instant;

use axum::extract::{MatchedPath, Request};
use axum::middleware::Next;
use axum::response::Response;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Registry, Unit};

type Labels<const N: usize> = [(&'static str, String); N];

const SECONDS: [f64; 9] = [0.005, 0.025, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0];

static REQUESTS: LazyLock<Family<Labels<3>, Counter>> = LazyLock::new(Family::default);
static DURATIONS: LazyLock<Family<Labels<1>, Histogram>> =
    LazyLock::new(|| Family::new_with_constructor(|| Histogram::new(SECONDS)));

pub async fn time_request(request: Request, next: Next) -> Response {
    // A caller can make up any path and any method.
    let route = request.extensions().get().map_or("other", MatchedPath::as_str).to_owned();
    let method = ["GET", "HEAD", "POST", "PUT", "DELETE"]
        .into_iter()
        .find(|&method| request.method() == method)
        .unwrap_or("other");
    let start = Instant::now();
    let response = next.run(request).await;
    DURATIONS.get_or_create(&[("route", route.clone())]).observe(start.elapsed().as_secs_f64());
    let status = response.status().as_str().into();
    REQUESTS.get_or_create(&[("route", route), ("method", method.into()), ("status", status)]).inc();
    response
}

pub fn register(registry: &mut Registry) {
    registry.register("http_requests", "Requests that this process has answered", REQUESTS.clone());
    registry.register_with_unit(
        "http_request_duration",
        "How long it took to answer",
        Unit::Seconds,
        DURATIONS.clone(),
    );
}
