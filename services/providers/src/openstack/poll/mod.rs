//! Nova's servers, their resources, Magnum's clusters with their stacks, and Nova's notifications.

mod cloud;
mod clusters;
mod keystone;
mod notifications;
mod resources;
mod servers;

use std::path::Path;
use std::sync::Arc;

use ingest::live::{Connector, PollerSpec, Side, SourceType};
use serde::Deserialize;

use crate::environment::variable;
use keystone::OpenStackClient;

pub const TYPES: &[SourceType] = &[
    SourceType::polled::<OpenStackSettings>("openstack"),
    SourceType::polled::<notifications::NotificationSettings>("nova-notifications"),
];

pub fn has_login() -> bool {
    variable("OS_CLOUD").or_else(|| variable("OS_AUTH_URL")).is_some()
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct OpenStackSettings {
    /// An entry of `clouds.yaml`.
    cloud: Option<String>,
    region: Option<String>,
    /// Their ids, for an admin. Without any, the login's own project is read.
    #[serde(default)]
    projects: Vec<String>,
    /// Unless it is false, volumes, floating addresses, ports and load balancers are read too.
    resources: Option<bool>,
}

impl Connector for OpenStackSettings {
    fn pollers(&self, _: &Path) -> Vec<PollerSpec> {
        let client = Arc::new(OpenStackClient::new(self.cloud.clone(), self.region.clone()));
        let servers =
            |name, project| PollerSpec::new(name, Side::Vms, servers::Servers { client: client.clone(), project });
        let mut specs: Vec<PollerSpec> =
            self.projects.iter().map(|id| servers(format!("{id}/servers"), Some(id.clone()))).collect();
        if self.projects.is_empty() {
            specs.push(servers("servers".into(), None));
        }
        let named = self.projects.iter().map(|id| (format!("{id}/resources"), Some(id.clone())));
        let own = self.projects.is_empty().then(|| ("resources".to_owned(), None));
        for (name, project) in named.chain(own).filter(|_| self.resources != Some(false)) {
            specs.push(PollerSpec::new(
                name,
                Side::Resources,
                resources::ResourcePoller { client: client.clone(), project },
            ));
        }
        specs.push(PollerSpec::new("clusters", Side::Claims, clusters::Clusters(client)));
        specs
    }
}
