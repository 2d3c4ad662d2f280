//! A watch on each kind that the ledger reads, and the API server's audit webhook.

mod client;
mod identity;
mod label;
mod settings;
mod state;
mod watch;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use formats::Options;
use ingest::live::{Connector, Optional, PollerSpec, Sender, Side, SourceType, Survey, Webhook};
use serde::Deserialize;

use super::ids;
use super::kinds::{self, kinds_read};
use crate::owners::GARDENER;
use client::ApiServer;
use settings::KubernetesSettings;
pub use settings::has_login;
use watch::Watcher;

pub const TYPES: &[SourceType] =
    &[SourceType::polled::<KubernetesSettings>("kubernetes"), SourceType::webhook::<Audit>("kubernetes-audit", AUDIT)];

const AUDIT: Sender = Sender {
    proves_itself: false,
    insists: false,
    patience: Duration::from_secs(25),
    largest_body: 32 << 20,
    speaks_for: &["kubernetes-audit"],
};

#[async_trait]
impl Connector for KubernetesSettings {
    async fn survey(&self, folder: &Path, _: Duration) -> Survey {
        Survey { summary: self.summary(folder), ..Survey::of(self.pollers(folder)) }
    }

    fn pollers(&self, folder: &Path) -> Vec<PollerSpec> {
        let kubeconfig = self.kubeconfig.as_ref().map(|path| folder.join(path));
        let cluster = Arc::new(ApiServer::new(Self { kubeconfig, ..self.clone() }));
        let mut specs = Vec::new();
        for (group, name) in kinds_read() {
            let watcher = Watcher::new(cluster.clone(), (group, name));
            match kinds::kind(group, name) {
                _ if self.without.contains(&watcher.name()) => {}
                // A role from before these were read must go on working.
                Some(kind) if kind.holds_resources() || group == GARDENER.api_group => {
                    specs.push(PollerSpec::new(watcher.name(), Side::Claims, Optional(watcher)))
                }
                _ => specs.push(PollerSpec::new(watcher.name(), Side::Claims, watcher)),
            }
        }
        specs
    }

    fn exclusive_scope(&self) -> Option<(String, &'static str)> {
        Some((self.cluster.clone().or(self.context.clone())?, "cluster"))
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Audit {
    cluster: Option<String>,
    site: Option<String>,
}

impl Connector for Audit {
    fn webhook(&self, _: &Path) -> Option<Box<dyn Webhook>> {
        Some(Box::new(self.clone()))
    }

    fn exclusive_scope(&self) -> Option<(String, &'static str)> {
        self.cluster.is_none().then(|| (String::new(), "cluster"))
    }
}

impl Webhook for Audit {
    fn scope(&self) -> Option<String> {
        self.cluster.as_deref().map(ids::scope)
    }

    fn options(&self, usual: Options) -> Options {
        Options { cluster: self.cluster.clone(), site: self.site.clone(), ..usual }
    }
}
