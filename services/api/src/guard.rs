//! Keeps web pages away from a service that has no tokens.
//!
//! A page on any site can send requests to a loopback address, or have its own host name resolve to one. The first
//! shows in `Origin`, and the second in `Host`.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;

use crate::Problem;

pub async fn loopback_only(request: Request, next: Next) -> Result<Response, Problem> {
    let headers = request.headers();
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let host = header(header::HOST).unwrap_or_default();
    if !is_loopback(host) {
        return Err(Problem::new(StatusCode::FORBIDDEN, "the Host header must name localhost or a loopback address"));
    }
    if header(header::ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
        return Err(Problem::new(StatusCode::FORBIDDEN, "requests from another origin are refused"));
    }
    Ok(next.run(request).await)
}

fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    })
}
