//! The `govc` commands that clean up, and their guards.

use model::commands::{VmCommands, VmTarget};

use crate::shell::{command, mentions, omits, prints};

pub const COMMANDS: VmCommands = VmCommands {
    verb: "destroy",
    end: |target| Some(govc(&["vm.destroy"], target)),
    stop: |target| Some(govc(&["vm.power", "-off"], target)),
    is_unchanged,
    is_gone: |target| vec![omits("govc object.collect -s -type m / config.instanceUuid", target.vm.local())],
    ..VmCommands::NONE
};

fn govc(words: &[&str], target: &VmTarget) -> String {
    command(&[&["govc"], words, &["-vm.uuid", target.vm.local()]].concat())
}

/// Destroying a VM deletes every disk that is attached, and a second one may be a PersistentVolume's.
fn is_unchanged(target: &VmTarget) -> Vec<String> {
    let has_one_disk = prints(&format!("{} | grep -c '^disk-'", govc(&["device.ls"], target)), "1");
    let name = target.name.map(|name| mentions(&govc(&["vm.info"], target), name));
    name.into_iter().chain([has_one_disk]).collect()
}
