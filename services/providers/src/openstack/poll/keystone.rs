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
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::cloud::CloudConfig;

const RENEW_BEFORE: Duration = Duration::from_mins(5);

#[derive(Clone, Copy)]
pub struct CatalogService {
    /// Its type in the catalog.
    pub kind: &'static str,
    /// Empty if it has none.
    pub microversion: &'static str,
}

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

    async fn log_in(&self, timeout: Duration) -> Result<KeystoneSession, Failure> {
        let cloud = CloudConfig::find(self.cloud.as_deref())?;
        let url =
            format!("{}/v3/auth/tokens", cloud.require("auth_url")?.trim_end_matches('/').trim_end_matches("/v3"));
        let (http, request) =
            (http::client(cloud.get("cacert").map(AsRef::as_ref))?, json!({"auth": cloud.credentials()?}));
        let reply = retry(timeout, || async {
            match http::send(http.post(&url).json(&request)).await? {
                reply if reply.status.is_success() => Ok(reply),
                reply if reply.status == StatusCode::UNAUTHORIZED => {
                    Err(Failure::permanent("Keystone does not accept the login"))
                }
                // Its errors can quote the request.
                reply => Err(reply.failure("").of("Keystone")),
            }
        });
        let reply = reply.await?;
        let (token, answer) = (reply.header("x-subject-token").unwrap_or_default().into(), reply.json()?);
        let region = self.region.as_deref().or(cloud.get("region_name"));
        let interface = cloud.get("interface").unwrap_or("public").trim_end_matches("URL");
        let (region, endpoints) = endpoints(answer.list("token.catalog"), region, interface)?;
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

/// The region, and its endpoints.
fn endpoints(
    catalog: &[Value],
    region: Option<&str>,
    interface: &str,
) -> Result<(String, BTreeMap<String, String>), Failure> {
    let all = catalog
        .iter()
        .flat_map(|service| service.list("endpoints").iter().map(move |endpoint| (service.text("type"), endpoint)));
    let all = all.filter(|(_, endpoint)| endpoint.text("interface") == interface);
    let all: Vec<_> = all
        .map(|(kind, endpoint)| (kind, endpoint.first_text(&["region_id", "region"]), endpoint.text("url")))
        .collect();
    let regions: BTreeSet<&str> =
        all.iter().filter(|(kind, ..)| *kind == "compute").map(|&(_, region, _)| region).collect();
    let only = regions.first().copied().filter(|_| regions.len() == 1);
    let Some(region) = region.or(only).filter(|region| regions.contains(region)) else {
        return Err(Failure::permanent(format!(
            "set `region` to one that has a {interface} endpoint for Nova: {regions:?}"
        )));
    };
    let own = all.iter().filter(|(_, its_region, _)| *its_region == region);
    let own = own.map(|&(kind, _, url)| (kind.to_owned(), url.trim_end_matches('/').to_owned()));
    Ok((region.into(), own.collect()))
}
