//! VMs and scale sets' members, as the API lists them; and as `az` does, which lifts their properties to the top.

use formats::{Cause, Context, Excerpt, Lenient, Stamp, Verdict};
use model::listing::VMS;
use proto::attachment::Kind;
use proto::sighted::What;
use proto::{Attachment, State, Vm};
use serde_json::Value;

use crate::attachment::{attachment, in_order};
use crate::azure::ids::{NAME, VmPath};
use crate::azure::tags::SCALE_SET;

const EVIDENCE: &[&str] = &["id", "name", "location", "tags"];
const PROPERTIES: &[&str] = &[
    "vmId",
    "timeCreated",
    "provisioningState",
    "powerState",
    "hardwareProfile.vmSize",
    "virtualMachineScaleSet.id",
    "osProfile.computerName",
];

pub fn read(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    if record.get("value").is_some_and(Value::is_array) {
        return Some(end_page(record, context));
    }
    let id = record.get("id")?.as_str().filter(|id| id.to_lowercase().starts_with("/subscriptions/"))?;
    Some(VmPath::parse(id).map_or(Ok(Verdict::Unrelated), |id| read_sighting(record, id, context)))
}

fn properties(machine: &Value) -> &Value {
    machine.get("properties").unwrap_or(machine)
}

pub fn record(machine: &Value) -> Vm {
    let (properties, mut tags) = (properties(machine), machine.map("tags"));
    let flexible_set = properties.text("virtualMachineScaleSet.id").rsplit('/').next().filter(|set| !set.is_empty());
    tags.extend(flexible_set.map(|set| (SCALE_SET.into(), set.to_lowercase())));
    let addresses = ["osProfile.computerName", "privateIps", "publicIps"]
        .into_iter()
        .flat_map(|field| properties.text(field).split(','));
    Vm {
        state: state(properties).into(),
        name: machine.text("name").into(),
        incarnation: properties.text("vmId").to_lowercase(),
        system_uuid: properties.text("vmId").to_lowercase(),
        tags,
        addresses: addresses.filter(|address| !address.is_empty()).map(String::from).collect(),
        instance_type: properties.at("hardwareProfile.vmSize").as_str().unwrap_or(machine.text("sku.name")).into(),
        launched_at: properties.time("timeCreated").map(Into::into),
        attachments: attachments(properties),
        image: image(properties.at("storageProfile.imageReference")),
        ..Vm::default()
    }
}

fn attachments(properties: &Value) -> Vec<Attachment> {
    let attached = |kind, id: &str, device, option: &str| {
        let is_deleted = (!option.is_empty()).then(|| option.eq_ignore_ascii_case("Delete"));
        attachment(kind, &id.to_lowercase(), device, &Value::from(is_deleted))
    };
    let disks = properties.list("storageProfile.osDisk").iter().chain(properties.list("storageProfile.dataDisks"));
    let disks = disks
        .map(|disk| attached(Kind::Disk, disk.text("managedDisk.id"), disk.scalar("lun"), disk.text("deleteOption")));
    let interfaces = properties.list("networkProfile.networkInterfaces").iter().map(|interface| {
        attached(
            Kind::Interface,
            interface.text("id"),
            String::new(),
            interface.first_text(&["properties.deleteOption", "deleteOption"]),
        )
    });
    let addresses =
        properties.text("publicIps").split(',').map(|address| attached(Kind::Address, address, String::new(), ""));
    in_order(disks.chain(interfaces).chain(addresses))
}

/// A gallery's by its id, and the marketplace's by its URN.
fn image(reference: &Value) -> String {
    match reference.text("publisher") {
        "" => reference.first_text(&["id", "sharedGalleryImageId", "communityGalleryImageId"]).into(),
        _ => ["publisher", "offer", "sku", "version"].map(|part| reference.text(part)).join(":"),
    }
}

/// A deletion can fail, so a VM is alive for as long as it is listed.
fn state(properties: &Value) -> State {
    let codes = properties.list("instanceView.statuses").iter().map(|status| status.text("code"));
    let power = codes.filter_map(|code| code.strip_prefix("PowerState/")).next_back();
    match (power.or(properties.text("powerState").strip_prefix("VM ")), properties.text("provisioningState")) {
        (Some("running"), _) => State::Running,
        (Some("stopping" | "stopped" | "deallocating" | "deallocated" | "hibernated"), _) => State::Stopped,
        (Some("starting"), _) | (_, "Creating") => State::Provisioning,
        (_, "Failed") => State::Failed,
        _ => State::Unspecified,
    }
}

fn read_sighting(machine: &Value, id: VmPath, context: &mut Context) -> Result<Verdict, Cause> {
    let scope = match (declared_scope(context), &id.scale_set) {
        (Some(declared), _) if declared == id.scope() => declared,
        (Some(declared), _) if declared.split('/').next() != id.scope().split('/').next() => {
            return Err(Cause::OtherScope { found: id.scope(), declared });
        }
        // One set's list must end nothing in another.
        (_, Some(set)) => format!("{NAME}:{}/{}/{set}", id.subscription, id.resource_group),
        (_, None) => id.scope(),
    };
    let stamp =
        Stamp { source: "azure-vms", place: Some(id.place(machine.text("location"))), scope, ..Stamp::default() };
    let evidence = Excerpt::of(machine, EVIDENCE).and("properties", Excerpt::of(properties(machine), PROPERTIES));
    context.add_sighting(stamp, VMS, id.vm, What::Vm(record(machine).into()), &evidence);
    Ok(Verdict::Used)
}

/// Every list of Azure's has this envelope, so only the user can say that an empty one is of VMs.
fn end_page(page: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    context.draft.end_page("virtualMachines", !page.text("nextLink").is_empty());
    if !context.has_read_records() {
        context.draft.needs = Some("--scope azure:SUBSCRIPTION --kinds vms");
        if let Some((scope, kind)) = declared_scope(context).zip(context.options.kind_of_empty_listing()) {
            context.draft.members(&scope, kind);
        }
    }
    Ok(Verdict::Envelope)
}

pub fn declared_scope(context: &Context) -> Option<String> {
    context.options.loose_scope_in(NAME).map(|subscription| format!("{NAME}:{}", subscription.to_lowercase()))
}
