//! A service account's key file, else the application's default credentials, else the VM's own, else `gcloud`'s.

use std::time::Duration;

use async_trait::async_trait;
use formats::Lenient;
use ingest::live::{Failure, Login, retry};
use serde_json::Value;

use crate::environment::variable;

/// With the OAuth scope that it asks for.
pub struct Defaults(pub &'static str);

#[async_trait]
impl Login for Defaults {
    async fn token(&self, _: &reqwest::Client) -> Result<String, Failure> {
        let provider = gcp_auth::provider().await.map_err(no_login)?;
        Ok(provider.token(&[self.0]).await.map_err(no_login)?.as_str().into())
    }

    fn is_throttled(&self, answer: &Value) -> bool {
        answer
            .list("error.errors")
            .iter()
            .any(|error| error.text("reason").to_lowercase().ends_with("ratelimitexceeded"))
    }
}

fn no_login(error: gcp_auth::Error) -> Failure {
    let advice = "set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`";
    Failure::permanent(format!("{}; {advice}", Failure::quote(&error.to_string())))
}

pub async fn own_project(timeout: Duration) -> Result<String, Failure> {
    let of_login = || async {
        Ok(gcp_auth::provider().await.map_err(no_login)?.project_id().await.map_err(no_login)?.to_string())
    };
    match variable("GOOGLE_CLOUD_PROJECT") {
        Some(project) => Ok(project),
        None => retry(timeout, of_login).await.map_err(|failure| failure.of("no project is named in `projects`")),
    }
}

/// Only a key file says whose it is.
pub fn description() -> String {
    let key = variable("GOOGLE_APPLICATION_CREDENTIALS")
        .and_then(|path| serde_json::from_slice::<Value>(&std::fs::read(path).ok()?).ok());
    match key.as_ref().and_then(|key| key["client_email"].as_str()) {
        Some(account) => format!("logged in as {account}"),
        None => "logged in with this machine's default credentials".into(),
    }
}
