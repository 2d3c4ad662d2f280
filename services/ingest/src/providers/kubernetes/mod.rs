//! Kubernetes: a watch on each kind that the ledger reads, and the API server's audit webhook.

mod checkpoint;
mod client;
mod identity;
mod label;
mod watch;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use formats::Options;
use serde::Deserialize;

use super::{in_home, variable};
use crate::live::{Connector, Part, Provider, Sender, Side, SourceType, Webhook};
use client::Cluster;
use watch::Watcher;

pub(super) const PROVIDER: Provider = Provider {
    types: &[SourceType::polled::<Settings>("kubernetes"), SourceType::webhook::<Audit>("kubernetes-audit", AUDIT)],
    has_login: || variable("KUBECONFIG").is_some() || in_home(".kube/config").exists(),
    policy: Some(|_| include_str!("../../../../../deploy/kubernetes/role.yaml").into()),
};

const AUDIT: Sender = Sender {
    proves_itself: false,
    insists: false,
    patience: Duration::from_secs(25),
    largest_body: 32 << 20,
    speaks_for: &["kubernetes-audit"],
};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    kubeconfig: Option<PathBuf>,
    context: Option<String>,
    /// The user's label for it.
    cluster: Option<String>,
    /// The UID of its `kube-system`, or the hash of its CA. Without it, that is whatever the label last meant.
    identity: Option<String>,
    site: Option<String>,
    /// How often a watch lists afresh, since API servers have lost the events of a watch.
    #[serde(default = "usual_relist", with = "humantime_serde")]
    relist: Duration,
    /// Resources that are left alone, such as `pods`.
    #[serde(default)]
    without: Vec<String>,
}

fn usual_relist() -> Duration {
    Duration::from_mins(10)
}

impl Connector for Settings {
    fn pollers(&self, folder: &Path) -> Vec<Part> {
        let kubeconfig = self.kubeconfig.as_ref().map(|path| folder.join(path));
        let cluster = Arc::new(Cluster::new(Self { kubeconfig, ..self.clone() }));
        let watchers = formats::kinds_read().map(|kind| Watcher::new(cluster.clone(), kind));
        let wanted = watchers.filter(|watcher| !self.without.contains(&watcher.name()));
        wanted.map(|watcher| Part::new(watcher.name(), Side::Claims, watcher)).collect()
    }

    fn territory(&self) -> Option<(String, &'static str)> {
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

    fn territory(&self) -> Option<(String, &'static str)> {
        self.cluster.is_none().then(|| (String::new(), "cluster"))
    }
}

impl Webhook for Audit {
    fn scope(&self) -> Option<String> {
        self.cluster.as_deref().map(formats::kubernetes_scope)
    }

    fn options(&self, usual: Options) -> Options {
        Options { cluster: self.cluster.clone(), site: self.site.clone(), ..usual }
    }
}
