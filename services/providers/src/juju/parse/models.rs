//! `juju models` and `juju show-model`: which models a controller has, and their UUIDs.

use formats::{Cause, Context, Excerpt, Held, Lenient, Stamp, Verdict};
use model::ClaimId;
use model::listing::CLUSTERS;
use proto::Resource;
use proto::sighted::What;
use serde_json::Value;

use super::migration::is_migrating;
use crate::juju::ids::{MODEL, NAME, scope};
use crate::maas::site;

const EVIDENCE: &[&str] = &[
    "name",
    "short-name",
    "model-uuid",
    "controller-uuid",
    "controller-name",
    "is-controller",
    "cloud",
    "type",
    "life",
    "status",
];

pub fn read(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    let is_model = |record: &Value| record.get("model-uuid").is_some();
    if is_model(record) {
        return Some(hold(record, context));
    }
    if let Some(Value::Array(models)) =
        record.get("models").filter(|models| models.list("").first().is_none_or(is_model))
    {
        context.draft.is_enveloped = true;
        context.draft.is_sealed = record.has("current-model");
        context.draft.needs = Some("--scope juju:CONTROLLER-UUID");
        if let Some(controller) = context.options.scope_in(NAME).filter(|_| models.is_empty()) {
            context.draft.members(&scope(controller), CLUSTERS);
        }
        models.iter().for_each(|model| context.record(model));
        return Some(Ok(Verdict::Envelope));
    }
    let shown = record.as_object().filter(|shown| !shown.is_empty() && shown.values().all(is_model))?;
    context.draft.cut_short("it shows chosen models");
    shown.values().for_each(|model| context.record(model));
    Some(Ok(Verdict::Envelope))
}

fn hold(model: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    for field in ["model-uuid", "controller-uuid"] {
        if model.text(field).len() != 36 {
            return Err(model.unexpected(field, "a UUID"));
        }
    }
    context.hold(MODEL, Excerpt::of(model, EVIDENCE), sight_all);
    Ok(Verdict::Used)
}

fn sight_all(models: &[Held], context: &mut Context) {
    let short_name = |model: &Value| model.scalar("name").rsplit('/').next().map(String::from);
    let on_controller = |model: &Value| (short_name(model), model.scalar("controller-uuid"));
    if context.options.complete && models.iter().all(|held| held.record["is-controller"] != true) {
        context.remark("a list of models without the controller's own may be just one user's; see `juju models --all`");
    }
    for held in models {
        let model = context.recall(held);
        // Two users' models of one name must not be taken for each other's status, which has no user in it.
        let is_alone = models.iter().filter(|other| on_controller(&other.record) == on_controller(model)).count() == 1;
        let is_being_destroyed = matches!(model.text("life"), "dying" | "dead");
        let record = Resource {
            api_group: NAME.into(),
            kind: MODEL.into(),
            namespace: model.scalar("controller-name"),
            name: short_name(model).filter(|_| is_alone).unwrap_or_else(|| model.scalar("name")),
            cluster_id: model.text("model-uuid").into(),
            site: site(context.options),
            paused: is_migrating(model.at("status")),
            dying: is_being_destroyed,
            phase: if is_being_destroyed { model.text("life").into() } else { String::new() },
            ..Resource::default()
        };
        let stamp = Stamp { source: "juju-models", scope: scope(model.text("controller-uuid")), ..Stamp::default() };
        context.add_sighting(
            stamp,
            CLUSTERS,
            ClaimId::of_cluster(&record.cluster_id),
            What::Resource(record.into()),
            model,
        );
    }
}
