use std::path::{Path, PathBuf};
use std::time::Duration;

use kube::config::Kubeconfig;
use serde::Deserialize;

use crate::environment::{in_home, variable};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KubernetesSettings {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    /// The user's label for it.
    pub cluster: Option<String>,
    /// The UID of its `kube-system`, or the hash of its CA. Without it, that is whatever the label last meant.
    pub identity: Option<String>,
    pub site: Option<String>,
    /// How often a watch lists afresh, since API servers have lost the events of a watch.
    #[serde(default = "usual_relist", with = "humantime_serde")]
    pub relist: Duration,
    /// Resources that are left alone, such as `pods`.
    #[serde(default)]
    pub without: Vec<String>,
}

impl KubernetesSettings {
    /// Whom its kubeconfig logs in, and where. `None` in a Pod.
    pub fn summary(&self, folder: &Path) -> Option<String> {
        let file = self
            .kubeconfig
            .as_ref()
            .map_or_else(Kubeconfig::read, |path| Kubeconfig::read_from(folder.join(path)))
            .ok()?;
        let name = self.context.as_ref().or(file.current_context.as_ref())?;
        let context = file.contexts.iter().find(|context| context.name == *name)?.context.as_ref()?;
        Some(format!("logged in as {}; reading the cluster of the context {name}", context.user.as_ref()?))
    }
}

fn usual_relist() -> Duration {
    Duration::from_mins(10)
}

pub fn has_login() -> bool {
    variable("KUBECONFIG").is_some() || in_home(".kube/config").exists()
}
