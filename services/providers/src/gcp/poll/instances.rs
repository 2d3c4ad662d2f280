//! A project's instances in every zone, those of managed groups among them.

use std::path::Path;

use async_trait::async_trait;
use formats::{Lenient, Options};
use ingest::live::{Api, Connector, Failure, Login, PageTokens, PollContext, Poller, PollerSpec, Side, answer, retry};
use serde::Deserialize;
use serde_json::Value;

use crate::environment::variable;
use crate::gcp::parse;

pub const PERMISSION: &str = "compute.instances.list";
const SCOPE: &str = "https://www.googleapis.com/auth/compute.readonly";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GcpSettings {
    /// By their ids. Without any, the login's own is read.
    #[serde(default)]
    projects: Vec<String>,
    endpoint: Option<String>,
}

impl Connector for GcpSettings {
    fn pollers(&self, _: &Path) -> Vec<PollerSpec> {
        let spec = |project: Option<&String>| {
            let api =
                Api::new(self.endpoint.as_deref().unwrap_or("https://compute.googleapis.com"), Defaults, PERMISSION);
            let name = project.map_or("instances".into(), |project| format!("{project}/instances"));
            PollerSpec::new(name, Side::Vms, GcePoller { api, project: project.cloned() })
        };
        if self.projects.is_empty() { vec![spec(None)] } else { self.projects.iter().map(Some).map(spec).collect() }
    }
}

/// A service account's key file, else the application's default credentials, else the VM's own, else `gcloud`'s.
struct Defaults;

#[async_trait]
impl Login for Defaults {
    async fn token(&self, _: &reqwest::Client) -> Result<String, Failure> {
        let provider = gcp_auth::provider().await.map_err(no_login)?;
        Ok(provider.token(&[SCOPE]).await.map_err(no_login)?.as_str().into())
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

struct GcePoller {
    api: Api,
    project: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GcePage {
    next_page_token: Option<String>,
}

#[async_trait]
impl Poller for GcePoller {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        let of_login = || async {
            Ok(gcp_auth::provider().await.map_err(no_login)?.project_id().await.map_err(no_login)?.to_string())
        };
        let project = match self.project.clone().or_else(|| variable("GOOGLE_CLOUD_PROJECT")) {
            Some(project) => project,
            None => retry(context.timeout, of_login)
                .await
                .map_err(|failure| failure.of("no project is named in `projects`"))?,
        };
        let project = self.project.insert(project);
        let mut listing = context.listing(
            "instances",
            parse::INSTANCES,
            Options { scope: Some(format!("gcp:{project}")), ..context.options() },
        );
        let (path, mut paging) =
            (format!("/compute/v1/projects/{project}/aggregated/instances"), PageTokens::default());
        loop {
            // Else one zone that is down would hide all the others.
            let query = [("returnPartialSuccess", "true"), ("pageToken", &paging.token)];
            let page = self.api.get(&path, &query, context.timeout).await?;
            let GcePage { next_page_token } = answer::fields(&page.body)?;
            let has_more = paging.advance(&next_page_token.unwrap_or_default())?;
            context.add(&mut listing, page.body).await?;
            if !has_more {
                return context.finish(listing).await;
            }
        }
    }
}
