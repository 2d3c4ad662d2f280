//! Nova's notifications, versioned and legacy, with or without oslo's wrapping.

use formats::{Cause, Context, Excerpt, Lenient, Stamp, Verdict};
use proto::{Actor, Change, Place, State, StateChanged, Terminated, Vm};
use serde_json::{Value, json};

use super::nova;
use super::server::declared_place;
use crate::openstack::ids::vm;

/// The request's context is not among them, because old releases put a token there.
const EVIDENCE: &[&str] = &[
    "uuid",
    "instance_id",
    "display_name",
    "state",
    "task_state",
    "state_description",
    "tenant_id",
    "user_id",
    "action_initiator_user",
    "request_id",
    "created_at",
    "deleted_at",
    "metadata",
];

pub fn read(message: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    if let Some(wrapped) = message.get("oslo.message") {
        return Some(context.nested(wrapped.text("").as_bytes()));
    }
    let (event_type, payload) = (message.get("event_type")?.as_str()?, message.get("payload")?);
    let Some(action) = event_type.trim_start_matches("compute.").strip_prefix("instance.") else {
        return Some(Ok(Verdict::Unrelated));
    };
    Some(emit(message, action, unwrapped(payload), context))
}

fn unwrapped(object: &Value) -> &Value {
    object.get("nova_object.data").unwrap_or(object)
}

/// The payload is the server as it is, so a `.start` does not say that its action has happened.
fn emit(message: &Value, action: &str, server: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    let subject = match server.first_text(&["uuid", "instance_id", "request_spec.instance_properties.uuid"]) {
        "" if action.ends_with(".error") => return Ok(Verdict::Unrelated),
        id => vm(id).ok_or_else(|| server.unexpected("uuid", "a server's UUID"))?,
    };
    let (vm_state, task) = (server.text("state"), server.first_text(&["task_state", "state_description"]));
    let state = match nova::state(vm_state, task) {
        State::Provisioning if action == "create.error" => State::Failed,
        state => state,
    };
    let of_payload =
        ["created_at", "launched_at", "updated_at", "terminated_at", "deleted_at"].map(|field| server.time(field));
    let sent_at = message.time("timestamp").or_else(|| message.time("metadata.timestamp"));
    let at =
        sent_at.or(of_payload.into_iter().max().flatten()).map_or_else(|| message.required_time("timestamp"), Ok)?;

    let record = Box::new(Vm {
        state: state.into(),
        soft_deleted: nova::is_soft_deleted(vm_state, task),
        name: server.scalar("display_name"),
        tags: server.map("metadata"),
        without_tags: !server.has("metadata"),
        addresses: nova::addresses(&json!([server["ip_addresses"], server["fixed_ips"]])),
        instance_type: [unwrapped(&server["flavor"]).text("name"), server.text("instance_type")].concat(),
        key_name: server.scalar("key_name"),
        system_uuid: subject.local().into(),
        launched_at: server.time("created_at").map(Into::into),
        started_at: ["power_on.end", "unshelve.end", "resume.end", "unpause.end"].contains(&action).then(|| at.into()),
        owner: server.text("user_id").into(),
        host: server.text("host").into(),
        attachments: nova::attachments(server),
        image: server.text("image_uuid").into(),
        ..Vm::default()
    });
    let change = match state {
        State::Terminating | State::Terminated => Change::Terminated(Terminated {
            in_progress: state == State::Terminating,
            vm: Some(record),
            ..Terminated::default()
        }),
        _ if action == "create.start" => Change::Allocated(record),
        _ => Change::StateChanged(StateChanged { state: state.into(), vm: Some(record), ..StateChanged::default() }),
    };
    let user = [server.text("action_initiator_user"), message.first_text(&["_context_user_id", "_context.user_id"])];
    let stamp = Stamp {
        source: "nova",
        id: message.first_text(&["message_id", "metadata.message_id"]).into(),
        at: Some(at),
        actor: user
            .into_iter()
            .find(|user| !user.is_empty())
            .map(|user| Actor { principal: user.into(), ..Actor::default() }),
        place: Some(Place { account: server.text("tenant_id").into(), ..declared_place(context) }),
        ..Stamp::default()
    };
    let excerpt = Excerpt::of(message, &["event_type", "message_id", "publisher_id", "timestamp"]);
    context.emit(stamp.event(subject, change), &excerpt.and("payload", Excerpt::of(server, EVIDENCE)));
    Ok(Verdict::Used)
}
