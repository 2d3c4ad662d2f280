//! The source `gcp`: which projects there are to read.

use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use formats::Lenient;
use ingest::live::{Api, Connector, Failure, Optional, PageTokens, PollerSpec, Side, Survey};
use serde::Deserialize;
use text::list;

use super::instances::{GcePoller, PERMISSION, ResourcePoller};
use super::login::{self, Defaults};

pub const TO_LIST_PROJECTS: &str = "resourcemanager.projects.get";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GcpSettings {
    /// By their ids. Without any, the login's own is read.
    #[serde(default)]
    projects: Vec<String>,
    /// Every other project that the login can see, too.
    #[serde(default)]
    all_projects: bool,
    /// Unless it is false, disks, addresses and forwarding rules are read too.
    resources: Option<bool>,
    endpoint: Option<String>,
    resource_manager_endpoint: Option<String>,
}

#[async_trait]
impl Connector for GcpSettings {
    async fn survey(&self, _: &Path, timeout: Duration) -> Survey {
        let name = |project: &String| format!("{project}/instances");
        let named =
            self.projects.iter().map(|project| PollerSpec::new(name(project), Side::Vms, self.poller(Some(project))));
        let (mut survey, mut read) = (Survey::of(named.collect()), self.projects.clone());
        if self.all_projects {
            match self.visible_projects(timeout).await {
                Ok(all) => read.extend(all.into_iter().filter(|project| !self.projects.contains(project))),
                Err(failure) => survey.problem = Some(failure.of("the projects cannot be listed").to_string()),
            }
            // Most projects have never turned Compute Engine on, and answer as if it were forbidden.
            let found = read[self.projects.len()..].iter();
            survey.pollers.extend(
                found.map(|project| PollerSpec::new(name(project), Side::Vms, Optional(self.poller(Some(project))))),
            );
        } else if self.projects.is_empty() {
            read.extend(login::own_project(timeout).await.ok());
            survey.pollers.push(PollerSpec::new("instances", Side::Vms, self.poller(read.first())));
        }
        for project in read.iter().filter(|_| self.resources != Some(false)) {
            let poller =
                self.poller_that_needs("the role that `vmledger doctor --permissions gcp` prints", Some(project));
            survey.pollers.push(PollerSpec::new(
                format!("{project}/resources"),
                Side::Resources,
                ResourcePoller(poller),
            ));
        }
        survey.summary = (!read.is_empty()).then(|| format!("{}; reading {}", login::description(), list(read)));
        survey
    }
}

impl GcpSettings {
    fn poller(&self, project: Option<&String>) -> GcePoller {
        self.poller_that_needs(PERMISSION, project)
    }

    fn poller_that_needs(&self, permission: &'static str, project: Option<&String>) -> GcePoller {
        let endpoint = self.endpoint.as_deref().unwrap_or("https://compute.googleapis.com");
        GcePoller {
            api: Api::new(endpoint, Defaults("https://www.googleapis.com/auth/compute.readonly"), permission),
            project: project.cloned(),
        }
    }

    async fn visible_projects(&self, timeout: Duration) -> Result<Vec<String>, Failure> {
        let endpoint =
            self.resource_manager_endpoint.as_deref().unwrap_or("https://cloudresourcemanager.googleapis.com");
        let api =
            Api::new(endpoint, Defaults("https://www.googleapis.com/auth/cloud-platform.read-only"), TO_LIST_PROJECTS);
        let (mut projects, mut paging) = (Vec::new(), PageTokens::default());
        loop {
            let page = api.get("/v1/projects", &[("pageToken", &paging.token)], timeout).await?.json()?;
            let active = page.list("projects").iter().filter(|project| project.text("lifecycleState") == "ACTIVE");
            projects.extend(active.map(|project| project.text("projectId").to_owned()));
            if !paging.advance(page.text("nextPageToken"))? {
                return Ok(projects);
            }
        }
    }
}
