//! OpenStack: Nova's servers, Magnum's clusters with their stacks, and Nova's notifications.

mod cloud;
mod clusters;
mod keystone;
mod notifications;
mod servers;

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::variable;
use crate::live::{Connector, Part, Provider, Side, SourceType};
use keystone::Client;

pub const PROVIDER: Provider = Provider {
    types: &[
        SourceType::polled::<Settings>("openstack"),
        SourceType::polled::<notifications::Settings>("nova-notifications"),
    ],
    has_login: || variable("OS_CLOUD").or_else(|| variable("OS_AUTH_URL")).is_some(),
    policy: None,
};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    /// An entry of `clouds.yaml`.
    cloud: Option<String>,
    region: Option<String>,
    /// Their ids, for an admin. Without any, the login's own project is read.
    #[serde(default)]
    projects: Vec<String>,
}

impl Connector for Settings {
    fn pollers(&self, _: &Path) -> Vec<Part> {
        let client = Arc::new(Client::new(self.clone()));
        let servers = |name, project| Part::new(name, Side::Vms, servers::Servers { client: client.clone(), project });
        let mut parts: Vec<Part> =
            self.projects.iter().map(|id| servers(format!("{id}/servers"), Some(id.clone()))).collect();
        parts.extend(self.projects.is_empty().then(|| servers("servers".into(), None)));
        parts.push(Part::new("clusters", Side::Claims, clusters::Clusters(client)));
        parts
    }
}
