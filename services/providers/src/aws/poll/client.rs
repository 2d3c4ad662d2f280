//! Calls AWS's APIs: renews the credentials, retries, and names what was refused.

use std::sync::Arc;
use std::time::Duration;

use ingest::live::http::{self, Reply};
use ingest::live::{Failure, retry};
use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;

use super::api_error::ApiError;
use super::session::{AwsLogin, AwsService, AwsSession, domain};
use super::xml;
use crate::aws::ids;

/// The code of every failure for want of a permission.
pub const DENIED: &str = "AccessDenied";

const STS: AwsService = AwsService { name: "sts", id: "STS" };

#[derive(Deserialize)]
struct CallerIdentityResponse {
    #[serde(rename = "GetCallerIdentityResult")]
    result: CallerIdentity,
}

#[derive(Deserialize)]
struct CallerIdentity {
    #[serde(rename = "Account")]
    account: String,
}

pub struct AwsClient {
    login: AwsLogin,
    session: Mutex<Option<Arc<AwsSession>>>,
}

impl AwsClient {
    pub fn new(login: AwsLogin) -> Self {
        Self { login, session: Mutex::default() }
    }

    pub async fn session(&self) -> Result<Arc<AwsSession>, Failure> {
        let mut kept = self.session.lock().await;
        let session = match kept.take().filter(|session| !session.is_expiring()) {
            Some(session) => session,
            None => AwsSession::open(&self.login).await?.into(),
        };
        Ok(kept.insert(session).clone())
    }

    /// The account and region that it reads, as a scope. A profile can be pointed at another at any time.
    pub async fn scope(&self, timeout: Duration) -> Result<String, Failure> {
        let answer = self.query(timeout, (STS, "2011-06-15"), "GetCallerIdentity", &[]).await?;
        let CallerIdentityResponse { result: CallerIdentity { account } } = xml::parse(&answer)?;
        Ok(ids::scope(&account, region(&*self.session().await?)?))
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
        Ok(retry(timeout, || self.post(service, action, &headers, form.as_bytes())).await?.body)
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
        retry(timeout, || self.post(service, action, &headers, body.as_bytes())).await
    }

    async fn post(
        &self,
        service: AwsService,
        action: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<Reply, Failure> {
        let session = self.session().await?;
        let region = region(&session)?;
        let own = || format!("https://{}.{region}.{}", service.name, domain(region));
        let url = session.other_endpoint(service).unwrap_or_else(own) + "/";
        let reply = http::send(session.signed((service, region), (Method::POST, &url), headers, body)?).await?;
        match reply.status.is_success() {
            true => Ok(reply),
            false => Err(self.refusal(&reply, &format!("{}:{action}", service.name)).await),
        }
    }

    /// Turns a refusal into a failure that says what to do.
    pub async fn refusal(&self, reply: &Reply, permission: &str) -> Failure {
        let ApiError { code, message } = ApiError::of(&reply.body);
        let code = code.rsplit('#').next().unwrap_or_default();
        let said = format!("{code} {message}");
        let is = |words: &[&str]| words.iter().any(|word| code.contains(word));
        if is(&["Throttl", "LimitExceeded", "SlowDown", "TooManyRequests"]) {
            return Failure::transient(format!("AWS throttles {permission}"));
        }
        if is(&["AccessDenied", "Unauthorized"]) {
            let advice = "`vmledger doctor --permissions aws` prints a policy";
            return Failure::permanent(format!("the login lacks the permission {permission}; {advice}")).coded(DENIED);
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

fn region(session: &AwsSession) -> Result<&str, Failure> {
    session
        .region
        .as_deref()
        .ok_or_else(|| Failure::permanent("no AWS region is set; give --region, or set AWS_REGION"))
}
