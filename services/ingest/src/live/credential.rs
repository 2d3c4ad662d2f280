//! How a sender that cannot be given one of vmledger's tokens proves who it is: by its cloud's own, or by a secret in its URL.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::JwkSet;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::Value;
use subtle::ConstantTimeEq;
use tokio::sync::Mutex;

use super::http;
use super::secret::Secret;
use super::webhook::{Delivery, Rejection};

/// A stranger who makes up keys' ids must not make it ask more often.
const SHORTEST_KEEPING: Duration = Duration::from_secs(10);
/// A key that is withdrawn stops counting within this.
const LONGEST_KEEPING: Duration = Duration::from_hours(1);
const SHORTEST_SECRET: usize = 16;

/// Who signs the sender's OpenID Connect tokens, and what they must say.
pub struct Issuer {
    pub names: Vec<String>,
    pub keys_url: String,
    pub audience: String,
    /// Others can get a token for the same audience, so its claims must name the sender too.
    pub is_of_sender: Box<dyn Fn(&Value) -> bool + Send + Sync>,
}

pub struct Credential {
    issuer: Option<Issuer>,
    secret: Option<Secret>,
    folder: PathBuf,
    keys: Mutex<Option<(Instant, JwkSet)>>,
}

impl Credential {
    pub fn new(issuer: Option<Issuer>, secret: Option<Secret>, folder: &Path) -> Self {
        Self { issuer, secret, folder: folder.into(), keys: Mutex::default() }
    }

    /// The delivery must have each proof that is configured.
    pub async fn check(&self, delivery: &Delivery) -> Result<(), Rejection> {
        if !delivery.is_trusted {
            self.require_any()?;
        }
        if let Some(secret) = self.secret()? {
            let given = delivery.parameter("secret").ok_or_else(|| unproven("its URL has no `secret`"))?;
            if !bool::from(given.as_bytes().ct_eq(secret.as_bytes())) {
                return Err(unproven("its `secret` is wrong"));
            }
        }
        let Some(issuer) = &self.issuer else { return Ok(()) };
        let token = delivery.header("authorization").and_then(|value| value.strip_prefix("Bearer "));
        self.verify(
            issuer,
            token.ok_or_else(|| unproven("it has no token; turn on the subscription's authentication"))?,
        )
        .await
    }

    pub async fn try_out(&self) -> Result<(), Rejection> {
        self.require_any().and(self.secret())?;
        match &self.issuer {
            Some(issuer) => fetch(&issuer.keys_url).await.map(drop),
            None => Ok(()),
        }
    }

    fn require_any(&self) -> Result<(), Rejection> {
        let advice = || {
            Rejection::Forbidden(
                "its [[source]] needs a `secret` or an `oidc`, to tell its sender from a stranger".into(),
            )
        };
        (self.issuer.is_some() || self.secret.is_some()).then_some(()).ok_or_else(advice)
    }

    fn secret(&self) -> Result<Option<String>, Rejection> {
        match self.secret.as_ref().map(|secret| secret.read(&self.folder)).transpose() {
            Ok(Some(secret)) if secret.len() < SHORTEST_SECRET => Err(Rejection::Unavailable(format!(
                "the source's `secret` must have at least {SHORTEST_SECRET} characters"
            ))),
            read => read.map_err(|failure| Rejection::Unavailable(failure.to_string())),
        }
    }

    async fn verify(&self, issuer: &Issuer, token: &str) -> Result<(), Rejection> {
        let id = jsonwebtoken::decode_header(token).ok().and_then(|header| header.kid);
        let key = self.key(issuer, &id.ok_or_else(|| unproven("its token is not a signed one"))?).await?;
        let mut rules = Validation::new(Algorithm::RS256);
        rules.set_audience(&[&issuer.audience]);
        rules.set_issuer(&issuer.names);
        rules.set_required_spec_claims(&["exp", "aud", "iss"]);
        match jsonwebtoken::decode::<Value>(token, &key, &rules).map_err(|error| error.into_kind()) {
            Ok(token) if (issuer.is_of_sender)(&token.claims) => Ok(()),
            Ok(_) => Err(Rejection::Forbidden("its token is another sender's".into())),
            Err(ErrorKind::InvalidAudience) => Err(unproven("its token is for another audience")),
            Err(ErrorKind::InvalidIssuer) => Err(unproven("its token is from another issuer")),
            Err(ErrorKind::ExpiredSignature) => Err(unproven("its token has expired")),
            Err(_) => Err(unproven("its token is not valid")),
        }
    }

    async fn key(&self, issuer: &Issuer, id: &str) -> Result<DecodingKey, Rejection> {
        let mut kept = self.keys.lock().await;
        let is_good = |(at, keys): &(Instant, JwkSet)| {
            at.elapsed() < if keys.find(id).is_some() { LONGEST_KEEPING } else { SHORTEST_KEEPING }
        };
        if !kept.as_ref().is_some_and(is_good) {
            *kept = Some((Instant::now(), fetch(&issuer.keys_url).await?));
        }
        let key = kept.as_ref().and_then(|(_, keys)| DecodingKey::from_jwk(keys.find(id)?).ok());
        key.ok_or_else(|| unproven("its token is signed with an unknown key"))
    }
}

async fn fetch(url: &str) -> Result<JwkSet, Rejection> {
    let unavailable =
        |cause: &dyn ToString| Rejection::Unavailable(format!("cannot get the issuer's keys: {}", cause.to_string()));
    let reply =
        async { http::send(http::client(None)?.get(url)).await }.await.map_err(|failure| unavailable(&failure))?;
    serde_json::from_slice(&reply.body).map_err(|_| unavailable(&reply.failure("")))
}

fn unproven(why: &str) -> Rejection {
    Rejection::Unproven(why.into())
}
