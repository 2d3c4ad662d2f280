//! The rows of `/cluster/resources`, and tasks.

use formats::{Cause, Context, Excerpt, Format, Formats, Lenient, Screen, Stamp, Verdict};
use model::known;
use model::listing::VMS;
use proto::event::Change;
use proto::sighted::What;
use proto::{Actor, State, StateChanged, Terminated, Vm};
use serde_json::Value;

use super::{NAME, SITES};
use crate::sites::place;

pub const FORMAT: Format = Format {
    read,
    screens: &[Screen {
        words: &["VMID", "NAME", "STATUS"],
        command: "pvesh get /cluster/resources --type vm --output-format json",
    }],
    vm_scope_prefix: Some(NAME),
    ..Format::NONE
};
pub const ANSWERS: Formats = Formats(&[FORMAT]);

/// The field of a VM's configuration that has its UUID. A poller adds it to the VM's row.
pub const FIRMWARE: &str = "smbios1";

const ROW: &[&str] = &["id", "vmid", "node", "name", "status", "pool", "lock", "tags", FIRMWARE];
const TASK: &[&str] = &["upid", "type", "id", "node", "user", "starttime", "endtime", "status"];

fn read(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    let wrapped = record["data"].as_array().filter(|all| all.first().is_some_and(|one| is_row(one) || is_task(one)));
    if let Some(records) = wrapped {
        context.draft.is_enveloped = true;
        records.iter().for_each(|record| context.record(record));
        Some(Ok(Verdict::Envelope))
    } else if is_task(record) {
        Some(read_task(record, context))
    } else {
        is_row(record).then(|| read_row(record, context))
    }
}

fn is_row(record: &Value) -> bool {
    let kind = record.text("type");
    let is_known = matches!(kind, "qemu" | "lxc" | "node" | "storage" | "pool" | "sdn" | "network");
    is_known && record.text("id").trim_start_matches('/').split_once('/').is_some_and(|(prefix, _)| prefix == kind)
}

fn is_task(record: &Value) -> bool {
    record.text("upid").starts_with("UPID:")
}

pub fn is_vm(row: &Value) -> bool {
    row["type"] == "qemu" && row.number("template") != Some(1)
}

/// No time in a VM's configuration is taken as its launch, because a clone has its template's.
fn read_row(row: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    let site = SITES.of(context.options);
    if !is_vm(row) {
        if row.has("vmid") {
            context.draft.members(&SITES.scope(&site), VMS);
        }
        return Ok(Verdict::Unrelated);
    }
    let vmid = row.number("vmid").and_then(|vmid| SITES.vm(&site, &vmid.to_string()));
    let subject = vmid.ok_or_else(|| row.unexpected("vmid", "a number"))?;
    let state = match (row.text("status"), row.text("lock")) {
        (_, "clone" | "create") => State::Provisioning,
        ("running", _) => State::Running,
        ("stopped" | "paused", _) => State::Stopped,
        _ => State::Unspecified,
    };
    let tags = row.text("tags").split([';', ',', ' ']).filter_map(known).map(|tag| (tag.into(), "true".into()));
    let pool = known(row.text("pool")).map(|pool| ("proxmox:pool".into(), pool.into()));
    let uuid =
        row.text(FIRMWARE).split(',').find_map(|pair| pair.strip_prefix("uuid=")).unwrap_or_default().to_lowercase();
    let record = Vm {
        state: state.into(),
        name: row.scalar("name"),
        tags: tags.chain(pool).collect(),
        // The row of a VM whose node is down has little but its id.
        without_tags: !row.has("name"),
        host: row.scalar("node"),
        incarnation: uuid.clone(),
        system_uuid: uuid,
        ..Vm::default()
    };
    let stamp =
        Stamp { source: "proxmox-resources", place: place(&site), scope: SITES.scope(&site), ..Stamp::default() };
    context.add_sighting(stamp, VMS, subject, What::Vm(record.into()), &Excerpt::of(row, ROW));
    Ok(Verdict::Used)
}

fn read_task(task: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    let site = SITES.of(context.options);
    let has_succeeded = task["status"] == "OK" || task.text("status").starts_with("WARNINGS");
    let Some(subject) = SITES.vm(&site, &task.scalar("id")).filter(|_| has_succeeded) else {
        return Ok(Verdict::Unrelated);
    };
    let ended = |reason: &str| Change::Terminated(Terminated { reason: reason.into(), ..Terminated::default() });
    let changed = |state: State| Change::StateChanged(StateChanged { state: state.into(), ..StateChanged::default() });
    // `qmclone` is left out, because its id is that of the original.
    let (change, time) = match task.text("type") {
        "qmcreate" => (Change::Allocated(Vm { without_tags: true, ..Vm::default() }.into()), "starttime"),
        "qmdestroy" => (ended(""), "endtime"),
        "qmtemplate" => (ended("it was made a template"), "endtime"),
        "qmstart" => (changed(State::Running), "starttime"),
        "qmstop" | "qmshutdown" => (changed(State::Stopped), "starttime"),
        _ => return Ok(Verdict::Unrelated),
    };
    let stamp = Stamp {
        source: "proxmox-tasks",
        id: task.text("upid").into(),
        at: Some(task.required_time(time)?),
        actor: known(task.text("user")).map(|user| Actor { principal: user.into(), ..Actor::default() }),
        place: place(&site),
        ..Stamp::default()
    };
    context.emit(stamp.event(subject, change), &Excerpt::of(task, TASK));
    Ok(Verdict::Used)
}
