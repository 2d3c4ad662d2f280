//! The `az` commands that clean up, and their guards. Each names its subscription, so the login cannot mislead it.

use model::VmId;
use model::commands::{Script, VmCommands, VmTarget};

use super::ids::VmPath;
use crate::azure::tags::SCALE_SET;
use crate::shell::{command, lists_only, omits, prints};

pub const COMMANDS: VmCommands = VmCommands { verb: "delete", end, stop, is_unchanged, is_gone, remove_group };

pub fn ask(words: &[&str], query: &str) -> String {
    command(&[&["az"], words, &["--query", query, "--output", "tsv"]].concat())
}

/// Deleting a scale set's member would shrink the set.
fn end(&VmTarget { vm, group, .. }: &VmTarget) -> Option<String> {
    group.is_none().then(|| command(&["az", "vm", "delete", "--ids", vm.local(), "--yes"]))
}

/// A VM that is only stopped is still billed.
fn stop(VmTarget { vm, .. }: &VmTarget) -> Option<String> {
    Some(command(&["az", "vm", "deallocate", "--ids", vm.local()]))
}

fn is_unchanged(&VmTarget { vm, incarnation, is_stopped, tags, .. }: &VmTarget) -> Vec<String> {
    let show = |query| ask(&["vm", "show", "--show-details", "--ids", vm.local()], query);
    let keys: Vec<&str> = tags.keys().filter(|&key| key != SCALE_SET).collect();
    let mut guards = vec![prints(&show("join(', ', sort(keys(tags || `{}`)))"), &keys.join(", "))];
    if is_stopped {
        guards.push(omits(&show("powerState"), "running"));
    }
    if let Some(incarnation) = incarnation {
        guards.push(prints(&show("vmId"), incarnation));
    }
    guards
}

fn is_gone(VmTarget { vm, .. }: &VmTarget) -> Vec<String> {
    let guard = |id: VmPath| {
        let list = match &id.scale_set {
            Some(set) => vec!["vmss", "list-instances", "-g", &id.resource_group, "-n", set],
            None => vec!["vm", "list"],
        };
        omits(&ask(&[list, vec!["--subscription", &id.subscription]].concat(), "[].id"), vm.local())
    };
    VmPath::parse(vm.local()).into_iter().map(guard).collect()
}

fn remove_group(&VmTarget { vm, group, .. }: &VmTarget, members: &[VmId]) -> Option<Script> {
    let id = VmPath::parse(vm.local())?;
    let set = ["-g", &id.resource_group, "-n", group?, "--subscription", &id.subscription];
    let listed = ask(&[&["vmss", "list-instances"], &set[..]].concat(), "[].id");
    Some(Script {
        guards: vec![lists_only(&listed, members.iter().map(VmId::local))],
        commands: vec![command(&[&["az", "vmss", "delete"], &set[..]].concat())],
    })
}
