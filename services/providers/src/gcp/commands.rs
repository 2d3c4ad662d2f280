//! The `gcloud` commands that clean up, and their guards. Each names its project, so the login cannot mislead it.

use model::VmId;
use model::commands::{Script, VmCommands, VmTarget};

use super::ids::Path;
use super::labels::{CREATED_BY, is_metadata};
use crate::shell::{command, lists_only, omits, prints};

pub const COMMANDS: VmCommands = VmCommands { verb: "delete", end, stop, is_unchanged, is_gone, remove_group };

fn on_instance(vm: &VmId, verb: &str, last: &str) -> Option<String> {
    let Path { project, zone, name } = Path::of(vm)?;
    Some(command(&["gcloud", "compute", "instances", verb, name, "--project", project, "--zone", zone, last]))
}

/// A group would only make its member again.
fn end(&VmTarget { vm, group, .. }: &VmTarget) -> Option<String> {
    if group.is_some() { None } else { on_instance(vm, "delete", "--quiet") }
}

fn stop(VmTarget { vm, .. }: &VmTarget) -> Option<String> {
    on_instance(vm, "stop", "--quiet")
}

fn is_unchanged(&VmTarget { vm, incarnation, is_stopped, tags, .. }: &VmTarget) -> Vec<String> {
    let field =
        |name| on_instance(vm, "describe", &format!("--format=value({name})")).unwrap_or_else(|| "false".into());
    let labels = tags.iter().filter(|(key, _)| !is_metadata(key)).map(|(key, value)| format!("{key}={value}"));
    let mut guards = vec![
        if is_stopped { omits(&field("status"), "RUNNING") } else { prints(&field("status"), "RUNNING") },
        prints(&field("labels"), &labels.collect::<Vec<_>>().join(";")),
    ];
    if let Some(incarnation) = incarnation {
        guards.push(prints(&field("id"), incarnation));
    }
    guards
}

fn is_gone(VmTarget { vm, .. }: &VmTarget) -> Vec<String> {
    let guard = |Path { project, zone, name }| {
        let list =
            ["gcloud", "compute", "instances", "list", "--project", project, "--zones", zone, "--format=value(name)"];
        omits(&format!("CLOUDSDK_COMPUTE_ALLOW_PARTIAL_ERROR=false {}", command(&list)), name)
    };
    Path::of(vm).into_iter().map(guard).collect()
}

fn remove_group(VmTarget { vm, tags, .. }: &VmTarget, members: &[VmId]) -> Option<Script> {
    let ["projects", _, level, location, _, group] = tags.get(CREATED_BY)?.split('/').collect::<Vec<_>>()[..] else {
        return None;
    };
    let location = format!("--{}={location}", if level == "regions" { "region" } else { "zone" });
    let project = Path::of(vm)?.project;
    let on_group = |verb, last| {
        command(&[
            "gcloud",
            "compute",
            "instance-groups",
            "managed",
            verb,
            group,
            "--project",
            project,
            &location,
            last,
        ])
    };
    let listed = on_group("list-instances", "--format=value(instance.basename())");
    Some(Script {
        guards: vec![lists_only(&listed, members.iter().map(VmId::last_part))],
        commands: vec![on_group("delete", "--quiet")],
    })
}
