//! Disks, addresses, interfaces and load balancers, as the API lists them; and as `az` does, with their properties on top.

use formats::{Cause, Context, Excerpt, Lenient, Verdict};
use model::{ResourceKind, VmId};
use proto::{CloudResource, Place};
use serde_json::Value;

use super::machine::declared_scope;
use crate::azure::ids::{NAME, ResourcePath, VmPath};
use crate::resources::{ListedResource, named_vms, size_gib, texts, usage};

const EVIDENCE: &[&str] = &["id", "name", "location", "tags", "sku.name", "managedBy", "managedByExtended"];
const PROPERTIES: &[&str] = &[
    "diskState",
    "diskSizeGB",
    "timeCreated",
    "LastOwnershipUpdateTime",
    "ipAddress",
    "ipConfiguration.id",
    "natGateway.id",
    "virtualMachine.id",
    "privateEndpoint.id",
    "privateLinkService.id",
    "hostedWorkloads",
    "provisioningState",
];

pub fn read(item: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    let ResourcePath { id, subscription, resource_group } = ResourcePath::parse(item.get("id")?.as_str()?)?;
    let scope = format!("{NAME}:{subscription}");
    if let Some(declared) = declared_scope(context).filter(|declared| declared.split('/').next() != Some(&scope)) {
        return Some(Err(Cause::OtherScope { found: scope, declared }));
    }
    let properties = item.get("properties").filter(|properties| properties.is_object()).unwrap_or(item);
    let record = CloudResource {
        name: item.text("name").into(),
        tags: item.map("tags"),
        resource_type: item.text("sku.name").into(),
        incarnation: properties.first_text(&["uniqueId", "resourceGuid"]).to_lowercase(),
        ..match id.kind() {
            ResourceKind::Disk => disk(item, properties),
            ResourceKind::Address => address(properties),
            ResourceKind::Interface => interface(properties),
            ResourceKind::LoadBalancer => balancer(properties),
        }
    };
    let place = Place { account: subscription, region: item.text("location").to_lowercase(), network: resource_group };
    let (kind, evidence) =
        (id.kind().listed_as(), Excerpt::of(item, EVIDENCE).and("properties", Excerpt::of(properties, PROPERTIES)));
    Some(Ok(ListedResource { id, record, place }.add("azure-resources", (scope, kind), &evidence, context)))
}

/// A stopped VM's is `Reserved` or `Frozen`.
fn disk(disk: &Value, properties: &Value) -> CloudResource {
    let owners = texts(disk.list("managedByExtended").iter().chain([disk.at("managedBy")]).map(|owner| owner.text("")));
    let state = properties.text("diskState");
    CloudResource {
        state: state.into(),
        usage: usage(!owners.is_empty() || !matches!(state, "" | "Unattached"), state == "Unattached"),
        vms: named_vms(owners.iter().map(|owner| vm(owner))),
        size_gib: size_gib(properties, "diskSizeGB"),
        created_at: properties.time("timeCreated").map(Into::into),
        moved_at: properties.time("LastOwnershipUpdateTime").map(Into::into),
        ..CloudResource::default()
    }
}

fn address(properties: &Value) -> CloudResource {
    CloudResource {
        usage: usage(
            properties.has("ipConfiguration") || properties.has("natGateway"),
            properties.has("publicIPAllocationMethod"),
        ),
        addresses: texts([properties.text("ipAddress")]),
        ..CloudResource::default()
    }
}

fn interface(properties: &Value) -> CloudResource {
    let is_used = ["virtualMachine", "privateEndpoint", "privateLinkService"].iter().any(|user| properties.has(user));
    CloudResource {
        usage: usage(is_used || !properties.list("hostedWorkloads").is_empty(), properties.has("ipConfigurations")),
        vms: named_vms([vm(properties.text("virtualMachine.id"))]),
        ..CloudResource::default()
    }
}

fn balancer(properties: &Value) -> CloudResource {
    let mut pools = properties.list("backendAddressPools").iter().map(|pool| pool.get("properties").unwrap_or(pool));
    let has_members = pools.any(|pool| {
        ["backendIPConfigurations", "loadBalancerBackendAddresses"].iter().any(|key| !pool.list(key).is_empty())
    });
    let is_used = has_members || !properties.list("inboundNatRules").is_empty();
    CloudResource { usage: usage(is_used, properties.has("backendAddressPools")), ..CloudResource::default() }
}

fn vm(id: &str) -> Option<VmId> {
    Some(VmPath::parse(id)?.vm)
}
