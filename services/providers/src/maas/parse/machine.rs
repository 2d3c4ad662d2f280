//! `maas PROFILE machines read`.

use formats::{Cause, Context, Excerpt, Lenient, Stamp, Verdict};
use model::ClaimId;
use model::listing::VMS;
use proto::sighted::What;
use proto::{Resource, State, Vm};
use serde_json::Value;

use crate::maas::hosting;
use crate::maas::ids::{SITES, site};
use crate::sites::place;

/// Power parameters are not among them: those hold passwords.
const EVIDENCE: &[&str] = &[
    "system_id",
    "hostname",
    "status_name",
    "power_state",
    "owner",
    "owner_data",
    "workload_annotations",
    "tag_names",
    "pod.name",
    "zone.name",
    "pool.name",
    "ip_addresses",
];

/// The names of the statuses, by their codes.
const STATUSES: [&str; 23] = [
    "New",
    "Commissioning",
    "Failed commissioning",
    "Missing",
    "Ready",
    "Reserved",
    "Deployed",
    "Retired",
    "Broken",
    "Deploying",
    "Allocated",
    "Failed deployment",
    "Releasing",
    "Releasing failed",
    "Disk erasing",
    "Failed disk erasing",
    "Rescue mode",
    "Entering rescue mode",
    "Failed to enter rescue mode",
    "Exiting rescue mode",
    "Failed to exit rescue mode",
    "Testing",
    "Failed testing",
];

/// The `node_type` of a device, such as one of Juju's containers. Those above it are controllers.
const DEVICE: u64 = 1;

pub fn read(node: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    node.get("system_id").and(node.get("hostname").or(node.get("status_name")))?;
    let is_machine = node.number("node_type").is_none_or(|kind| kind < DEVICE);
    Some(if is_machine { read_sighting(node, context) } else { Ok(Verdict::Unrelated) })
}

/// A machine that is made a controller leaves the list of machines, and goes on running.
pub fn read_with_controllers(node: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    if is_controller(node) { Some(read_sighting(node, context)) } else { read(node, context) }
}

fn is_controller(node: &Value) -> bool {
    node.number("node_type").is_some_and(|kind| kind > DEVICE)
}

/// What a status says by itself. The others depend on whether anyone holds the machine.
pub fn state_of(status: &str) -> Option<State> {
    Some(match status {
        "New" | "Commissioning" | "Failed commissioning" | "Ready" => State::Free,
        "Allocated" | "Deploying" => State::Provisioning,
        "Deployed" => State::Running,
        "Failed deployment" => State::Failed,
        "Releasing" | "Releasing failed" | "Disk erasing" | "Failed disk erasing" => State::Terminating,
        _ => return None,
    })
}

fn read_sighting(machine: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    let site = site(context.options);
    let subject =
        SITES.vm(&site, &machine.scalar("system_id")).ok_or_else(|| machine.unexpected("system_id", "an id"))?;
    let by_code = machine.number("status").and_then(|code| STATUSES.get(code as usize).copied());
    // A controller has no status.
    let status = by_code.or(machine["status_name"].as_str()).or(is_controller(machine).then_some("Deployed"));
    let status = status.ok_or_else(|| machine.unexpected("status", "a status"))?;
    let is_ownerless = machine.get("owner").is_some_and(Value::is_null);
    let state = match state_of(status) {
        None if is_ownerless => State::Free,
        None if status == "Broken" || status.starts_with("Failed") => State::Failed,
        None | Some(State::Running) if machine["power_state"] == "off" => State::Stopped,
        state => state.unwrap_or(State::Running),
    };

    let tags = ["workload_annotations", "owner_data"].into_iter().find(|field| machine.has(field));
    let addresses = machine.list("ip_addresses").iter().map(|address| address.text("")).chain([machine.text("fqdn")]);
    let record = Vm {
        state: state.into(),
        name: machine.scalar("hostname"),
        tags: tags.map(|field| machine.map(field)).unwrap_or_default(),
        without_tags: tags.is_none(),
        addresses: addresses.filter(|address| !address.is_empty()).map(String::from).collect(),
        system_uuid: machine.text("hardware_uuid").into(),
        // Whoever commissions a machine is its owner meanwhile, and does not hold it.
        owner: if state == State::Free { String::new() } else { machine.scalar("owner") },
        host: machine.text("pod.name").into(),
        ..Vm::default()
    };
    let stamp = Stamp { source: "maas-machines", place: place(&site), scope: SITES.scope(&site), ..Stamp::default() };
    if hosting::hypervisor(machine.text("power_type")).is_some() {
        let claim = Resource {
            infrastructure_kind: machine.text("power_type").into(),
            system_uuid: record.system_uuid.clone(),
            ..hosting::record(&subject)
        };
        let (id, evidence) =
            (ClaimId::new(&subject), Excerpt::of(machine, &["system_id", "power_type", "hardware_uuid"]));
        context.add_further_sighting(stamp.clone(), VMS, id, What::Resource(claim.into()), &evidence);
    }
    context.add_sighting(stamp, VMS, subject, What::Vm(record.into()), &Excerpt::of(machine, EVIDENCE));
    Ok(Verdict::Used)
}
