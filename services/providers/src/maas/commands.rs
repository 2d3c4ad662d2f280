//! The `maas` commands that clean up, and their guards.

use model::commands::{VmCommands, VmTarget};
use model::{VmId, known};
use serde_json::json;

use super::ids::LEASE_TAGS;
use crate::shell::{command, mentions, omits};

pub const COMMANDS: VmCommands = VmCommands {
    verb: "release",
    // Deleting it would also lose the record of the hardware.
    end: |target| Some(on_machine(target.vm, "release")),
    stop: |target| Some(on_machine(target.vm, "power-off")),
    is_unchanged,
    is_gone,
    ..VmCommands::NONE
};

/// Each MAAS needs its own login, called as its site is.
fn maas(vm: &VmId, words: &[&str]) -> String {
    match vm.local().rsplit_once('/') {
        Some((site, _)) => command(&[&["maas", site], words].concat()),
        None => format!(r#"maas "${{MAAS_PROFILE:?}}" {}"#, command(words)),
    }
}

pub fn on_machine(vm: &VmId, verb: &str) -> String {
    maas(vm, &["machine", verb, vm.last_part()])
}

/// The machine is in the same hands. Its random id and name together show that this is the right MAAS.
fn is_unchanged(&VmTarget { vm, name, owner, tags, .. }: &VmTarget) -> Vec<String> {
    let lease = LEASE_TAGS.iter().filter_map(|&key| Some((key, known(tags.get(key)?)?)));
    let fields =
        [("hostname", name), ("owner", owner)].into_iter().filter_map(|(key, value)| Some((key, value?))).chain(lease);
    fields.map(|(key, value)| mentions(&on_machine(vm, "read"), &format!("{}: {}", json!(key), json!(value)))).collect()
}

fn is_gone(VmTarget { vm, .. }: &VmTarget) -> Vec<String> {
    vec![omits(&maas(vm, &["machines", "read", "status=deployed"]), vm.last_part())]
}
