//! The `openstack` commands that clean up, and their guards.

use ledger::vocabulary::{Disposal, VmCommands};

use crate::shell::{command, flag, omits, prints};

pub const COMMANDS: VmCommands = VmCommands {
    end: |disposal| Some(openstack(disposal, &["server", "delete", disposal.vm.local()])),
    stop: |disposal| Some(openstack(disposal, &["server", "stop", disposal.vm.local()])),
    is_unchanged,
    is_gone,
    ..VmCommands::NONE
};

fn openstack(Disposal { place, .. }: &Disposal, words: &[&str]) -> String {
    command(&[&["openstack"], words, &flag("--os-region-name", &place.region)].concat())
}

/// No other cloud has a server of this UUID, so finding it also checks the login.
fn is_unchanged(disposal: &Disposal) -> Vec<String> {
    let field = |name| openstack(disposal, &["server", "show", disposal.vm.local(), "-f", "value", "-c", name]);
    let mut guards = Vec::new();
    if !disposal.name.is_empty() {
        guards.push(prints(&field("name"), disposal.name));
    }
    // A server that is started again is wanted. One that has failed since is still the same orphan.
    guards.push(omits(&field("status"), if disposal.is_stopped { "ACTIVE" } else { "SHUTOFF" }));
    guards
}

/// Another project's list would lack it too.
fn is_gone(disposal: &Disposal) -> Vec<String> {
    let mut guards = Vec::new();
    if !disposal.place.account.is_empty() {
        let project = openstack(disposal, &["token", "issue", "-f", "value", "-c", "project_id"]);
        guards.push(prints(&project, &disposal.place.account));
    }
    let servers = openstack(disposal, &["server", "list", "--limit", "-1", "-f", "value", "-c", "ID"]);
    guards.push(omits(&servers, disposal.vm.local()));
    guards
}
