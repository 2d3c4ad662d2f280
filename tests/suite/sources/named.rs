//! A VM on either of the clouds that know one by its name.

use model::Time;
use serde_json::Value;

use super::{azure, gcp};

pub const ACCOUNT: &str = "shop";
pub const CALLER: &str = "deployer@example.com";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cloud {
    Gcp,
    Azure,
}

impl Cloud {
    pub const BOTH: [Self; 2] = [Self::Gcp, Self::Azure];

    pub fn prefix(self) -> &'static str {
        match self {
            Self::Gcp => "gcp",
            Self::Azure => "azure",
        }
    }

    /// One page that holds them all, as the API gives it.
    pub fn listing(self, account: &str, vms: &[&Vm]) -> Value {
        match self {
            Self::Gcp => gcp::aggregated(account, vms),
            Self::Azure => azure::page(vms),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Vm {
    pub cloud: Cloud,
    pub account: &'static str,
    pub region: &'static str,
    pub zone: char,
    /// On Azure, its resource group.
    pub network: String,
    /// In a scale set, its number.
    pub name: String,
    /// Tells this one life from the others of its name.
    pub serial: u64,
    pub launched_at: Time,
    pub restarted_at: Option<Time>,
    pub is_stopped: bool,
    pub address: String,
    pub tags: Vec<(String, String)>,
    /// Its managed instance group, or its uniform scale set.
    pub group: Option<String>,
}

impl Vm {
    pub fn new(cloud: Cloud, name: &str, launched_at: Time) -> Self {
        Self {
            cloud,
            account: ACCOUNT,
            region: "west1",
            zone: 'a',
            network: "Main".into(),
            name: name.into(),
            serial: u64::MAX - launched_at.millis() as u64,
            launched_at,
            restarted_at: None,
            is_stopped: false,
            address: String::new(),
            tags: Vec::new(),
            group: None,
        }
    }

    pub fn tag(mut self, key: &str, value: &str) -> Self {
        self.tags.push((key.into(), value.into()));
        self
    }

    pub fn owned_by(self, cluster: &str) -> Self {
        let key = self.spelled("kubernetes-io-cluster-", "kubernetes.io_cluster.");
        self.tag(&format!("{key}{cluster}"), "owned")
    }

    pub fn of_cluster_api(self, cluster: &str) -> Self {
        let key = self.spelled("capg-cluster-", "sigs.k8s.io_cluster-api-provider-azure_cluster_");
        self.tag(&format!("{key}{cluster}"), "owned")
    }

    /// As GKE or AKS marks a node.
    pub fn of_managed(self, cluster: &str) -> Self {
        let key = self.spelled("goog-k8s-cluster-name", "aks-managed-cluster-name");
        self.tag(key, cluster)
    }

    pub fn tags(self, tags: &Value) -> Self {
        tags.as_object().unwrap().iter().fold(self, |vm, (key, value)| vm.tag(key, value.as_str().unwrap()))
    }

    /// As the ledger has it.
    pub fn id(&self) -> String {
        match self.cloud {
            Cloud::Gcp => format!("gcp:{}/{}/{}", self.account, gcp::zone(self), self.name),
            Cloud::Azure => format!("azure:{}", azure::id(self).to_lowercase()),
        }
    }

    /// Without its provider's prefix.
    pub fn local_id(&self) -> String {
        self.id().split_once(':').unwrap().1.into()
    }

    pub fn provider_id(&self) -> String {
        self.spelled(self.id().replace("gcp:", "gce://"), format!("azure://{}", azure::id(self)))
    }

    /// The two entries that its cloud logs.
    pub fn logged(&self, act: Act, at: Time) -> [Value; 2] {
        match self.cloud {
            Cloud::Gcp => gcp::operation(self, act, at),
            Cloud::Azure => azure::operation(self, act, at),
        }
    }

    pub fn launch(&self) -> [Value; 2] {
        self.logged(Act::Create, self.launched_at)
    }

    fn spelled<T>(&self, on_gcp: T, on_azure: T) -> T {
        if self.cloud == Cloud::Gcp { on_gcp } else { on_azure }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Act {
    Create,
    Stop,
    Start,
    Delete,
}

impl Act {
    /// When it was asked for and when it was done. It takes effect at the first if it makes a VM, else at the last.
    pub fn times(self, at: Time) -> [Time; 2] {
        let moved = |seconds: i64| Time::from_millis(at.millis() + 1000 * seconds);
        if self == Self::Create { [at, moved(10)] } else { [moved(-10), at] }
    }
}
