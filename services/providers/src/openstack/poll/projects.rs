//! The source `openstack`: which regions and projects there are to read.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use formats::Lenient;
use ingest::live::{Connector, Failure, PollerSpec, Side, Survey};
use serde::Deserialize;

use super::clusters::Clusters;
use super::keystone::{KEYSTONE, OpenStackClient};
use super::resources::ResourcePoller;
use super::servers::{self, Servers};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OpenStackSettings {
    /// An entry of `clouds.yaml`.
    cloud: Option<String>,
    region: Option<String>,
    /// Each that has a Nova, in place of that.
    #[serde(default)]
    all_regions: bool,
    /// Their ids, for an admin. Without any, the login's own project is read.
    #[serde(default)]
    projects: BTreeSet<String>,
    /// Every other project too, for an admin.
    #[serde(default)]
    all_projects: bool,
    /// Unless it is false, volumes, floating addresses, ports and load balancers are read too.
    resources: Option<bool>,
}

#[async_trait]
impl Connector for OpenStackSettings {
    async fn survey(&self, _: &Path, timeout: Duration) -> Survey {
        let mut survey = Survey::of(Vec::new());
        if !self.all_regions {
            self.survey_region(self.region.clone(), "", &mut survey, timeout).await;
            return survey;
        }
        match OpenStackClient::new(self.cloud.clone(), None).regions(timeout).await {
            Ok(regions) => {
                for region in regions {
                    self.survey_region(Some(region.clone()), &format!("{region}/"), &mut survey, timeout).await;
                }
            }
            Err(failure) => survey.problem = Some(failure.of("the regions cannot be listed").to_string()),
        }
        survey
    }
}

impl OpenStackSettings {
    /// Its pollers' names begin with the prefix.
    async fn survey_region(&self, region: Option<String>, prefix: &str, survey: &mut Survey, timeout: Duration) {
        let (client, mut projects) =
            (Arc::new(OpenStackClient::new(self.cloud.clone(), region)), self.projects.clone());
        if self.all_projects {
            match all_projects(&client, timeout).await {
                Ok(all) => projects.extend(all),
                Err(failure) => survey.problem = Some(failure.of("the projects cannot be listed").to_string()),
            }
        } else if projects.is_empty() {
            survey.pollers.extend(self.project_pollers(&client, prefix, None));
        }
        for project in projects {
            survey.pollers.extend(self.project_pollers(&client, &format!("{prefix}{project}/"), Some(project)));
        }
        survey.pollers.push(PollerSpec::new(format!("{prefix}clusters"), Side::Claims, Clusters(client)));
    }

    fn project_pollers(&self, client: &Arc<OpenStackClient>, prefix: &str, project: Option<String>) -> Vec<PollerSpec> {
        let servers = Servers { client: client.clone(), project: project.clone() };
        let mut pollers = vec![PollerSpec::new(format!("{prefix}servers"), Side::Vms, servers)];
        if self.resources != Some(false) {
            let resources = ResourcePoller { client: client.clone(), project };
            pollers.push(PollerSpec::new(format!("{prefix}resources"), Side::Resources, resources));
        }
        pollers
    }
}

/// Keystone's, and those that it has forgotten: deleting a project leaves its servers running.
async fn all_projects(client: &OpenStackClient, timeout: Duration) -> Result<BTreeSet<String>, Failure> {
    let mut projects = servers::projects_with_servers(client, timeout).await?;
    let answer = client.require(KEYSTONE, "/projects", timeout).await?.json()?;
    projects.extend(answer.list("projects").iter().map(|project| project.scalar("id")));
    Ok(projects)
}
