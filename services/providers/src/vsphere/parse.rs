//! One VM as the REST API or `govc vm.info -json` describes it. A poller writes what it reads in the form of `govc`.

use formats::{Cause, Context, Excerpt, Format, Formats, Lenient, Stamp, Verdict};
use model::VmId;
use model::listing::VMS;
use proto::sighted::What;
use proto::{State, Vm};
use serde_json::Value;

use super::{NAME, SITES};
use crate::sites::place;

pub const FORMAT: Format =
    Format { lists: &["virtualMachines", "VirtualMachines"], read, vm_scope_prefix: Some(NAME), ..Format::NONE };
pub const ANSWERS: Formats = Formats(&[FORMAT]);

/// `config.extraConfig` is not among them: that holds the secrets that a VM boots with.
const EVIDENCE: &[&str] = &[
    "name",
    "self.value",
    "config.instanceUuid",
    "config.uuid",
    "runtime.powerState",
    "runtime.connectionState",
    "identity.instance_uuid",
    "identity.bios_uuid",
    "power_state",
];

pub fn vm(instance_uuid: &str) -> Option<VmId> {
    VmId::new(NAME, &uuid::Uuid::parse_str(instance_uuid).ok()?.to_string())
}

fn read(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    // The older REST API wraps each answer.
    let is_wrapped = record.as_object()?.len() == 1;
    let record = record.get("value").filter(|_| is_wrapped).unwrap_or(record);
    let is_summary = |record: &Value| record.text("vm").starts_with("vm-") && record.has("power_state");
    if record.has("identity.instance_uuid") || record.text("self.type") == "VirtualMachine" {
        Some(read_vm(record, context))
    } else if is_summary(record.get(0).unwrap_or(record)) {
        Some(Err(Cause::Unusable(
            "this list of vSphere's lacks the VMs' UUIDs; import the output of `govc vm.info -json`",
        )))
    } else {
        record.has("virtualMachines").then_some(Ok(Verdict::Envelope))
    }
}

/// `config.createDate` is not taken as its launch, because a clone can have its template's.
fn read_vm(record: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    let site = SITES.of(context.options);
    context.draft.members(&SITES.scope(&site), VMS);
    if record.at("config.template") == true {
        return Ok(Verdict::Unrelated);
    }
    let uuid = record.first_text(&["config.instanceUuid", "summary.config.instanceUuid", "identity.instance_uuid"]);
    let subject = vm(uuid).ok_or_else(|| record.unexpected("config.instanceUuid", "a UUID"))?;
    let is_reachable = matches!(record.text("runtime.connectionState"), "" | "connected");
    let state = match record.first_text(&["runtime.powerState", "power_state"]) {
        "poweredOn" | "POWERED_ON" if is_reachable => State::Running,
        "poweredOff" | "POWERED_OFF" | "suspended" | "SUSPENDED" if is_reachable => State::Stopped,
        _ => State::Unspecified,
    };
    let sighting = Vm {
        state: state.into(),
        name: record.scalar("name"),
        tags: record.map("categories"),
        without_tags: !record.has("categories"),
        addresses: model::known(record.text("guest.ipAddress")).map(String::from).into_iter().collect(),
        system_uuid: record.first_text(&["config.uuid", "identity.bios_uuid"]).to_lowercase(),
        // It is all that events have of a VM, and it changes when the VM is registered again.
        incarnation: record.text("self.value").into(),
        ..Vm::default()
    };
    let stamp = Stamp { source: "vsphere-vms", place: place(&site), scope: SITES.scope(&site), ..Stamp::default() };
    context.add_sighting(stamp, VMS, subject, What::Vm(sighting.into()), &Excerpt::of(record, EVIDENCE));
    Ok(Verdict::Used)
}
