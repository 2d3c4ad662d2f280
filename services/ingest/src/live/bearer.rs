//! An API that takes a bearer token, which its login renews.

use std::time::Duration;

use async_trait::async_trait;
use formats::Lenient;
use reqwest::{Client, StatusCode, Url};
use serde_json::Value;
use tokio::sync::{Mutex, OnceCell};

use super::failure::{FORBIDDEN, Failure, retry};
use super::http::{self, Reply};

const EXPIRED: &str = "expired";

#[async_trait]
pub trait Login: Send + Sync {
    /// It is asked again whenever its token is refused.
    async fn token(&self, http: &Client) -> Result<String, Failure>;

    /// Whether an answer that forbids a call only asks for patience.
    fn is_throttled(&self, _answer: &Value) -> bool {
        false
    }
}

pub struct Api {
    endpoint: String,
    login: Box<dyn Login>,
    /// What to grant, for a call that is forbidden.
    needs: &'static str,
    http: OnceCell<Client>,
    token: Mutex<Option<String>>,
}

impl Api {
    pub fn new(endpoint: &str, login: impl Login + 'static, needs: &'static str) -> Self {
        Self {
            endpoint: endpoint.into(),
            login: Box::new(login),
            needs,
            http: OnceCell::new(),
            token: Mutex::default(),
        }
    }

    /// Takes a path, or a link that a page gave. The token goes to no other host.
    pub async fn get(&self, address: &str, query: &[(&str, &str)], timeout: Duration) -> Result<Reply, Failure> {
        let endpoint =
            Url::parse(&self.endpoint).map_err(|cause| Failure::permanent(format!("`endpoint`: {cause}")))?;
        let url = endpoint.join(address).ok().filter(|url| url.origin() == endpoint.origin());
        let url = url.ok_or_else(|| Failure::permanent("its next page is on another host"))?;
        let call = || retry(timeout, || self.call(&url, query));
        match call().await {
            Err(failure) if failure.code == EXPIRED => call().await,
            outcome => outcome,
        }
    }

    async fn call(&self, url: &Url, query: &[(&str, &str)]) -> Result<Reply, Failure> {
        let http = self.http.get_or_try_init(|| async { http::client(None) }).await?;
        let token = {
            let mut kept = self.token.lock().await;
            let token = match kept.take() {
                Some(token) => token,
                None => self.login.token(http).await.map_err(|failure| failure.of("cannot log in"))?,
            };
            kept.insert(token).clone()
        };
        let reply = http::send(http.get(url.clone()).query(query).bearer_auth(token)).await?;
        if reply.status.is_success() {
            return Ok(reply);
        }
        let error = reply.json().unwrap_or_default();
        let said = error.text("error.message");
        Err(match reply.status {
            StatusCode::UNAUTHORIZED => {
                self.token.lock().await.take();
                Failure::permanent("the login's token is not accepted").coded(EXPIRED)
            }
            StatusCode::FORBIDDEN if self.login.is_throttled(&error) => Failure::transient("it is throttled"),
            StatusCode::FORBIDDEN => {
                reply.failure(said).of(&format!("the login needs {}", self.needs)).coded(FORBIDDEN)
            }
            status => reply.failure(said).coded(status.as_str()),
        })
    }
}
