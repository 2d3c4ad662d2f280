//! Signing in with a token. The cookie is an expiry, sealed with the token, so only signing out is stored.

use std::sync::Arc;
use std::time::Duration;

use askama::Template;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use ledger::{Subject, Time, event};
use proto::{Change, SignedOut};
use serde::Deserialize;

use super::{Frame, render};
use crate::access::SIGN_IN;
use crate::routes::{Ledger, Tokens, admin};
use crate::{Problem, Scope, Service, Token, When};

const COOKIE: &str = "vmledger_session";
const LASTS: Duration = Duration::from_hours(12);

#[derive(Template)]
#[template(path = "sign_in.html")]
struct Page {
    frame: Frame,
    refusal: Option<String>,
}

#[derive(Deserialize)]
pub struct Login {
    token: String,
}

pub async fn page(frame: Frame, Extension(tokens): Tokens) -> Response {
    if tokens.is_empty() {
        Redirect::to("/").into_response()
    } else {
        render(Page { frame, refusal: None }).into_response()
    }
}

pub async fn sign_in(
    frame: Frame,
    Extension(tokens): Tokens,
    headers: HeaderMap,
    Form(login): Form<Login>,
) -> Response {
    let token =
        Token::find(&tokens, login.token.trim().as_bytes()).ok_or("the service does not know this token".into());
    let token = match token.and_then(|token| token.require(&[Scope::Read]).map(|()| token)) {
        Ok(token) => token,
        Err(refusal) => return (StatusCode::FORBIDDEN, render(Page { frame, refusal: Some(refusal) })).into_response(),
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
        && !session.has_ended(&service).await?
    {
        let (by, change) = (session.token.name.clone(), Change::SignedOut(SignedOut { session: session.id }));
        admin::append(&service, Some(by), Subject::sessions(), When::now().0, None, change).await?;
    }
    Ok((set_cookie(&headers, "", Duration::ZERO), Redirect::to(SIGN_IN)).into_response())
}

/// `Lax`, so that a link in an alert or a dashboard opens its page.
fn set_cookie(headers: &HeaderMap, value: &str, lasts: Duration) -> [(HeaderName, String); 1] {
    let secure = if text(headers, "origin").is_some_and(|it| it.starts_with("https:")) { "; Secure" } else { "" };
    [(
        header::SET_COOKIE,
        format!("{COOKIE}={value}; Max-Age={}; Path=/; HttpOnly; SameSite=Lax{secure}", lasts.as_secs()),
    )]
}

pub struct Session<'t> {
    /// What the browser has signed in with.
    pub token: &'t Arc<Token>,
    /// The cookie cannot be worked out from it.
    id: String,
}

impl<'t> Session<'t> {
    /// `None` unless the browser has a cookie that is sealed with one of the tokens, and has not expired.
    pub fn of(headers: &HeaderMap, tokens: &'t [Arc<Token>]) -> Option<Self> {
        let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
        let value =
            lines.flat_map(|line| line.split(';')).find_map(|it| it.trim().strip_prefix(COOKIE)?.strip_prefix('='))?;
        let (expiry, seal) = value.split_once('.')?;
        let (expiry, seal) = (Time::from_millis(expiry.parse().ok()?), blake3::Hash::from_hex(seal).ok()?);
        // Hashes compare in constant time.
        let token = tokens.iter().find(|token| token.seal(expiry) == seal).filter(|_| When::now().0 < expiry)?;
        Some(Self { token, id: event::digest(&[seal.as_bytes()]) })
    }

    pub async fn has_ended(&self, service: &Service) -> Result<bool, Problem> {
        let ask = || async {
            service.store.freshen().await?;
            service.store.snapshot().await?.is_signed_out(&self.id).await
        };
        Ok(service.store.recovering(ask, store::Error::is_damage_in).await?)
    }
}

/// A browser says where each form that it sends comes from, and no page can make it lie.
pub fn require_own_origin(headers: &HeaderMap) -> Result<(), Problem> {
    let is_own = match (text(headers, "sec-fetch-site"), text(headers, "origin").and_then(|it| it.split_once("://"))) {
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
        && address.bytes().all(|it| it.is_ascii_graphic() && it != b'\\')
}

fn text<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name)?.to_str().ok()
}
