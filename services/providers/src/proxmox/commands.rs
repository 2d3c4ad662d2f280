//! The `pvesh` commands that clean up, and their guards. They run on any node of the VM's cluster.

use model::commands::{VmCommands, VmTarget};

use crate::shell::{command, mentions};

pub const COMMANDS: VmCommands = VmCommands {
    verb: "destroy",
    end: |target| Some(format!("{} && {}", stop(target)?, pvesh("delete", target, "")?)),
    stop,
    is_unchanged,
    is_gone: |target| vec![command(&["pvesh", "get", "/cluster/nextid", "--vmid", target.vm.last_part()])],
    ..VmCommands::NONE
};

/// `None` without the UUID, since no guard could then tell the VM from the next one with its VMID.
fn pvesh(verb: &str, target: &VmTarget, rest: &str) -> Option<String> {
    let node = target.system_uuid.and(target.host)?;
    Some(command(&["pvesh", verb, &format!("/nodes/{node}/qemu/{}{rest}", target.vm.last_part())]))
}

fn stop(target: &VmTarget) -> Option<String> {
    pvesh("create", target, "/status/stop")
}

fn is_unchanged(target: &VmTarget) -> Vec<String> {
    let Some(config) = pvesh("get", target, "/config") else { return Vec::new() };
    let config = format!("{config} --output-format json");
    target.system_uuid.into_iter().chain(target.name).map(|text| mentions(&config, text)).collect()
}
