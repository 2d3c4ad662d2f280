//! Calls OpenStack's APIs with a token from Keystone, at the addresses in its catalog.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use formats::Lenient;
use ingest::live::http::{self, Reply};
use ingest::live::{FORBIDDEN, Failure, retry};
use ingest::now;
use model::Time;
use reqwest::StatusCode;
use tokio::sync::Mutex;

use super::cloud::CloudConfig;
use super::login::KeystoneLogin;

const RENEW_BEFORE: Duration = Duration::from_mins(5);

#[derive(Clone, Copy)]
pub struct CatalogService {
    /// Its type in the catalog.
    pub kind: &'static str,
    /// Empty if it has none.
    pub microversion: &'static str,
}

pub const KEYSTONE: CatalogService = CatalogService { kind: "identity", microversion: "" };

pub struct OpenStackClient {
    /// An entry of `clouds.yaml`.
    cloud: Option<String>,
    region: Option<String>,
    session: Mutex<Option<Arc<KeystoneSession>>>,
}

pub struct KeystoneSession {
    pub project: String,
    pub region: String,
    /// By type.
    pub endpoints: BTreeMap<String, String>,
    token: String,
    expires_at: Time,
    http: reqwest::Client,
}

impl OpenStackClient {
    pub fn new(cloud: Option<String>, region: Option<String>) -> Self {
        Self { cloud, region, session: Mutex::default() }
    }

    pub async fn session(&self, timeout: Duration) -> Result<Arc<KeystoneSession>, Failure> {
        let mut kept = self.session.lock().await;
        let session = match kept.take().filter(|session| now() + RENEW_BEFORE < session.expires_at) {
            Some(session) => session,
            None => self.log_in(timeout).await?.into(),
        };
        Ok(kept.insert(session).clone())
    }

    /// Those that have a Nova.
    pub async fn regions(&self, timeout: Duration) -> Result<BTreeSet<String>, Failure> {
        let login = KeystoneLogin::new(CloudConfig::find(self.cloud.as_deref())?, timeout).await?;
        Ok(login.regions().into_iter().map(String::from).collect())
    }

    async fn log_in(&self, timeout: Duration) -> Result<KeystoneSession, Failure> {
        let login = KeystoneLogin::new(CloudConfig::find(self.cloud.as_deref())?, timeout).await?;
        let (region, mut endpoints) = login.endpoints(self.region.as_deref())?;
        let KeystoneLogin { url, token, answer, http, .. } = login;
        endpoints.insert(KEYSTONE.kind.into(), url);
        let (project, expires_at) = (answer.scalar("token.project.id"), answer.required_time("token.expires_at")?);
        Ok(KeystoneSession { project, region, endpoints, token, expires_at, http })
    }

    /// `None` if there is no such thing.
    pub async fn get(&self, service: CatalogService, path: &str, timeout: Duration) -> Result<Option<Reply>, Failure> {
        let getting = || async {
            let session = self.session(timeout).await?;
            let endpoint =
                session.endpoints.get(service.kind).ok_or_else(|| Failure::permanent("the catalog lacks it"))?;
            let mut request = session.http.get(format!("{endpoint}{path}")).header("x-auth-token", &session.token);
            if !service.microversion.is_empty() {
                request = request.header("openstack-api-version", format!("{} {}", service.kind, service.microversion));
            }
            let reply = http::send(request).await?;
            match reply.status {
                StatusCode::OK | StatusCode::FOUND => Ok(Some(reply)),
                StatusCode::NOT_FOUND => Ok(None),
                StatusCode::UNAUTHORIZED => {
                    self.session.lock().await.take();
                    Err(Failure::transient("it does not accept Keystone's token"))
                }
                StatusCode::FORBIDDEN => Err(reply.failure(&String::from_utf8_lossy(&reply.body)).coded(FORBIDDEN)),
                _ => Err(reply.failure(&String::from_utf8_lossy(&reply.body))),
            }
        };
        retry(timeout, getting).await.map_err(|failure| failure.of(&format!("the service `{}`", service.kind)))
    }

    pub async fn require(&self, service: CatalogService, path: &str, timeout: Duration) -> Result<Reply, Failure> {
        let missing = || Failure::permanent(format!("the service `{}` has no {path}", service.kind));
        self.get(service, path, timeout).await?.ok_or_else(missing)
    }
}
