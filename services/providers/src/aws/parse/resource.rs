//! A volume, an address, an interface or a load balancer, as CloudTrail, the command line and the XML API each spell it.

use formats::Lenient;
use model::{Time, known};
use proto::CloudResource;

use super::instance;
use crate::aws::ids::vm;
use crate::resources::{attached_vms, named_vms, size_gib, texts, usage};

/// The fields that are kept as evidence.
pub const EVIDENCE: &[&str] = &[
    "volumeId",
    "allocationId",
    "networkInterfaceId",
    "loadBalancerArn",
    "loadBalancerName",
    "state",
    "status",
    "size",
    "volumeType",
    "type",
    "interfaceType",
    "createTime",
    "createdTime",
    "availabilityZone",
    "vpcId",
    "attachments",
    "attachmentSet",
    "attachment",
    "associationId",
    "instanceId",
    "instances",
    "publicIp",
    "dnsName",
    "description",
    "requesterManaged",
    "serviceManaged",
    "operator",
    "tags",
    "tagSet",
    "targetHealthDescriptions",
];

/// The VPC CNI's tag. No field says when an interface was made.
const CNI_CREATED_AT: &str = "node.k8s.amazonaws.com/createdAt";
/// A target in any other state gets no traffic, or is known to answer none.
const LIVE_TARGETS: [&str; 3] = ["healthy", "initial", "unavailable"];

pub fn volume<N: Lenient>(volume: &N) -> CloudResource {
    let attachments = volume.list("attachments").iter().chain(volume.list("attachmentSet"));
    let attached = attachments.filter(|attachment| attachment.first_text(&["state", "status"]) != "detached");
    let vms = attached_vms(
        attached.map(|attachment| (vm(attachment.text("instanceId")), attachment.at("deleteOnTermination"))),
    );
    let state = volume.first_text(&["state", "status"]);
    CloudResource {
        state: state.into(),
        usage: usage(state == "in-use" || !vms.is_empty(), state == "available"),
        vms,
        resource_type: volume.text("volumeType").into(),
        size_gib: size_gib(volume, "size"),
        created_at: volume.time("createTime").map(Into::into),
        ..common(volume)
    }
}

/// A NAT gateway's has an association, and no instance.
pub fn address(address: &impl Lenient) -> CloudResource {
    let is_associated = !address.first_text(&["associationId", "instanceId", "networkInterfaceId"]).is_empty();
    CloudResource {
        usage: usage(is_associated, true),
        vms: named_vms([vm(address.text("instanceId"))]),
        addresses: texts([address.first_text(&["publicIp", "carrierIp"])]),
        managed_by: address.text("serviceManaged").into(),
        ..common(address)
    }
}

pub fn interface(interface: &impl Lenient) -> CloudResource {
    let (state, attachment, common) = (interface.text("status"), interface.at("attachment"), common(interface));
    let vms = attached_vms([(vm(attachment.text("instanceId")), attachment.at("deleteOnTermination"))]);
    let requester = known(interface.text("requesterId")).unwrap_or("AWS");
    CloudResource {
        state: state.into(),
        description: interface.text("description").into(),
        usage: usage(matches!(state, "in-use" | "associated") || !vms.is_empty(), state == "available"),
        vms,
        resource_type: interface.text("interfaceType").into(),
        managed_by: if interface.scalar("requesterManaged") == "true" {
            requester.into()
        } else {
            common.managed_by.clone()
        },
        created_at: common.tags.get(CNI_CREATED_AT).and_then(|text| Time::parse(text)).map(Into::into),
        ..common
    }
}

/// No list has its tags or its targets' health, but a poller or a user may have put those beside its own fields.
pub fn balancer<N: Lenient>(balancer: &N, is_classic: bool) -> CloudResource {
    let vms = named_vms(members(balancer, "instances").iter().map(|instance| vm(instance.text("instanceId"))));
    let is_live = |target: &N| LIVE_TARGETS.contains(&target.text("targetHealth.state"));
    let has_targets = !vms.is_empty() || members(balancer, "targetHealthDescriptions").iter().any(is_live);
    let created_at = balancer.time("createdTime");
    CloudResource {
        name: balancer.text("loadBalancerName").into(),
        without_tags: !balancer.has("tags"),
        state: balancer.text("state.code").into(),
        usage: usage(has_targets, balancer.has("instances") || balancer.has("targetHealthDescriptions")),
        vms,
        resource_type: if is_classic { "classic".into() } else { balancer.text("type").into() },
        addresses: texts([balancer.text("dnsName")]),
        // A classic one's DNS name has a number in it that the next of its name will not have.
        incarnation: balancer.text("dnsName").to_lowercase(),
        created_at: created_at.map(Into::into),
        ..common(balancer)
    }
}

fn common(resource: &impl Lenient) -> CloudResource {
    let is_managed = resource.scalar("operator.managed") == "true";
    CloudResource {
        tags: instance::tags(resource.list("tagSet").iter().chain(members(resource, "tags"))),
        managed_by: if is_managed {
            known(resource.text("operator.principal")).unwrap_or("AWS").into()
        } else {
            String::new()
        },
        ..CloudResource::default()
    }
}

/// The load balancers' XML wraps each item of a list in `member`.
pub fn members<'a, N: Lenient>(record: &'a N, path: &str) -> &'a [N] {
    let list = record.at(path);
    if list.has("member") { list.list("member") } else { list.list("") }
}
