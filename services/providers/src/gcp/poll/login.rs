//! The application's default credentials, of any type; else the VM's own; else `gcloud`'s.

use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use formats::Lenient;
use google_cloud_auth::credentials::Builder;
use ingest::live::{Failure, Login, http, retry};
use model::known;
use serde_json::Value;
use tokio::time::timeout;

use crate::environment::{METADATA_PATIENCE, in_home, output_of, variable};

const ADVICE: &str = "set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`";

/// With the OAuth scope that it asks for.
pub struct Defaults(pub &'static str);

#[async_trait]
impl Login for Defaults {
    async fn token(&self, _: &reqwest::Client) -> Result<String, Failure> {
        let token = if credentials_file().is_some() {
            self.default_token().await
        } else if let Ok(Ok(token)) = timeout(METADATA_PATIENCE, self.default_token()).await {
            Ok(token)
        } else {
            output_of("gcloud", &["auth", "print-access-token", "--quiet"]).await
        };
        token.map_err(|failure| Failure::permanent(format!("{failure}; {ADVICE}")))
    }

    fn is_throttled(&self, answer: &Value) -> bool {
        answer
            .list("error.errors")
            .iter()
            .any(|error| error.text("reason").to_lowercase().ends_with("ratelimitexceeded"))
    }
}

impl Defaults {
    async fn default_token(&self) -> Result<String, Failure> {
        let credentials = Builder::default().with_scopes([self.0]).build_access_token_credentials();
        let credentials = credentials.map_err(|error| Failure::permanent(Failure::root_of(&error)))?;
        let token = credentials.access_token().await.map_err(|error| Failure::permanent(Failure::root_of(&error)))?;
        Ok(token.token)
    }
}

fn credentials_file() -> Option<PathBuf> {
    let usual = Some(in_home(".config/gcloud/application_default_credentials.json")).filter(|path| path.exists());
    variable("GOOGLE_APPLICATION_CREDENTIALS").map(PathBuf::from).or(usual)
}

/// Only a service account's key has `project_id` and `client_email`.
fn key_field(name: &str) -> Option<String> {
    let key: Value = serde_json::from_slice(&std::fs::read(credentials_file()?).ok()?).ok()?;
    known(key.text(name)).map(String::from)
}

/// A login's quota project is only the one that pays for its calls, so it is never taken.
pub async fn own_project(patience: Duration) -> Result<String, Failure> {
    if let Some(project) = variable("GOOGLE_CLOUD_PROJECT").or_else(|| key_field("project_id")) {
        return Ok(project);
    }
    let current = retry(patience, || output_of("gcloud", &["config", "get-value", "project", "--quiet"])).await;
    if let Some(project) = current.ok().filter(|project| !project.is_empty()) {
        return Ok(project);
    }
    project_of_vm().await.ok_or_else(|| {
        Failure::permanent(
            "no project is named in `projects`, in GOOGLE_CLOUD_PROJECT, or by `gcloud config set project`",
        )
    })
}

async fn project_of_vm() -> Option<String> {
    let host = variable("GCE_METADATA_HOST").unwrap_or_else(|| "metadata.google.internal".into());
    let request = http::client(None).ok()?.get(format!("http://{host}/computeMetadata/v1/project/project-id"));
    let reply = http::send(request.header("metadata-flavor", "Google").timeout(METADATA_PATIENCE)).await.ok()?;
    reply.status.is_success().then(|| String::from_utf8_lossy(&reply.body).into())
}

pub fn description() -> String {
    match key_field("client_email") {
        Some(account) => format!("logged in as {account}"),
        None => "logged in with this machine's default credentials".into(),
    }
}
