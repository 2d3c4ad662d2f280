//! The `juju` commands that show and clean up, and their guards.

use model::commands::{ClaimTarget, Script};
use model::{ClaimSummary, known};
use serde_json::json;

use super::ids::MODEL;
use crate::shell::{command, mentions};

/// Without it, Juju would end the VM under whoever has it now.
pub const KEEP_INSTANCE: &str = "--keep-instance";

pub fn inspect(claim: &ClaimSummary) -> String {
    if claim.kind == MODEL {
        return command(&["juju", "show-model", &claim.name]);
    }
    let model = on_controller(claim.parent.as_deref(), claim.namespace.as_deref().unwrap_or_default());
    command(&["juju", "show-machine", "-m", &model, &claim.name])
}

/// It goes by the model's UUID, since a bare name is taken for one of the user who is logged in.
pub fn removal(ClaimTarget { record: machine, cluster, .. }: ClaimTarget) -> Option<Script> {
    let model = on_controller(machine.parent.as_ref().map(|controller| controller.name.as_str()), cluster?);
    let shown = command(&["juju", "show-machine", "-m", &model, &machine.name, "--format", "json"]);
    let remove = ["juju", "remove-machine", "-m", &model, &machine.name, "--force", KEEP_INSTANCE, "--no-prompt"];
    Some(Script {
        guards: vec![mentions(&shown, &format!(r#""instance-id":{}"#, json!(machine.instance_id)))],
        commands: vec![command(&remove)],
    })
}

fn on_controller(controller: Option<&str>, model: &str) -> String {
    match controller.and_then(known) {
        Some(controller) => format!("{controller}:{model}"),
        None => model.into(),
    }
}
