//! Cinder's volumes, Neutron's floating addresses and ports, and Octavia's load balancers, as the APIs and the `openstack`
//! command list them.

use std::collections::BTreeMap;

use formats::{Cause, Context, Excerpt, Lenient, Node, Verdict};
use model::{ResourceId, ResourceKind};
use proto::{CloudResource, Place};
use serde_json::Value;

use super::nova;
use super::server::{declared_place, scope};
use crate::openstack::ids::{NAME, vm};
use crate::resources::{ListedResource, named_vms, size_gib, texts, usage};

const EVIDENCE: &[&str] = &[
    "id",
    "name",
    "description",
    "status",
    "provisioning_status",
    "project_id",
    "tenant_id",
    "created_at",
    "size",
    "volume_type",
    "attachments",
    "floating_ip_address",
    "port_id",
    "device_id",
    "device_owner",
    "vip_address",
    "tags",
];
/// The key of each list.
pub const LISTS: [(&str, ResourceKind); 4] = [
    ("volumes", ResourceKind::Disk),
    ("floatingips", ResourceKind::Address),
    ("ports", ResourceKind::Interface),
    ("loadbalancers", ResourceKind::LoadBalancer),
];
const PROJECT: [&str; 5] = ["project_id", "tenant_id", "os-vol-tenant-attr:tenant_id", "Project", "Project ID"];

pub fn read(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    // Other things have lists called `ports` and `volumes`, among fields of their own.
    let is_envelope = |key: &str| record.members().all(|(own, _)| own.starts_with(key) || own == "count");
    let Some(&(key, kind)) =
        LISTS.iter().find(|(key, _)| record.get(key).is_some_and(Value::is_array) && is_envelope(key))
    else {
        return kind_of(record).map(|kind| read_sighting(record, kind, context));
    };
    for item in record.list(key) {
        let verdict = read_sighting(item, kind, context);
        context.count(verdict);
    }
    context.draft.end_page(key, nova::has_next(record.list(&format!("{key}_links"))));
    context.draft.needs = Some("--scope openstack:PROJECT-ID/REGION");
    if let Some(scope) = scope(&declared_place(context)) {
        context.draft.members(&scope, kind.listed_as());
    }
    Some(Ok(Verdict::Envelope))
}

fn kind_of(record: &Value) -> Option<ResourceKind> {
    let has_any = |keys: &[&str]| record.has("id") && keys.iter().any(|key| record.has(key));
    [
        (ResourceKind::Disk, has_any(&["attachments", "Attached to"]) && record.has("size")),
        (ResourceKind::Address, has_any(&["floating_ip_address", "Floating IP Address"])),
        (
            ResourceKind::Interface,
            has_any(&["mac_address", "MAC Address"]) && has_any(&["fixed_ips", "Fixed IP Addresses"]),
        ),
        (ResourceKind::LoadBalancer, has_any(&["vip_address"])),
    ]
    .into_iter()
    .find_map(|(kind, fits)| fits.then_some(kind))
}

fn read_sighting(item: &Value, kind: ResourceKind, context: &mut Context) -> Result<Verdict, Cause> {
    let id =
        ResourceId::new(NAME, kind, &item.text("id").to_lowercase()).ok_or_else(|| item.unexpected("id", "a UUID"))?;
    let (declared, project) = (declared_place(context), item.first_text(&PROJECT));
    // Neutron shows an admin every project's, and the owner of a network the others' ports on it.
    if !project.is_empty() && !declared.account.is_empty() && project != declared.account {
        return Ok(Verdict::Unrelated);
    }
    let place = if project.is_empty() { declared } else { Place { account: project.into(), ..declared } };

    let record = CloudResource {
        name: item.scalar("name"),
        tags: tags(item),
        without_tags: !["tags", "metadata", "properties"].iter().any(|key| item.has(key)),
        description: item.text("description").into(),
        state: item.first_text(&["status", "provisioning_status"]).into(),
        created_at: item.time("created_at").map(Into::into),
        ..match kind {
            ResourceKind::Disk => volume(item),
            ResourceKind::Address => floating_address(item),
            ResourceKind::Interface => port(item),
            ResourceKind::LoadBalancer => balancer(item),
        }
    };
    let listing = (scope(&place).unwrap_or_else(|| format!("{NAME}:")), kind.listed_as());
    Ok(ListedResource { id, record, place }.add("openstack-resources", listing, &Excerpt::of(item, EVIDENCE), context))
}

/// A volume has metadata. The others have a list of words, some of which are `key=value`.
fn tags(item: &Value) -> BTreeMap<String, String> {
    let words = item.list("tags").iter().map(|tag| tag.text("").split_once('=').unwrap_or((tag.text(""), "")));
    words
        .map(|(key, value)| (key.into(), value.into()))
        .chain(item.map("metadata"))
        .chain(item.map("properties"))
        .collect()
}

/// A shelved server's is `reserved`.
fn volume(volume: &Value) -> CloudResource {
    let attachments = volume.list("attachments").iter().chain(volume.list("Attached to"));
    let (vms, state) =
        (named_vms(attachments.map(|attachment| vm(attachment.text("server_id")))), volume.text("status"));
    CloudResource {
        usage: usage(matches!(state, "in-use" | "reserved") || !vms.is_empty(), state == "available"),
        vms,
        resource_type: volume.first_text(&["volume_type", "type"]).into(),
        size_gib: size_gib(volume, "size"),
        ..CloudResource::default()
    }
}

/// Its status can be `ACTIVE` with no port, and one with a port forwarding has none of its own.
fn floating_address(address: &Value) -> CloudResource {
    let is_used = !address.first_text(&["port_id", "Port"]).is_empty() || !address.list("port_forwardings").is_empty();
    CloudResource {
        usage: usage(is_used, true),
        addresses: texts([address.first_text(&["floating_ip_address", "Floating IP Address"])]),
        ..CloudResource::default()
    }
}

/// Routers and load balancers own ports too.
fn port(port: &Value) -> CloudResource {
    let (owner, device) = (port.first_text(&["device_owner", "Device Owner"]), port.text("device_id"));
    CloudResource {
        usage: usage(!owner.is_empty() || !device.is_empty(), port.has("device_owner") || port.has("Device Owner")),
        vms: named_vms([if owner.starts_with("compute:") { vm(device) } else { None }]),
        ..CloudResource::default()
    }
}

/// Its pools' members are in other lists, so only one with no pool is known to have none.
fn balancer(balancer: &Value) -> CloudResource {
    CloudResource {
        usage: usage(false, balancer.at("pools").as_array().is_some_and(Vec::is_empty)),
        addresses: texts([balancer.text("vip_address")]),
        ..CloudResource::default()
    }
}
