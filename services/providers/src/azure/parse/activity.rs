//! An operation, as the Activity Log's API, its export, and Event Grid's two schemas each tell of it.

use formats::{Cause, Context, Excerpt, Lenient, Stamp, Verdict};
use model::Time;
use proto::{Actor, Change, State, StateChanged, Terminated, Vm};
use serde_json::Value;

use super::machine;
use crate::azure::ids::VmPath;

/// The caller's claims, and the bodies of the request and the response, can hold secrets.
const EVIDENCE: &[&str] = &[
    "eventDataId",
    "eventTimestamp",
    "time",
    "operationName",
    "resourceId",
    "resourceUri",
    "status",
    "subStatus",
    "resultType",
    "resultSignature",
    "correlationId",
    "callerIpAddress",
];

pub fn read(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    let is_of_grid = record.get("eventType").or(record.get("specversion").and(record.get("type")));
    if is_of_grid.and_then(Value::as_str).is_some_and(|kind| kind.starts_with("Microsoft.")) {
        let time = if record.has("eventTime") { "eventTime" } else { "time" };
        return Some(read_operation(record, record.at("data"), time, context));
    }
    let is_logged = record.get("operationName").is_some() && (record.has("resourceId") || record.has("eventTimestamp"));
    is_logged
        .then(|| read_operation(record, record, if record.has("time") { "time" } else { "eventTimestamp" }, context))
}

fn read_operation(
    record: &Value,
    operation: &Value,
    time: &'static str,
    context: &mut Context,
) -> Result<Verdict, Cause> {
    let name = operation.first_text(&["operationName.value", "operationName", "authorization.action"]).to_lowercase();
    let verb = name.strip_prefix("microsoft.compute/").map(|rest| rest.trim_start_matches("virtualmachinescalesets/"));
    let verb = verb.and_then(|rest| rest.strip_prefix("virtualmachines/"));
    let (Some(verb), Some(id)) = (verb, VmPath::parse(operation.first_text(&["resourceId", "resourceUri"]))) else {
        return Ok(Verdict::Unrelated);
    };
    let at = record.required_time(time)?;
    let Some(change) = change(verb, operation, at, context)? else { return Ok(Verdict::Unrelated) };
    let principal = caller(operation);
    let stamp = Stamp {
        source: "azure-activity",
        id: record.first_text(&["eventDataId", "id"]).into(),
        at: Some(at),
        actor: Some(Actor { principal: principal.into(), ..Actor::default() }),
        place: Some(id.place("")),
        ..Stamp::default()
    };
    context.emit(stamp.event(id.vm, change), &Excerpt::of(operation, EVIDENCE).and("caller", principal));
    Ok(Verdict::Used)
}

fn change(verb: &str, operation: &Value, at: Time, context: &Context) -> Result<Option<Change>, Cause> {
    let has_succeeded = match operation.first_text(&["status.value", "status", "resultType"]) {
        "" => return Err(operation.unexpected("status", "the outcome, such as Succeeded")),
        status => matches!(status, "Succeeded" | "Success"),
    };
    let is_creation = operation.first_text(&["subStatus.value", "resultSignature"]).ends_with("Created");
    let now = |state: State| {
        let vm = Vm { without_tags: true, started_at: (state == State::Running).then(|| at.into()), ..Vm::default() };
        Change::StateChanged(StateChanged { state: state.into(), vm: Some(vm.into()), ..StateChanged::default() })
    };
    Ok(Some(match verb {
        "write" if is_creation => {
            let made = context.parse(operation.text("properties.responseBody")).unwrap_or_default();
            Change::Allocated(Vm { state: State::Provisioning.into(), ..machine::record(&made) }.into())
        }
        _ if !has_succeeded => return Ok(None),
        // It may have been an update, so it shows only that the VM is there.
        "write" => now(State::Unspecified),
        "delete" | "delete/action" => Change::Terminated(Terminated::default()),
        "deallocate/action" | "poweroff/action" => now(State::Stopped),
        "start/action" | "restart/action" => now(State::Running),
        _ => return Ok(None),
    }))
}

/// A person's name, else a service principal's id.
fn caller(operation: &Value) -> &str {
    let claims =
        || ["claims", "identity.claims"].into_iter().filter_map(|field| operation.at(field).as_object()).flatten();
    let claim = |ending: &str| claims().find(|(key, _)| key.ends_with(ending))?.1.as_str();
    let named = Some(operation.text("caller")).filter(|caller| !caller.is_empty());
    named
        .or_else(|| ["/claims/upn", "/claims/name", "/objectidentifier", "appid"].into_iter().find_map(claim))
        .unwrap_or_default()
}
