//! What each route needs of the process that serves it, and of its caller.

use axum::http::Method;
use model::Time;
use proto::{Change, Event};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use utoipa::openapi::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ProcessRole {
    /// Takes events, and appends them to the log
    Ingest,
    /// Folds the log into the store, or stands by to
    Project,
    /// Answers queries and commands
    Api,
}

#[derive(Clone, Copy, PartialEq, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum TokenScope {
    Read,
    Ack,
    Ingest,
    /// Includes the others.
    Admin,
}

/// The role that serves a route, and the scopes of which its caller needs one, if any. `None` if it is open to all.
pub fn needs(method: &Method, path: &str) -> Option<(ProcessRole, &'static [TokenScope])> {
    Some(match (method.as_str(), path) {
        (_, "/healthz" | "/readyz" | "/openapi.json" | SIGN_IN | SIGN_OUT) => return None,
        _ if path.starts_with(ASSETS) => return None,
        ("GET" | "HEAD", _) => (ProcessRole::Api, &[TokenScope::Read]),
        _ if path
            .strip_prefix(WEBHOOKS)
            .and_then(providers::webhook_sender)
            .is_some_and(|sender| sender.proves_itself) =>
        {
            (ProcessRole::Ingest, &[])
        }
        _ if path == IMPORT || path.starts_with(WEBHOOKS) => (ProcessRole::Ingest, &[TokenScope::Ingest]),
        (_, "/v1/events") => (ProcessRole::Ingest, &[TokenScope::Ingest, TokenScope::Ack]),
        _ if path.ends_with("/ack") || path.ends_with("/unack") => (ProcessRole::Api, &[TokenScope::Ack]),
        _ => (ProcessRole::Api, &[TokenScope::Admin]),
    })
}

pub const SIGN_IN: &str = "/sign-in";
pub const SIGN_OUT: &str = "/sign-out";
pub const ASSETS: &str = "/assets/";
/// Every process serves it, whatever its roles.
pub const METRICS: &str = "/metrics";
pub const IMPORT: &str = "/v1/import";
pub const WEBHOOKS: &str = "/v1/webhooks/";

pub struct Token {
    pub(crate) name: String,
    scopes: Vec<TokenScope>,
    /// The only source whose events it may send.
    pub source: Option<String>,
    /// The secret itself is not kept.
    hash: [u8; 32],
}

impl Token {
    pub fn new(name: String, scopes: Vec<TokenScope>, source: Option<String>, secret: &str) -> Self {
        Self { name, scopes, source, hash: blake3::hash(secret.as_bytes()).into() }
    }

    /// It compares with every token, and each in constant time.
    pub(crate) fn find<'t, T: AsRef<Self>>(tokens: &'t [T], secret: &[u8]) -> Option<&'t T> {
        let hash = blake3::hash(secret);
        let is_it = |token: &T| bool::from(token.as_ref().hash.ct_eq(hash.as_bytes()));
        tokens.iter().fold(None, |found, token| if is_it(token) { Some(token) } else { found })
    }

    /// Proof that whoever signed in had the secret. It is the same in every process, and does not give the secret away.
    pub(crate) fn seal(&self, expiry: Time) -> blake3::Hash {
        blake3::keyed_hash(&self.hash, format!("signed in until {expiry}").as_bytes())
    }

    pub(crate) fn require(&self, any_of: &[TokenScope]) -> Result<(), String> {
        match any_of.first() {
            Some(scope) if !self.scopes.iter().any(|own| *own == TokenScope::Admin || any_of.contains(own)) => {
                Err(format!("the token {:?} lacks the scope `{scope}`", self.name))
            }
            _ => Ok(()),
        }
    }

    /// Checks that it may send the event, and marks the event as its own.
    pub(crate) fn admit(&self, event: &mut Event) -> Result<(), String> {
        let scope = match event.change {
            Some(Change::Retired(_) | Change::Retracted(_) | Change::Forgotten(_)) => TokenScope::Admin,
            Some(Change::Acknowledged(_)) => TokenScope::Ack,
            _ => TokenScope::Ingest,
        };
        self.require(&[scope])?;
        if scope != TokenScope::Ingest {
            let actor = event.actor.get_or_insert_default();
            (actor.principal, actor.invoked_by) = (self.name.clone(), self.name.clone());
        }
        match &self.source {
            Some(source) if event.source.is_empty() => event.source.clone_from(source),
            Some(source) if event.source != *source => {
                return Err(format!("the token {:?} is bound to the source {source:?}", self.name));
            }
            _ => {}
        }
        Ok(())
    }
}

/// Says of every operation which scopes it takes.
pub fn describe(description: &mut OpenApi) {
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    description.components.get_or_insert_default().add_security_scheme("token", bearer);
    for (path, item) in &mut description.paths.paths {
        for (method, operation) in [
            (Method::GET, &mut item.get),
            (Method::POST, &mut item.post),
            (Method::PUT, &mut item.put),
            (Method::DELETE, &mut item.delete),
        ] {
            if let (Some(operation), Some((_, scopes))) = (operation, needs(&method, path)) {
                let requirement = |scope: &TokenScope| SecurityRequirement::new("token", [scope.to_string()]);
                operation.security = Some(scopes.iter().map(requirement).collect());
            }
        }
    }
}
