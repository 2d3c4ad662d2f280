//! Calls OpenStack's APIs with a token from Keystone, at the addresses in its catalog.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use formats::Lenient;
use ledger::Time;
use reqwest::StatusCode;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::Settings;
use super::cloud::Cloud;
use crate::live::http::{self, Reply};
use crate::live::{Failure, now, patiently};

const RENEW_BEFORE: Duration = Duration::from_mins(5);

#[derive(Clone, Copy)]
pub struct Service {
    /// Its type in the catalog.
    pub kind: &'static str,
    /// Empty if it has none.
    pub microversion: &'static str,
}

pub struct Client {
    settings: Settings,
    session: Mutex<Option<Arc<Session>>>,
}

pub struct Session {
    pub project: String,
    pub region: String,
    /// By type.
    pub endpoints: BTreeMap<String, String>,
    token: String,
    expires_at: Time,
    http: reqwest::Client,
}

impl Client {
    pub fn new(settings: Settings) -> Self {
        Self { settings, session: Mutex::default() }
    }

    pub async fn session(&self, timeout: Duration) -> Result<Arc<Session>, Failure> {
        let mut kept = self.session.lock().await;
        let session = match kept.take().filter(|session| now() + RENEW_BEFORE < session.expires_at) {
            Some(session) => session,
            None => self.log_in(timeout).await?.into(),
        };
        Ok(kept.insert(session).clone())
    }

    async fn log_in(&self, timeout: Duration) -> Result<Session, Failure> {
        let cloud = Cloud::find(self.settings.cloud.as_deref())?;
        let url =
            format!("{}/v3/auth/tokens", cloud.require("auth_url")?.trim_end_matches('/').trim_end_matches("/v3"));
        let (http, request) =
            (http::client(cloud.get("cacert").map(AsRef::as_ref))?, json!({"auth": cloud.credentials()?}));
        let reply = patiently(timeout, || async {
            match http::send(http.post(&url).json(&request)).await? {
                reply if reply.status.is_success() => Ok(reply),
                reply if reply.status == StatusCode::UNAUTHORIZED => {
                    Err(Failure::lasting("Keystone does not accept the login"))
                }
                // Its errors can quote the request.
                reply => Err(reply.failure("").of("Keystone")),
            }
        });
        let reply = reply.await?;
        let (token, answer) = (reply.header("x-subject-token").unwrap_or_default().into(), reply.json()?);
        let region = self.settings.region.as_deref().or(cloud.get("region_name"));
        let interface = cloud.get("interface").unwrap_or("public").trim_end_matches("URL");
        let (region, endpoints) = endpoints(answer.list("token.catalog"), region, interface)?;
        let (project, expires_at) = (answer.scalar("token.project.id"), answer.required_time("token.expires_at")?);
        Ok(Session { project, region, endpoints, token, expires_at, http })
    }

    /// `None` if there is no such thing.
    pub async fn get(&self, service: Service, path: &str, timeout: Duration) -> Result<Option<Reply>, Failure> {
        let getting = || async {
            let session = self.session(timeout).await?;
            let endpoint =
                session.endpoints.get(service.kind).ok_or_else(|| Failure::lasting("the catalog lacks it"))?;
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
                    Err(Failure::passing("it does not accept Keystone's token"))
                }
                _ => Err(reply.failure(&String::from_utf8_lossy(&reply.body))),
            }
        };
        patiently(timeout, getting).await.map_err(|failure| failure.of(&format!("the service `{}`", service.kind)))
    }

    pub async fn require(&self, service: Service, path: &str, timeout: Duration) -> Result<Reply, Failure> {
        let missing = || Failure::lasting(format!("the service `{}` has no {path}", service.kind));
        self.get(service, path, timeout).await?.ok_or_else(missing)
    }
}

/// The region, and its endpoints.
fn endpoints(
    catalog: &[Value],
    region: Option<&str>,
    interface: &str,
) -> Result<(String, BTreeMap<String, String>), Failure> {
    let all =
        catalog.iter().flat_map(|service| service.list("endpoints").iter().map(move |it| (service.text("type"), it)));
    let all = all.filter(|(_, endpoint)| endpoint.text("interface") == interface);
    let all: Vec<_> = all.map(|(kind, it)| (kind, it.first_text(&["region_id", "region"]), it.text("url"))).collect();
    let regions: BTreeSet<&str> = all.iter().filter(|it| it.0 == "compute").map(|it| it.1).collect();
    let only = regions.first().copied().filter(|_| regions.len() == 1);
    let Some(region) = region.or(only).filter(|region| regions.contains(region)) else {
        return Err(Failure::lasting(format!(
            "set `region` to one that has a {interface} endpoint for Nova: {regions:?}"
        )));
    };
    let own = all.iter().filter(|it| it.1 == region).map(|it| (it.0.to_owned(), it.2.trim_end_matches('/').to_owned()));
    Ok((region.into(), own.collect()))
}
