//! Calls AWS's APIs: renews the credentials, retries, and names what was refused.

use std::sync::Arc;
use std::time::Duration;

use ingest::live::http::{self, Reply};
use ingest::live::{FORBIDDEN, Failure, Location, retry};
use model::known;
use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;

use super::api_error::ApiError;
use super::session::{AwsLogin, AwsService, AwsSession, domain};
use super::xml;
use crate::aws::ids;

const STS: AwsService = AwsService { name: "sts", id: "STS" };

#[derive(Deserialize)]
struct CallerIdentityResponse {
    #[serde(rename = "GetCallerIdentityResult")]
    result: CallerIdentity,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct CallerIdentity {
    pub account: String,
    #[serde(default)]
    pub arn: String,
}

/// The account and region that a client reads.
pub struct Whereabouts {
    pub account: String,
    pub region: String,
    pub scope: String,
}

impl Whereabouts {
    pub fn location(&self) -> Location<'_> {
        Location { scope: &self.scope, account: &self.account, region: &self.region }
    }
}

#[derive(Clone)]
pub struct AwsClient {
    login: Arc<AwsLogin>,
    session: Arc<Mutex<Option<Arc<AwsSession>>>>,
    /// Where that is not the login's.
    region: Option<String>,
}

impl AwsClient {
    pub fn new(login: AwsLogin) -> Self {
        Self { login: login.into(), session: Arc::default(), region: None }
    }

    /// It shares this one's credentials.
    pub fn in_region(&self, region: &str) -> Self {
        Self { region: Some(region.into()), ..self.clone() }
    }

    pub async fn region(&self) -> Result<String, Failure> {
        Ok(self.region.clone().unwrap_or(self.session().await?.region.clone()))
    }

    pub async fn session(&self) -> Result<Arc<AwsSession>, Failure> {
        let mut kept = self.session.lock().await;
        let session = match kept.take().filter(|session| !session.is_expiring()) {
            Some(session) => session,
            None => AwsSession::open(&self.login).await?.into(),
        };
        Ok(kept.insert(session).clone())
    }

    pub async fn identity(&self, timeout: Duration) -> Result<CallerIdentity, Failure> {
        let answer = self.query(timeout, (STS, "2011-06-15"), "GetCallerIdentity", &[]).await?;
        xml::parse(&answer).map(|CallerIdentityResponse { result }| result)
    }

    /// It is asked at each poll, since a profile can be pointed at another account at any time.
    pub async fn whereabouts(&self, timeout: Duration) -> Result<Whereabouts, Failure> {
        let (account, region) = (self.identity(timeout).await?.account, self.region().await?);
        Ok(Whereabouts { scope: ids::scope(&account, &region), account, region })
    }

    /// Calls an API that takes a path and a query.
    pub async fn get(
        &self,
        timeout: Duration,
        service: AwsService,
        action: &str,
        path: &str,
    ) -> Result<Reply, Failure> {
        retry(timeout, || self.send(service, action, (Method::GET, path), &[], &[])).await
    }

    /// Calls an API that takes a form, and answers in XML.
    pub async fn query(
        &self,
        timeout: Duration,
        (service, version): (AwsService, &str),
        action: &str,
        params: &[(&str, &str)],
    ) -> Result<Vec<u8>, Failure> {
        let params = params.iter().copied().filter(|(_, value)| !value.is_empty());
        let form: Vec<_> = [("Action", action), ("Version", version)].into_iter().chain(params).collect();
        let form = serde_urlencoded::to_string(form).unwrap_or_default();
        let headers = [("content-type", "application/x-www-form-urlencoded; charset=utf-8")];
        Ok(retry(timeout, || self.send(service, action, (Method::POST, "/"), &headers, form.as_bytes())).await?.body)
    }

    /// Calls an API that speaks JSON of this version, and whose actions have this prefix.
    pub async fn json(
        &self,
        timeout: Duration,
        (service, version, prefix): (AwsService, &str, &str),
        action: &str,
        request: &Value,
    ) -> Result<Reply, Failure> {
        let (media_type, target) = (format!("application/x-amz-json-{version}"), format!("{prefix}.{action}"));
        let (headers, body) = ([("content-type", &*media_type), ("x-amz-target", &*target)], request.to_string());
        retry(timeout, || self.send(service, action, (Method::POST, "/"), &headers, body.as_bytes())).await
    }

    async fn send(
        &self,
        service: AwsService,
        action: &str,
        (method, path): (Method, &str),
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<Reply, Failure> {
        let (session, region) = (self.session().await?, &self.region().await?);
        let own = || format!("https://{}.{region}.{}", service.name, domain(region));
        let url = session.other_endpoint(service).unwrap_or_else(own) + path;
        let reply = http::send(session.signed((service, region), (method, &url), headers, body)?).await?;
        match reply.status.is_success() {
            true => Ok(reply),
            false => Err(self.refusal(&reply, &format!("{}:{action}", service.name)).await),
        }
    }

    /// Turns a refusal into a failure that says what to do.
    pub async fn refusal(&self, reply: &Reply, permission: &str) -> Failure {
        let ApiError { code, message } = ApiError::of(&reply.body);
        // An API that takes a path names its error in a header.
        let code = known(&code)
            .or(reply.header("x-amzn-errortype").and_then(|header| header.split(':').next()))
            .unwrap_or_default();
        let code = code.rsplit('#').next().unwrap_or_default();
        let said = format!("{code} {message}");
        let is = |words: &[&str]| words.iter().any(|word| code.contains(word));
        if is(&["Throttl", "LimitExceeded", "SlowDown", "TooManyRequests"]) {
            return Failure::transient(format!("AWS throttles {permission}"));
        }
        if is(&["AccessDenied", "Unauthorized"]) && message.contains("service control policy") {
            return Failure::permanent(format!("the organisation's policy forbids {permission}")).coded(FORBIDDEN);
        }
        if is(&["AccessDenied", "Unauthorized"]) {
            let advice = "`vmledger doctor --permissions aws` prints a policy";
            return Failure::permanent(format!("the login lacks the permission {permission}; {advice}"))
                .coded(FORBIDDEN);
        }
        if is(&[
            "Expired",
            "AuthFailure",
            "InvalidClientTokenId",
            "InvalidAccessKeyId",
            "UnrecognizedClient",
            "Signature",
        ]) {
            self.session.lock().await.take();
            return Failure::transient(format!(
                "AWS does not accept the login ({code}); log in again, and check the clock"
            ));
        }
        reply.failure(&said).of(permission).coded(code)
    }
}
