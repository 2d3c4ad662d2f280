//! A token for Resource Manager: by the variables that Azure's SDKs read, else from `az`.

use std::process::Stdio;

use async_trait::async_trait;
use formats::Lenient;
use ingest::live::{Failure, Login, http};
use serde_json::Value;
use tokio::process::Command;

use crate::environment::variable;

pub struct Entra {
    pub resource: String,
    pub subscription: Option<String>,
}

#[async_trait]
impl Login for Entra {
    async fn token(&self, client: &reqwest::Client) -> Result<String, Failure> {
        let (Some(tenant), Some(id), Some(proof)) =
            (variable("AZURE_TENANT_ID"), variable("AZURE_CLIENT_ID"), proof()?)
        else {
            let subscription = self.subscription.iter().map(|id| format!("--subscription={id}"));
            let arguments = Vec::from_iter(subscription.chain([format!("--resource={}", self.resource)]));
            return Ok(az("get-access-token", &arguments).await?.text("accessToken").into());
        };
        let authority = variable("AZURE_AUTHORITY_HOST").unwrap_or_else(|| "https://login.microsoftonline.com".into());
        let scope = format!("{}/.default", self.resource.trim_end_matches('/'));
        let fields =
            [vec![("grant_type", "client_credentials".into()), ("client_id", id), ("scope", scope)], proof].concat();
        let request = client.post(format!("{}/{tenant}/oauth2/v2.0/token", authority.trim_end_matches('/')));
        let request = request.header("content-type", "application/x-www-form-urlencoded");
        let reply = http::send(request.body(serde_urlencoded::to_string(fields).unwrap_or_default())).await?;
        let answer = reply.json().unwrap_or_default();
        match answer.text("access_token") {
            "" => Err(reply.failure(answer.text("error_description"))),
            token => Ok(token.into()),
        }
    }
}

/// A federated token's file is read each time, since it is replaced every hour.
fn proof() -> Result<Option<Vec<(&'static str, String)>>, Failure> {
    let Some(file) = variable("AZURE_FEDERATED_TOKEN_FILE") else {
        return Ok(variable("AZURE_CLIENT_SECRET").map(|secret| vec![("client_secret", secret)]));
    };
    let token =
        std::fs::read_to_string(&file).map_err(|cause| Failure::permanent(format!("cannot read {file}: {cause}")))?;
    let kind = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
    Ok(Some(vec![("client_assertion_type", kind.into()), ("client_assertion", token.trim().into())]))
}

pub async fn current_subscription() -> Result<String, Failure> {
    match variable("AZURE_SUBSCRIPTION_ID") {
        Some(id) => Ok(id),
        None => Ok(az("show", &[])
            .await
            .map_err(|failure| failure.of("no subscription is named in `subscriptions`"))?
            .text("id")
            .into()),
    }
}

pub async fn principal() -> Result<String, Failure> {
    match (variable("AZURE_TENANT_ID"), variable("AZURE_CLIENT_ID"), proof()?) {
        (Some(_), Some(id), Some(_)) => Ok(format!("the application {id}")),
        _ => Ok(az("show", &[]).await?.text("user.name").into()),
    }
}

async fn az(verb: &str, arguments: &[String]) -> Result<Value, Failure> {
    let mut command = Command::new("az");
    command.args(["account", verb, "--output=json"]).args(arguments).stdin(Stdio::null()).kill_on_drop(true);
    let advice = "set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET, or run `az login`";
    let output =
        command.output().await.map_err(|cause| Failure::permanent(format!("cannot run `az`: {cause}; {advice}")))?;
    let said = String::from_utf8_lossy(&output.stderr);
    serde_json::from_slice(&output.stdout)
        .map_err(|_| Failure::permanent(format!("`az`: {}; {advice}", Failure::quote(&said))))
}
