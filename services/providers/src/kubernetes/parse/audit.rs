//! The API server's audit log: a history of writes, and never a listing.

use formats::{Cause, Context, Excerpt, Lenient, Stamp, Verdict};
use model::ClaimId;
use proto::Actor;
use serde_json::Value;

use super::dump::Dump;
use super::object::{EVIDENCE, Object};
use super::statements::{changes, removal};
use crate::kubernetes::ids::{named_scope, scope};
use crate::kubernetes::kinds::{ObjectKind, kinds_named};
use crate::kubernetes::meaning;
use crate::resource_owners::{INGRESS, SERVICE, VOLUME};

const WRITES: [&str; 5] = ["create", "update", "patch", "delete", "deletecollection"];

pub fn read(event: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    let (verb, resource) = (event.text("verb"), event.text("objectRef.resource"));
    let is_done = event.text("stage") == "ResponseComplete" && event.scalar("responseStatus.code").starts_with('2');
    let is_dry_run = event.text("requestURI").contains("dryRun=") || !event.list("requestObject.dryRun").is_empty();
    // Other resources go no further, because their bodies can be Secrets.
    let named = kinds_named(&format!("{resource}.{}", event.text("objectRef.apiGroup")));
    let is_about_vms = |kind: &String| ![VOLUME, SERVICE, INGRESS].iter().any(|holder| holder.listed_as == kind);
    let is_read = named.iter().any(is_about_vms) || resource.ends_with("machines");
    if !(WRITES.contains(&verb) && is_done && is_read) || is_dry_run {
        return Ok(Verdict::Unrelated);
    }
    let response = event.at("responseObject");
    if response.is_null() {
        context.remark("some writes were audited without their objects; the level RequestResponse keeps those");
        return Ok(Verdict::Unrelated);
    }

    let at = event
        .time("timestamp")
        .map_or_else(|| event.required_time("stageTimestamp"), |at| Ok(event.time("stageTimestamp").unwrap_or(at)))?;
    let actor = Actor {
        principal: event.first_text(&["impersonatedUser.username", "user.username"]).into(),
        user_agent: event.text("userAgent").into(),
        invoked_by: String::new(),
    };
    let stamp = Stamp {
        source: "kubernetes-audit",
        id: event.text("auditID").into(),
        at: Some(at),
        actor: Some(actor),
        scope: named_scope(context.options).unwrap_or_default(),
        place: None,
    };
    let excerpt = Excerpt::of(
        event,
        &["auditID", "verb", "stageTimestamp", "user.username", "impersonatedUser.username", "userAgent", "objectRef"],
    );

    if response.text("kind") == "Status" {
        let uid = response.text("details.uid");
        if verb != "delete" || uid.is_empty() || resource == "pods" {
            return Ok(Verdict::Unrelated);
        }
        context.emit(removal(ClaimId::new(uid), &stamp), &excerpt);
        return Ok(Verdict::Used);
    }

    let mut verdict = Verdict::Unrelated;
    for value in if verb == "deletecollection" { response.list("items") } else { std::slice::from_ref(response) } {
        let Some(object) =
            Object::read(value, context.options)?.filter(|object| context.draft.unplaced::<Dump>().matters(object))
        else {
            continue;
        };
        // An object outlives its deletion until the write that empties its finalizers.
        let is_doomed = verb.starts_with("delete") || value.has("metadata.deletionTimestamp");
        let has_stopped_waiting = object.kind == ObjectKind::Pod && object.record().is_none();
        let is_gone = has_stopped_waiting || (is_doomed && value.list("metadata.finalizers").is_empty());

        let own_scope =
            || object.record().and_then(meaning::unique_cluster).map(|name| scope(&name)).unwrap_or_default();
        let stamp =
            Stamp { scope: if stamp.scope.is_empty() { own_scope() } else { stamp.scope.clone() }, ..stamp.clone() };
        let excerpt = excerpt.and("responseObject", Excerpt::of(value, EVIDENCE));
        changes(&object, is_gone, &stamp).for_each(|event| context.emit(event, &excerpt));
        verdict = Verdict::Used;
    }
    Ok(verdict)
}
