//! The objects that hold disks, addresses and load balancers.

use formats::Lenient;
use proto::{Resource, ResourceUse, resource};
use serde_json::Value;

use crate::resources::texts;

const VOLUME_HANDLES: [&str; 5] = [
    "spec.csi.volumeHandle",
    "spec.awsElasticBlockStore.volumeID",
    "spec.gcePersistentDisk.pdName",
    "spec.azureDisk.diskURI",
    "spec.cinder.volumeID",
];
/// Each has ids, with commas between them.
const HANDLE_ANNOTATIONS: [&str; 2] =
    ["loadbalancer.openstack.org/load-balancer-id", "service.beta.kubernetes.io/aws-load-balancer-eip-allocations"];
pub const KEEP_ADDRESS: &str = "loadbalancer.openstack.org/keep-floatingip";
pub const INGRESS_GROUP: &str = "alb.ingress.kubernetes.io/group.name";

pub fn volume(object: &Value, record: Resource) -> Resource {
    let claim = object.at("spec.claimRef");
    let name = format!("{}/{}", claim.text("namespace"), claim.text("name"));
    Resource {
        parent: claim.has("name").then(|| resource::Parent { kind: "PersistentVolumeClaim".into(), name }),
        phase: object.text("status.phase").into(),
        uses: Some(ResourceUse {
            handles: texts(VOLUME_HANDLES.map(|path| object.text(path))),
            reclaim_policy: object.text("spec.persistentVolumeReclaimPolicy").into(),
        }),
        ..record
    }
}

/// Of a Service or an Ingress.
pub fn balanced(object: &Value, record: Resource) -> Resource {
    let mut annotations = object.map("metadata.annotations");
    let annotated =
        HANDLE_ANNOTATIONS.iter().filter_map(|&key| annotations.get(key)).flat_map(|ids| ids.split(',')).map(str::trim);
    let default_name = default_balancer_name(object.text("metadata.uid"));
    let handles = texts(annotated.chain([object.text("spec.loadBalancerIP"), &default_name]));
    annotations.retain(|key, _| [KEEP_ADDRESS, INGRESS_GROUP].contains(&key.as_str()));

    let points = object.list("status.loadBalancer.ingress").iter();
    let addresses = texts(points.flat_map(|point| [point.text("hostname"), point.text("ip")]));
    Resource {
        annotations,
        uses: Some(ResourceUse { handles: [handles, addresses.clone()].concat(), ..ResourceUse::default() }),
        addresses,
        ..record
    }
}

/// What a cloud controller calls the load balancer of the Service with this uid.
fn default_balancer_name(uid: &str) -> String {
    let digits: String = uid.chars().filter(|&c| c != '-').take(31).collect();
    if digits.is_empty() { digits } else { format!("a{digits}") }
}
