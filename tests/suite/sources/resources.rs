//! A disk, an address, an interface or a load balancer, as each cloud lists it.

use model::ResourceKind::{self, Address, Disk, Interface, LoadBalancer};
use model::Time;
use serde_json::{Value, json};

use super::{aws, named, openstack};
use crate::harness::Json;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Provider {
    Aws,
    Gcp,
    Azure,
    OpenStack,
}

/// Where resources are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub provider: Provider,
    pub account: &'static str,
    pub region: &'static str,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Maker {
    Person,
    /// For the PersistentVolume of this name.
    StorageDriver(String),
    /// For the Service of this name.
    CloudController(String),
    /// For the instance of this id.
    VpcCni(String),
    /// Lambda, for an interface; Site Recovery, for a disk.
    Service,
    /// It holds etcd's data, and passes from VM to VM.
    Kops,
}

#[derive(Clone)]
pub struct Resource {
    pub site: Site,
    pub kind: ResourceKind,
    /// Its VPC; on Azure, its resource group.
    pub network: String,
    pub number: usize,
    pub created_at: Time,
    pub maker: Maker,
    /// The one that its tags name.
    pub cluster: Option<String>,
    /// The VM's id in the ledger, less its provider; and whether this is deleted with it.
    pub attachment: Option<(String, bool)>,
    /// Something besides a VM uses it, or it has healthy targets.
    pub is_busy: bool,
}

impl Site {
    pub const GCP: Self = Self { provider: Provider::Gcp, account: named::ACCOUNT, region: "west1" };
    pub const AZURE: Self = Self { provider: Provider::Azure, ..Self::GCP };
    pub const OPENSTACK: Self = Self { provider: Provider::OpenStack, account: openstack::PROJECT, region: "one" };
    pub const AWS: Self = Self { provider: Provider::Aws, account: aws::ACCOUNT, region: "us-west-2" };

    pub fn prefix(self) -> &'static str {
        ["aws", "gcp", "azure", "openstack"][self.provider as usize]
    }

    pub fn scope(self) -> String {
        match self.provider {
            Provider::Aws | Provider::OpenStack => format!("{}:{}/{}", self.prefix(), self.account, self.region),
            Provider::Gcp | Provider::Azure => format!("{}:{}", self.prefix(), self.account),
        }
    }

    /// One page that holds them all, as the API gives it.
    pub fn listing(self, kind: ResourceKind, resources: &[&Resource]) -> Value {
        let records = Value::from_iter(resources.iter().map(|resource| resource.record()));
        let of_kind = |names: [&'static str; 4]| names[kind as usize];
        match self.provider {
            Provider::Aws => json!({of_kind(["Volumes", "Addresses", "NetworkInterfaces", "LoadBalancers"]): records}),
            Provider::Gcp => {
                let (one, several) = gcp_names(kind);
                json!({
                    "kind": format!("compute#{one}AggregatedList"),
                    "id": format!("projects/{}/aggregated/{several}", self.account),
                    "items": {"regions/west1": {several: records}},
                })
            }
            Provider::Azure => json!({"value": records}),
            Provider::OpenStack => json!({of_kind(["volumes", "floatingips", "ports", "loadbalancers"]): records}),
        }
    }
}

impl Resource {
    /// A person has made it, and nothing uses it.
    pub fn new(site: Site, kind: ResourceKind, number: usize, created_at: Time) -> Self {
        Self {
            site,
            kind,
            network: if site.provider == Provider::Azure { "Main" } else { "vpc-1" }.into(),
            number,
            created_at,
            maker: Maker::Person,
            cluster: None,
            attachment: None,
            is_busy: false,
        }
    }

    pub fn name(&self) -> String {
        let ending = if (&self.maker, self.kind) == (&Maker::Service, Disk) { "-ASRReplica" } else { "" };
        format!("{}-{}{ending}", self.kind, self.number)
    }

    /// As the provider spells it.
    pub fn provider_id(&self) -> String {
        let (Site { provider, account, region }, number, name) = (self.site, self.number, self.name());
        match (provider, self.kind) {
            (Provider::Aws, Disk) => format!("vol-{number:08x}"),
            (Provider::Aws, Address) => format!("eipalloc-{number:08x}"),
            (Provider::Aws, Interface) => format!("eni-{number:08x}"),
            (Provider::Aws, LoadBalancer) => {
                format!("arn:aws:elasticloadbalancing:{region}:{account}:loadbalancer/net/{name}/{number:016x}")
            }
            (Provider::Gcp, Disk) => format!("projects/{account}/zones/{region}-a/disks/{name}"),
            (Provider::Gcp, kind) => format!("projects/{account}/regions/{region}/{}/{name}", gcp_names(kind).1),
            (Provider::Azure, kind) => {
                let types = [
                    "Compute/disks",
                    "Network/publicIPAddresses",
                    "Network/networkInterfaces",
                    "Network/loadBalancers",
                ];
                format!(
                    "/subscriptions/{account}/resourceGroups/{}/providers/Microsoft.{}/{name}",
                    self.network, types[kind as usize]
                )
            }
            (Provider::OpenStack, _) => format!("eeeeeeee-0000-4000-8000-{number:012}"),
        }
    }

    /// As the ledger has it.
    pub fn id(&self) -> String {
        let own =
            if self.site.provider == Provider::Azure { self.provider_id().to_lowercase() } else { self.provider_id() };
        format!("{}:{}/{own}", self.site.prefix(), self.kind)
    }

    /// What a Service's status has of it.
    pub fn address(&self) -> String {
        match (self.site.provider, self.kind) {
            (Provider::Aws, LoadBalancer) => format!("{}.elb.example.com", self.name()),
            _ => format!("100.64.{}.{}", self.number / 250, self.number % 250),
        }
    }

    pub fn record(&self) -> Value {
        match self.site.provider {
            Provider::Aws => self.on_aws(),
            Provider::Gcp => self.on_gcp(),
            Provider::Azure => self.on_azure(),
            Provider::OpenStack => self.on_openstack(),
        }
    }

    fn vm(&self) -> Option<&str> {
        self.attachment.as_ref().map(|(vm, _)| vm.as_str())
    }

    fn is_used(&self) -> bool {
        self.is_busy || self.attachment.is_some()
    }

    fn tags(&self, cluster_prefix: &str, of_maker: Option<(&str, String)>) -> Value {
        let of_cluster = self.cluster.as_ref().map(|cluster| (format!("{cluster_prefix}{cluster}"), "owned".into()));
        Value::from_iter(of_cluster.into_iter().chain(of_maker.map(|(key, value)| (key.into(), value))))
    }

    fn on_aws(&self) -> Value {
        let of_maker = match &self.maker {
            Maker::StorageDriver(name) => Some(("CSIVolumeName", name.clone())),
            Maker::CloudController(name) => Some(("kubernetes.io/service-name", format!("shop/{name}"))),
            Maker::VpcCni(vm) => Some(("node.k8s.amazonaws.com/instance_id", vm.clone())),
            Maker::Kops => Some(("k8s.io/etcd/main", "a/a".into())),
            Maker::Person | Maker::Service => None,
        };
        let tags = self.tags("kubernetes.io/cluster/", of_maker);
        let tags =
            Value::from_iter(tags.as_object().unwrap().iter().map(|(key, value)| json!({"Key": key, "Value": value})));
        let attachment = self
            .attachment
            .as_ref()
            .map(|(vm, goes)| json!({"InstanceId": vm, "DeleteOnTermination": goes, "State": "attached"}));
        let (id, zone, state) =
            (self.provider_id(), format!("{}a", self.site.region), if self.is_used() { "in-use" } else { "available" });
        match self.kind {
            Disk => json!({
                "VolumeId": id, "AvailabilityZone": zone, "State": state, "Size": 100, "VolumeType": "gp3", "CreateTime": self.created_at,
                "Attachments": Vec::from_iter(attachment), "Tags": tags,
            }),
            Address => json!({
                "AllocationId": id, "PublicIp": self.address(), "AssociationId": self.is_used().then_some("eipassoc-1"), "InstanceId": self.vm(), "Tags": tags,
            }),
            Interface => json!({
                "NetworkInterfaceId": id, "AvailabilityZone": zone, "Status": state, "Attachment": attachment, "OwnerId": self.site.account, "VpcId": self.network,
                "Description": if self.maker == Maker::Service { "AWS Lambda VPC ENI-resize" } else { "" }, "RequesterManaged": false, "TagSet": tags,
            }),
            LoadBalancer => json!({
                "LoadBalancerArn": id, "LoadBalancerName": self.name(), "DNSName": self.address(), "Type": "network", "VpcId": self.network, "CreatedTime": self.created_at,
                "Tags": tags, "TargetHealthDescriptions": Vec::from_iter(self.is_busy.then(|| json!({"TargetHealth": {"State": "healthy"}}))),
            }),
        }
    }

    fn on_gcp(&self) -> Value {
        let description = match &self.maker {
            Maker::StorageDriver(name) => json!({"kubernetes.io/created-for/pv/name": name}).to_string(),
            Maker::CloudController(name) => json!({"kubernetes.io/service-name": format!("shop/{name}")}).to_string(),
            _ => String::new(),
        };
        let user = |vm: &str| match vm.split('/').collect::<Vec<_>>()[..] {
            [project, zone, name] => {
                format!("https://www.googleapis.com/compute/v1/projects/{project}/zones/{zone}/instances/{name}")
            }
            _ => panic!("{vm} is not GCP's"),
        };
        let common = json!({
            "kind": format!("compute#{}", gcp_names(self.kind).0), "id": self.number.to_string(), "name": self.name(),
            "selfLink": format!("https://www.googleapis.com/compute/v1/{}", self.provider_id()), "creationTimestamp": self.created_at,
            "description": description, "users": Vec::from_iter(self.vm().map(user)),
            "labels": self.tags("kubernetes-io-cluster-", (self.maker == Maker::Kops).then(|| ("k8s-io-etcd-main", "a".into()))),
        });
        common.with(match self.kind {
            Disk => json!({"status": "READY", "sizeGb": "100", "type": "zones/west1-a/diskTypes/pd-balanced"}),
            Address => json!({"status": if self.is_used() { "IN_USE" } else { "RESERVED" }, "address": self.address(), "addressType": "EXTERNAL"}),
            _ => json!({"IPAddress": self.address(), "target": "targetPools/a", "loadBalancingScheme": "EXTERNAL"}),
        })
    }

    fn on_azure(&self) -> Value {
        let of_maker = match &self.maker {
            Maker::StorageDriver(name) => Some(("kubernetes.io-created-for-pv-name", name.clone())),
            Maker::CloudController(name) => Some(("k8s-azure-service", format!("shop/{name}"))),
            _ => None,
        };
        let properties = match self.kind {
            Disk => {
                json!({"diskState": if self.is_used() { "Attached" } else { "Unattached" }, "diskSizeGB": 128, "timeCreated": self.created_at})
            }
            Address => {
                json!({"ipAddress": self.address(), "publicIPAllocationMethod": "Static", "ipConfiguration": self.is_used().then(|| json!({"id": "a"}))})
            }
            Interface => {
                json!({"ipConfigurations": [{"name": "a"}], "virtualMachine": self.vm().map(|vm| json!({"id": vm}))})
            }
            LoadBalancer => {
                json!({"backendAddressPools": [{"properties": {"backendIPConfigurations": Vec::from_iter(self.is_busy.then(|| json!({"id": "a"})))}}]})
            }
        };
        json!({
            "id": self.provider_id(), "name": self.name(), "location": self.site.region, "tags": self.tags("kubernetes.io_cluster.", of_maker),
            "managedBy": self.vm().filter(|_| self.kind == Disk), "sku": {"name": if self.kind == Disk { "Premium_LRS" } else { "Standard" }},
            "properties": properties,
        })
    }

    fn on_openstack(&self) -> Value {
        let is_kubernetes = self.maker != Maker::Person;
        let common = json!({"id": self.provider_id(), "name": self.name(), "project_id": self.site.account, "created_at": self.created_at});
        common.with(match self.kind {
            Disk => json!({
                "status": if self.is_used() { "in-use" } else { "available" }, "size": 100,
                "attachments": Vec::from_iter(self.vm().map(|vm| json!({"server_id": vm}))),
                "metadata": Value::from_iter(is_kubernetes.then_some(("cinder.csi.openstack.org/cluster", "kubernetes"))),
            }),
            Address => json!({
                "floating_ip_address": self.address(), "port_id": self.is_used().then_some("a"), "status": "ACTIVE", "tags": [],
                "description": if is_kubernetes { "Floating IP for Kubernetes external service" } else { "" },
            }),
            Interface => json!({"mac_address": "fa:16:3e:00:00:01", "fixed_ips": [], "device_id": self.vm(), "device_owner": self.vm().map_or("", |_| "compute:nova")}),
            LoadBalancer => json!({
                "name": format!("kube_service_kubernetes_shop_{}", self.number), "vip_address": self.address(), "tags": [],
                "pools": Vec::from_iter(self.is_busy.then(|| json!({"id": "a"}))),
            }),
        })
    }
}

fn gcp_names(kind: ResourceKind) -> (&'static str, &'static str) {
    match kind {
        Disk => ("disk", "disks"),
        Address => ("address", "addresses"),
        Interface | LoadBalancer => ("forwardingRule", "forwardingRules"),
    }
}
