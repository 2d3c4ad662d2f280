//! What each accepted call did to a volume, an address, an interface or a load balancer.
//!
//! DetachNetworkInterface and DisassociateAddress name only the attachment, so it takes a listing to show those.

use formats::{Excerpt, Lenient};
use model::{ResourceId, ResourceKind, known};
use proto::cloud_resource::Usage;
use proto::cloud_resource_changed::Action;
use proto::{Change, CloudResource, CloudResourceChanged, Place};

use super::calls::{Detail, Effect};
use super::{instance, resource};
use crate::aws::ids::{self, vm};
use crate::resources::attached_vms;

/// The paths at which a record may name the resource.
const IDS: [&str; 7] = [
    "responseElements.volumeId",
    "responseElements.networkInterface.networkInterfaceId",
    "responseElements.allocationId",
    "requestParameters.volumeId",
    "requestParameters.allocationId",
    "requestParameters.networkInterfaceId",
    "requestParameters.loadBalancerArn",
];

/// `None` if the record names no resource, as when CloudTrail has left out its response.
pub fn read<'a, N: Lenient>(record: &'a N, action: Action, place: &Place) -> Option<Effect<'a, N>> {
    let (request, response) = (record.at("requestParameters"), record.at("responseElements"));
    let made = response.list("loadBalancers").first().unwrap_or(response);
    let made = if made.has("networkInterface") { made.at("networkInterface") } else { made };
    let id = match known(record.first_text(&IDS)).or(known(made.text("loadBalancerArn"))) {
        Some(id) => ids::resource(id),
        None if record.text("apiVersion") == "2015-12-01" => None,
        None => ids::classic_balancer(request.first_text(&["loadBalancerName", "name"]), place),
    }?;
    let resource = match action {
        Action::Created => created(&id, request, made),
        _ => {
            let vm = vm(record.first_text(&["requestParameters.instanceId", "responseElements.instanceId"]));
            CloudResource { vms: attached_vms([(vm, response.at("deleteOnTermination"))]), ..CloudResource::default() }
        }
    };
    Some(Effect {
        subject: id.into(),
        change: Change::ResourceChanged(CloudResourceChanged {
            action: action.into(),
            resource: Some(resource.into()),
        }),
        network: made.text("vpcId").into(),
        detail: Detail::Excerpt(Excerpt::of(made, resource::EVIDENCE)),
    })
}

/// What is about to use it is not on record, so its use is left unspecified.
fn created<N: Lenient>(id: &ResourceId, request: &N, made: &N) -> CloudResource {
    let mut record = match id.kind() {
        ResourceKind::Disk => resource::volume(made),
        ResourceKind::Address => resource::address(made),
        ResourceKind::Interface => resource::interface(made),
        ResourceKind::LoadBalancer => resource::balancer(made, ids::is_classic_balancer(id)),
    };
    let specified = request.list("tagSpecificationSet").iter().flat_map(|specification| specification.list("tags"));
    record.tags.extend(instance::tags(specified.chain(request.list("tags"))));
    if ids::is_classic_balancer(id) {
        record.name = id.last_part().into();
    }
    CloudResource { usage: Usage::Unspecified.into(), without_tags: false, ..record }
}
