//! `os-instance-actions`: who asked for what. Each entry is a request, and has a message if it failed.

use formats::{Cause, Context, Excerpt, Held, Lenient, Stamp, Verdict};
use proto::{Actor, Change, State, StateChanged, Terminated, Vm};
use serde_json::Value;

use crate::openstack::ids::vm;

const EVIDENCE: &[&str] = &["action", "instance_uuid", "request_id", "user_id", "project_id", "start_time", "message"];

pub fn read(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    if let Some(actions) = record.get("instanceActions").or(record.get("instanceAction")) {
        actions.list("").iter().for_each(|action| context.record(action));
        return Some(Ok(Verdict::Envelope));
    }
    record.get("action").and(record.get("instance_uuid")).map(|_| {
        vm(record.text("instance_uuid")).ok_or_else(|| record.unexpected("instance_uuid", "a server's UUID"))?;
        record.required_time("start_time")?;
        if change(record).is_none() {
            return Ok(Verdict::Unrelated);
        }
        context.hold("instance actions", Excerpt::of(record, EVIDENCE), emit_all);
        Ok(Verdict::Used)
    })
}

fn change(action: &Value) -> Option<Change> {
    let becomes = |state: State| Change::StateChanged(StateChanged { state: state.into(), ..StateChanged::default() });
    Some(match action.text("action") {
        // A server whose build has failed is still there.
        "create" => Change::Allocated(Vm::default().into()),
        _ if !action.text("message").is_empty() => return None,
        "delete" => Change::Terminated(Terminated { in_progress: true, ..Terminated::default() }),
        "stop" | "pause" | "suspend" | "shelve" => becomes(State::Stopped),
        "start" | "unpause" | "resume" | "unshelve" | "restore" => becomes(State::Running),
        _ => return None,
    })
}

fn emit_all(actions: &[Held], context: &mut Context) {
    let restorations: Vec<&Value> =
        actions.iter().map(|held| &held.record).filter(|action| action["action"] == "restore").collect();
    for held in actions {
        let action = context.recall(held);
        let undoes = |later: &&Value| {
            later["instance_uuid"] == action["instance_uuid"] && later.time("start_time") > action.time("start_time")
        };
        // A soft delete is logged as any other.
        let was_undone = action["action"] == "delete" && restorations.iter().any(undoes);
        let Some((subject, change)) = vm(action.text("instance_uuid")).zip(change(action)).filter(|_| !was_undone)
        else {
            continue;
        };
        // The project is the caller's, and may be an admin's, so it does not say where the server is.
        let stamp = Stamp {
            source: "nova-actions",
            id: action.text("request_id").into(),
            at: action.time("start_time"),
            actor: Some(Actor { principal: action.text("user_id").into(), ..Actor::default() }),
            ..Stamp::default()
        };
        context.emit(stamp.event(subject, change), action);
    }
}
