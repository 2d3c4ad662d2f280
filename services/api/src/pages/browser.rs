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
    let (frame, is_get) = (Frame::from(request.uri()), request.method() == Method::GET);
    let (tidied, is_local) = (frame.tidied(), session::is_local(&frame.path));
    if is_get && is_local && tidied.query != frame.query {
        return Redirect::to(&tidied.to_string()).into_response();
    }
    let accepted = request.headers().get(header::ACCEPT).and_then(|value| value.to_str().ok());
    let is_person = accepted.is_some_and(|types| types.contains("text/html"));

    let response = next.run(request).await;
    match response.extensions().get::<Problem>().filter(|_| is_person) {
        Some(_) if response.status() == StatusCode::UNAUTHORIZED && frame.path != SIGN_IN => {
            let sign_in = |page: &Frame| Frame::default().to(SIGN_IN).with("next", page).to_string();
            match is_get {
                true => Redirect::to(&sign_in(&frame)).into_response(),
                // The browser then sends its form there, so that what was typed can be kept.
                false => Redirect::temporary(&sign_in(&frame.above())).into_response(),
            }
        }
        Some(problem) => {
            let frame = if is_get && is_local { frame } else { Frame::default() };
            (response.status(), render(ProblemPage { frame, problem })).into_response()
        }
        None => response,
    }
}

impl ProblemPage<'_> {
    /// What was typed, with its labels, if that is what is wrong.
    fn fields(&self) -> Vec<(&str, String, &str)> {
        let label = |key: &str| match Frame::KEPT.iter().find(|(kept, ..)| *kept == key) {
            Some((_, label, _)) => (*label).into(),
            None => key.replace('_', " "),
        };
        let typed = self.frame.besides(&[]).into_iter().filter(|_| self.problem.status == StatusCode::BAD_REQUEST);
        typed.map(|(key, value)| (key.as_str(), label(key), value.as_str())).collect()
    }
}
