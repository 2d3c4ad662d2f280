//! What stands between the network and the routes: who may call, and how many at once.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use app::Service;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::{Extension, Router};
use axum_extra::headers::authorization::{Basic, Bearer};
use axum_extra::headers::{Authorization, HeaderMapExt};
use tokio::sync::Semaphore;

use crate::access::{IMPORT, METRICS, ProcessRole, Token, WEBHOOKS, needs};
use crate::pages;
use crate::pages::session::{self, Session};
use crate::problem::Problem;
use crate::router::router;
use crate::{body, metrics};

/// Past these, a caller is told to come back, so that nothing queues without bound.
const MOST_IMPORTS: usize = 4;
const MOST_SENDERS: usize = 64;
const MOST_QUERIES: usize = 256;
const CROWDED: &str = "too many such requests are under way; try again shortly";

struct Guard {
    service: Arc<Service>,
    roles: Arc<[ProcessRole]>,
    tokens: Arc<[Arc<Token>]>,
    imports: Semaphore,
    senders: Semaphore,
    /// For those who need no token, so that they cannot crowd out the others.
    strangers: Semaphore,
    queries: Semaphore,
}

/// All the routes, as they are served. A body may stall for as long as `read_timeout`.
pub fn guarded(service: Arc<Service>, roles: &[ProcessRole], tokens: Vec<Token>, read_timeout: Duration) -> Router {
    let guard = Guard {
        service: service.clone(),
        roles: roles.into(),
        tokens: tokens.into_iter().map(Arc::new).collect(),
        imports: Semaphore::new(MOST_IMPORTS),
        senders: Semaphore::new(MOST_SENDERS),
        strangers: Semaphore::new(MOST_SENDERS),
        queries: Semaphore::new(MOST_QUERIES),
    };
    router(service)
        .layer(middleware::from_fn_with_state(read_timeout, body::keep_pace))
        .layer((Extension(guard.roles.clone()), Extension(guard.tokens.clone())))
        .layer(middleware::from_fn_with_state(Arc::new(guard), admit))
        .layer(middleware::from_fn(pages::for_browsers))
        .layer(middleware::from_fn(metrics::time_request))
}

async fn admit(State(guard): State<Arc<Guard>>, mut request: Request, next: Next) -> Result<Response, Problem> {
    if guard.tokens.is_empty() {
        keep_pages_away(&request)?;
    }
    let is_page = pages::is_page(request.uri().path());
    if is_page && !request.method().is_safe() {
        session::require_own_origin(request.headers())?;
    }
    let Some((role, scopes)) = needs(request.method(), request.uri().path()) else {
        let place = (!request.method().is_safe()).then(|| guard.strangers.try_acquire());
        let _place = place.transpose().map_err(|_| Problem::busy(false, CROWDED))?;
        return Ok(next.run(request).await);
    };
    let (is_import, is_webhook) = (request.uri().path() == IMPORT, request.uri().path().starts_with(WEBHOOKS));

    if !guard.tokens.is_empty() && !scopes.is_empty() {
        // A browser sends its cookie by itself, so that opens the pages alone, where the origin is checked.
        let signed_in = match Session::of(request.headers(), &guard.tokens).filter(|_| is_page) {
            Some(session) if !guard.service.is_signed_out(&session.id).await? => Some(session.token),
            _ => None,
        };
        let token = signed_in.map_or_else(|| guard.identify(request.headers(), is_webhook), Ok)?;
        token.require(scopes).map_err(Problem::forbidden)?;
        if is_import && token.source.is_some() {
            return Err(Problem::forbidden(
                "a token that is bound to one source cannot import, as a file can be of any",
            ));
        }
        request.extensions_mut().insert(token.clone());
    }
    if !guard.roles.contains(&role) && request.uri().path() != METRICS {
        return Err(Problem::not_found(format!(
            "this process does not have the role `{role}`, which serves this route"
        )));
    }

    let places = match role {
        ProcessRole::Ingest if is_import => &guard.imports,
        ProcessRole::Ingest if scopes.is_empty() => &guard.strangers,
        ProcessRole::Ingest => &guard.senders,
        ProcessRole::Api | ProcessRole::Project => &guard.queries,
    };
    let busy = |_| Problem::busy(scopes.is_empty(), CROWDED);
    let _place = places.try_acquire().map_err(busy)?;
    Ok(next.run(request).await)
}

impl Guard {
    /// A webhook's sender may give its token as the password of Basic authentication. A browser would keep that.
    fn identify(&self, headers: &HeaderMap, is_webhook: bool) -> Result<&Arc<Token>, Problem> {
        let refusal = |detail| Problem::new(StatusCode::UNAUTHORIZED, detail);
        let bearer = headers.typed_get::<Authorization<Bearer>>();
        let basic = if is_webhook { headers.typed_get::<Authorization<Basic>>() } else { None };
        let secret = bearer.as_ref().map(Authorization::token).or(basic.as_ref().map(Authorization::password));
        let missing = "this needs a token: send `Authorization: Bearer`, or set VMLEDGER_TOKEN for the command";
        let secret = secret.ok_or_else(|| refusal(missing))?;
        Token::find(&self.tokens, secret.trim_ascii().as_bytes())
            .ok_or_else(|| refusal("the service does not know this token"))
    }
}

/// A page on any site can send requests to a loopback address, or have its own host name resolve to one. The first
/// shows in `Origin`, and the second in `Host`.
fn keep_pages_away(request: &Request) -> Result<(), Problem> {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let host = header(header::HOST).or(request.uri().authority().map(Authority::as_str)).unwrap_or_default();
    if !is_loopback(host) {
        return Err(Problem::forbidden("the Host header must name localhost or a loopback address"));
    }
    if header(header::ORIGIN).is_some_and(|origin| origin.split_once("://").is_none_or(|(_, own)| own != host)) {
        return Err(Problem::forbidden("requests from another origin are refused"));
    }
    Ok(())
}

fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    })
}
