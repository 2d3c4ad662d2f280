//! The `maas` commands that clean up, and their guards.

use ledger::Subject;
use ledger::vocabulary::{Disposal, VmCommands};
use serde_json::json;

use super::LEASE_TAGS;
use crate::shell::{command, mentions, omits};

pub const COMMANDS: VmCommands = VmCommands {
    // Deleting it would also lose the record of the hardware.
    end: |disposal| Some(on_machine(disposal.vm, "release")),
    stop: |disposal| Some(on_machine(disposal.vm, "power-off")),
    is_unchanged,
    is_gone,
    ..VmCommands::NONE
};

/// Each MAAS needs its own login, called as its site is.
fn maas(vm: &Subject, words: &[&str]) -> String {
    match vm.local().rsplit_once('/') {
        Some((site, _)) => command(&[&["maas", site], words].concat()),
        None => format!(r#"maas "${{MAAS_PROFILE:?}}" {}"#, command(words)),
    }
}

fn on_machine(vm: &Subject, verb: &str) -> String {
    maas(vm, &["machine", verb, vm.last_part()])
}

/// The machine is in the same hands. Its random id and name together show that this is the right MAAS.
fn is_unchanged(&Disposal { vm, name, owner, tags, .. }: &Disposal) -> Vec<String> {
    let lease = LEASE_TAGS.iter().filter_map(|&key| Some((key, *tags.get(key)?)));
    let fields = [("hostname", name), ("owner", owner)].into_iter().chain(lease).filter(|(_, value)| !value.is_empty());
    fields.map(|(key, value)| mentions(&on_machine(vm, "read"), &format!("{}: {}", json!(key), json!(value)))).collect()
}

fn is_gone(Disposal { vm, .. }: &Disposal) -> Vec<String> {
    vec![omits(&maas(vm, &["machines", "read", "status=deployed"]), vm.last_part())]
}
