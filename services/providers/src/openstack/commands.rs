//! The `openstack` commands that clean up, and their guards.

use model::Place;
use model::commands::{VmCommands, VmTarget};

use crate::shell::{command, flag, omits, prints};

pub const COMMANDS: VmCommands = VmCommands {
    verb: "delete",
    end: |target| Some(openstack(target, &["server", "delete", target.vm.local()])),
    stop: |target| Some(openstack(target, &["server", "stop", target.vm.local()])),
    is_unchanged,
    is_gone,
    ..VmCommands::NONE
};

fn openstack(target: &VmTarget, words: &[&str]) -> String {
    in_region(target.place, words)
}

pub fn in_region(place: &Place, words: &[&str]) -> String {
    command(&[&["openstack"], words, &flag("--os-region-name", place.region.as_deref())].concat())
}

/// No other cloud has a server of this UUID, so finding it also checks the login.
fn is_unchanged(target: &VmTarget) -> Vec<String> {
    let field = |name| openstack(target, &["server", "show", target.vm.local(), "-f", "value", "-c", name]);
    let mut guards = Vec::new();
    if let Some(name) = target.name {
        guards.push(prints(&field("name"), name));
    }
    // A server that is started again is wanted. One that has failed since is still the same orphan.
    guards.push(omits(&field("status"), if target.is_stopped { "ACTIVE" } else { "SHUTOFF" }));
    guards
}

/// Another project's list would lack it too.
fn is_gone(target: &VmTarget) -> Vec<String> {
    let mut guards = Vec::new();
    if let Some(account) = &target.place.account {
        let project = openstack(target, &["token", "issue", "-f", "value", "-c", "project_id"]);
        guards.push(prints(&project, account));
    }
    let servers = openstack(target, &["server", "list", "--limit", "-1", "-f", "value", "-c", "ID"]);
    guards.push(omits(&servers, target.vm.local()));
    guards
}
