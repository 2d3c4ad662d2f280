//! Signing in with a token. The cookie is an expiry, sealed with the token, so only signing out is stored.

use std::sync::Arc;
use std::time::Duration;

use app::When;
use askama::Template;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use axum_extra::extract::CookieJar;
use axum_extra::extract::cookie::{Cookie, SameSite};
use axum_extra::headers::{HeaderMapExt, Origin};
use model::{Time, event};
use serde::Deserialize;

use super::acknowledge::AckForm;
use super::frame::Frame;
use super::page::render;
use crate::access::{SIGN_IN, Token, TokenScope};
use crate::extract::{Ledger, Tokens};
use crate::problem::Problem;

const COOKIE: &str = "vmledger_session";
const LASTS: Duration = Duration::from_hours(12);

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage {
    frame: Frame,
    refusal: Option<String>,
    /// A form came here because its session had ended.
    was_interrupted: bool,
}

#[derive(Deserialize)]
pub struct SignInForm {
    token: Option<String>,
    #[serde(flatten)]
    draft: AckForm,
}

pub async fn page(frame: Frame, Extension(tokens): Tokens) -> Response {
    if tokens.is_empty() {
        Redirect::to("/").into_response()
    } else {
        render(SignInPage { frame, refusal: None, was_interrupted: false }).into_response()
    }
}

pub async fn sign_in(
    frame: Frame,
    Extension(tokens): Tokens,
    headers: HeaderMap,
    Form(login): Form<SignInForm>,
) -> Response {
    let Some(secret) = login.token else {
        let page = frame.get("next").parse::<Uri>().map(|uri| Frame::from(&uri)).unwrap_or_default();
        let frame = frame.with("next", login.draft.kept_in(&page));
        return render(SignInPage { frame, refusal: None, was_interrupted: true }).into_response();
    };
    let token = Token::find(&tokens, secret.trim().as_bytes()).ok_or("the service does not know this token".into());
    let token = match token.and_then(|token| token.require(&[TokenScope::Read]).map(|()| token)) {
        Ok(token) => token,
        Err(refusal) => {
            return (
                StatusCode::FORBIDDEN,
                render(SignInPage { frame, refusal: Some(refusal), was_interrupted: false }),
            )
                .into_response();
        }
    };
    let expiry = When::now().0 + LASTS;
    let cookie = set_cookie(&headers, &format!("{}.{}", expiry.millis(), token.seal(expiry)), LASTS);
    let next = Some(frame.get("next")).filter(|next| is_local(next)).unwrap_or("/");
    (cookie, Redirect::to(next)).into_response()
}

/// If the session cannot be ended, the cookie stays, so that the person can try again.
pub async fn sign_out(
    State(service): Ledger,
    Extension(tokens): Tokens,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    if let Some(session) = Session::of(&headers, &tokens)
        && !service.is_signed_out(&session.id).await?
    {
        service.sign_out(session.token.name.clone(), session.id).await?;
    }
    Ok((set_cookie(&headers, "", Duration::ZERO), Redirect::to(SIGN_IN)).into_response())
}

/// `Lax`, so that a link in an alert or a dashboard opens its page.
fn set_cookie(headers: &HeaderMap, value: &str, lasts: Duration) -> CookieJar {
    let is_https = headers.typed_get::<Origin>().is_some_and(|origin| origin.scheme() == "https");
    let cookie = Cookie::build((COOKIE, value.to_owned())).path("/").http_only(true).same_site(SameSite::Lax);
    CookieJar::new().add(cookie.secure(is_https).max_age(lasts.try_into().unwrap_or_default()))
}

pub struct Session<'t> {
    /// What the browser has signed in with.
    pub token: &'t Arc<Token>,
    /// The cookie cannot be worked out from it.
    pub id: String,
}

impl<'t> Session<'t> {
    /// `None` unless the browser has a cookie that is sealed with one of the tokens, and has not expired.
    pub fn of(headers: &HeaderMap, tokens: &'t [Arc<Token>]) -> Option<Self> {
        let cookies = CookieJar::from_headers(headers);
        let (expiry, seal) = cookies.get(COOKIE)?.value().split_once('.')?;
        let (expiry, seal) = (Time::from_millis(expiry.parse().ok()?), blake3::Hash::from_hex(seal).ok()?);
        // Hashes compare in constant time.
        let token = tokens.iter().find(|token| token.seal(expiry) == seal)?;
        (When::now().0 < expiry).then(|| Self { token, id: event::digest(&[seal.as_bytes()]) })
    }
}

/// A browser says where each form that it sends comes from, and no page can make it lie.
pub fn require_own_origin(headers: &HeaderMap) -> Result<(), Problem> {
    let is_own =
        match (text(headers, "sec-fetch-site"), text(headers, "origin").and_then(|origin| origin.split_once("://"))) {
            (Some(site), _) => site == "same-origin",
            (None, Some((_, host))) => Some(host) == text(headers, "host"),
            (None, None) => false,
        };
    if is_own { Ok(()) } else { Err(Problem::forbidden("only vmledger's own pages may send this form")) }
}

/// Whether a browser that is sent there stays on this site.
pub fn is_local(address: &str) -> bool {
    address.starts_with('/')
        && !address.starts_with("//")
        && address.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
}

fn text<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name)?.to_str().ok()
}
