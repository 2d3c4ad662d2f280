//! What a browser needs besides the pages: a strict policy, tidy addresses, and errors that a person can read.

use askama::Template;
use axum::extract::Request;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};

use super::frame::Frame;
use super::page::{is_page, render};
use super::session;
use crate::access::SIGN_IN;
use crate::problem::Problem;

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

#[derive(Template)]
#[template(path = "problem.html")]
struct ProblemPage<'a> {
    frame: Frame,
    problem: &'a Problem,
}

pub async fn for_browsers(request: Request, next: Next) -> Response {
    let mut response = match is_page(request.uri().path()) {
        true => serve_page(request, next).await,
        false => next.run(request).await,
    };
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // Under `no-referrer`, a form's `Origin` would be null.
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn serve_page(request: Request, next: Next) -> Response {
    let (mut frame, is_get) = (Frame::from(request.uri()), request.method() == Method::GET);
    // A form sends its empty fields too.
    if is_get && session::is_local(&frame.path) && frame.query.iter().any(|(_, value)| value.is_empty()) {
        frame.query.retain(|(_, value)| !value.is_empty());
        return Redirect::to(&frame.to_string()).into_response();
    }
    let accepted = request.headers().get(header::ACCEPT).and_then(|value| value.to_str().ok());
    let is_person = accepted.is_some_and(|types| types.contains("text/html"));

    let response = next.run(request).await;
    match response.extensions().get::<Problem>().filter(|_| is_person) {
        Some(_) if response.status() == StatusCode::UNAUTHORIZED && frame.path != SIGN_IN => {
            let sign_in =
                Frame::default().to(SIGN_IN).with("next", if is_get { frame.to_string() } else { String::new() });
            Redirect::to(&sign_in.to_string()).into_response()
        }
        Some(problem) => (response.status(), render(ProblemPage { frame: Frame::default(), problem })).into_response(),
        None => response,
    }
}
