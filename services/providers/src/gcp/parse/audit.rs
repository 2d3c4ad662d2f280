//! Cloud Audit Logs. Most operations have two entries: the first has the request, and the last the outcome.

use formats::{Cause, Context, Excerpt, Lenient, Stamp, Verdict};
use proto::{Actor, Change, Event, Failed, State, StateChanged, Tagged, Terminated, Vm};
use serde_json::Value;

use super::instance;
use crate::gcp::ids::{Path, last_part};
use crate::gcp::labels;

const ALREADY_EXISTS: u64 = 6;

/// A request's metadata can hold secrets.
const EVIDENCE: &[&str] = &[
    "insertId",
    "timestamp",
    "operation",
    "resource.labels",
    "protoPayload.methodName",
    "protoPayload.resourceName",
    "protoPayload.status",
    "protoPayload.authenticationInfo.principalEmail",
    "protoPayload.requestMetadata.callerIp",
    "protoPayload.requestMetadata.callerSuppliedUserAgent",
    "protoPayload.request.machineType",
    "protoPayload.request.labels",
];

pub fn read(entry: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    let is_entry = entry.get("protoPayload").is_some() || (entry.get("insertId").is_some() && entry.has("logName"));
    is_entry.then(|| read_entry(entry, context))
}

fn read_entry(entry: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    if entry.text("jsonPayload.event_subtype").starts_with("compute.instances.") {
        context.remark("Compute Engine's legacy activity log is passed over; the audit log has the same calls");
    }
    let payload = entry.at("protoPayload");
    let method = payload.text("methodName").split_once("compute.instances.").map(|(_, method)| method);
    let (Some(change), Some(path)) =
        (method.and_then(|method| change(method, entry)), Path::parse(payload.text("resourceName")))
    else {
        return Ok(Verdict::Unrelated);
    };
    // The resource's name may have the project's number in place of its id.
    let project = Some(entry.text("resource.labels.project_id")).filter(|id| !id.is_empty()).unwrap_or(path.project);
    let path = Path { project, ..path };
    let subject = path.vm().ok_or_else(|| entry.unexpected("protoPayload.resourceName", "an instance's path"))?;

    let at = entry.required_time("timestamp")?;
    let stamp = Stamp {
        source: "gcp-audit",
        id: Some(entry.text("insertId")).filter(|id| !id.is_empty()).map(|id| format!("{at} {id}")).unwrap_or_default(),
        at: Some(at),
        actor: Some(Actor {
            principal: payload
                .first_text(&["authenticationInfo.principalEmail", "authenticationInfo.principalSubject"])
                .into(),
            user_agent: payload.text("requestMetadata.callerSuppliedUserAgent").into(),
            ..Actor::default()
        }),
        place: Some(path.place(payload.at("request"))),
        ..Stamp::default()
    };
    let event = Event { operation: entry.scalar("operation.id"), ..stamp.event(subject, change) };
    context.emit(event, &Excerpt::of(entry, EVIDENCE));
    Ok(Verdict::Used)
}

fn change(method: &str, entry: &Value) -> Option<Change> {
    let (request, code) = (entry.at("protoPayload.request"), entry.number("protoPayload.status.code").unwrap_or(0));
    let [is_first, is_last] = ["first", "last"].map(|key| !entry.has("operation") || entry["operation"][key] == true);
    let this_life =
        Vm { incarnation: entry.scalar("resource.labels.instance_id"), without_tags: true, ..Vm::default() };
    let now = |state: State| {
        let started_at = entry.time("timestamp").filter(|_| state == State::Running).map(Into::into);
        let vm = Some(Vm { started_at, ..this_life.clone() }.into());
        Change::StateChanged(StateChanged { state: state.into(), vm, ..StateChanged::default() })
    };
    let ended = |reason: &str| {
        Change::Terminated(Terminated { reason: reason.into(), vm: Some(this_life.clone().into()), in_progress: false })
    };
    Some(match method {
        // An insert that was accepted and then failed ends its VM. One that was refused at once may name a live VM.
        "insert" | "bulkInsert" if code != 0 && code != ALREADY_EXISTS && !is_first => ended("it could not be made"),
        // Only these count from their first entry, which is the one that has the request.
        "insert" | "bulkInsert" | "setLabels" if code != 0 && !is_first && entry.has("operation.id") => {
            Change::Failed(Failed {})
        }
        _ if code != 0 => return None,
        // Each VM of a bulk insert gets an entry of its own. That of the request is about a zone.
        "insert" | "bulkInsert" if is_first => {
            let state = if method == "bulkInsert" && is_last { State::Running } else { State::Provisioning };
            let properties = request.get("instanceProperties").unwrap_or(request);
            let vm = Vm {
                state: state.into(),
                tags: labels::of(properties),
                without_tags: false,
                instance_type: last_part(properties.text("machineType")).into(),
                attachments: instance::attachments(properties),
                image: properties
                    .list("disks")
                    .first()
                    .map(|disk| disk.scalar("initializeParams.sourceImage"))
                    .unwrap_or_default(),
                ..this_life
            };
            Change::Allocated(vm.into())
        }
        "setLabels" if is_first => Change::Tagged(Tagged { tags: labels::of(request), whole: true }),
        _ if !is_last => return None,
        "delete" => ended(""),
        "insert" | "bulkInsert" | "start" | "resume" | "automaticRestart" => now(State::Running),
        // A preempted VM may be deleted next, which has its own entry.
        "stop" | "suspend" | "guestTerminate" | "preempted" => now(State::Stopped),
        _ => return None,
    })
}
