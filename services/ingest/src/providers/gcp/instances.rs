//! A project's instances in every zone, those of managed groups among them.

use std::path::Path;

use async_trait::async_trait;
use formats::{Lenient, Options, Parser};
use serde::Deserialize;
use serde_json::Value;

use super::{PERMISSION, variable};
use crate::live::{Api, Connector, Failure, Login, Paging, Part, Poller, Side, Turn, answer, patiently};

const SCOPE: &str = "https://www.googleapis.com/auth/compute.readonly";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// By their ids. Without any, the login's own is read.
    #[serde(default)]
    projects: Vec<String>,
    endpoint: Option<String>,
}

impl Connector for Settings {
    fn pollers(&self, _: &Path) -> Vec<Part> {
        let part = |project: Option<&String>| {
            let api =
                Api::new(self.endpoint.as_deref().unwrap_or("https://compute.googleapis.com"), Defaults, PERMISSION);
            let name = project.map_or("instances".into(), |project| format!("{project}/instances"));
            Part::new(name, Side::Vms, Instances { api, project: project.cloned() })
        };
        if self.projects.is_empty() { vec![part(None)] } else { self.projects.iter().map(Some).map(part).collect() }
    }
}

/// A service account's key file, else the application's default credentials, else the VM's own, else `gcloud`'s.
struct Defaults;

#[async_trait]
impl Login for Defaults {
    async fn token(&self, _: &reqwest::Client) -> Result<String, Failure> {
        Ok(gcp_auth::provider().await?.token(&[SCOPE]).await?.as_str().into())
    }

    fn is_throttled(&self, answer: &Value) -> bool {
        answer.list("error.errors").iter().any(|it| it.text("reason").to_lowercase().ends_with("ratelimitexceeded"))
    }
}

impl From<gcp_auth::Error> for Failure {
    fn from(error: gcp_auth::Error) -> Self {
        let advice = "set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`";
        Self::lasting(format!("{}; {advice}", Self::quote(&error.to_string())))
    }
}

struct Instances {
    api: Api,
    project: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    next_page_token: Option<String>,
}

#[async_trait]
impl Poller for Instances {
    async fn poll(&mut self, turn: &mut Turn) -> Result<(), Failure> {
        let of_login = || async { Ok(gcp_auth::provider().await?.project_id().await?.to_string()) };
        let project = match self.project.clone().or_else(|| variable("GOOGLE_CLOUD_PROJECT")) {
            Some(project) => project,
            None => patiently(turn.timeout, of_login).await.map_err(|it| it.of("no project is named in `projects`"))?,
        };
        let project = self.project.insert(project);
        let mut listing = turn.listing(
            "instances",
            Parser::GcpInstances,
            Options { scope: Some(format!("gcp:{project}")), ..turn.options() },
        );
        let (path, mut paging) = (format!("/compute/v1/projects/{project}/aggregated/instances"), Paging::default());
        loop {
            // Else one zone that is down would hide all the others.
            let query = [("returnPartialSuccess", "true"), ("pageToken", &paging.token)];
            let page = self.api.get(&path, &query, turn.timeout).await?;
            let Page { next_page_token } = answer::fields(&page.body)?;
            let has_more = paging.advance(&next_page_token.unwrap_or_default())?;
            turn.add(&mut listing, page.body).await?;
            if !has_more {
                return turn.finish(listing).await;
            }
        }
    }
}
