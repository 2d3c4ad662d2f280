//! The `aws` commands that clean up, and their guards.

use model::commands::{Script, VmCommands, VmTarget};
use model::{Place, VmId};

use crate::shell::{command, flag, lists_only, prints};

pub const COMMANDS: VmCommands = VmCommands { verb: "terminate", end, stop, is_unchanged, is_gone, remove_group };

const STATE: &str = "Reservations[].Instances[].State.Name";
const TAGS: &str = "join(', ', sort(Reservations[].Instances[].Tags[].join('=', [Key, Value])))";

pub fn aws(place: &Place, words: &[&str]) -> String {
    command(&[&["aws"], words, &flag("--region", place.region.as_deref())].concat())
}

pub fn ask(place: &Place, words: &[&str], query: &str) -> String {
    aws(place, &[words, &["--query", query, "--output", "text"]].concat())
}

/// No command names its account, so the login decides which that is.
pub fn in_account(place: &Place, guards: impl IntoIterator<Item = String>) -> Vec<String> {
    let login =
        place.account.as_ref().map(|account| prints(&ask(place, &["sts", "get-caller-identity"], "Account"), account));
    login.into_iter().chain(guards).collect()
}

fn end(&VmTarget { vm, place, group, .. }: &VmTarget) -> Option<String> {
    Some(match group {
        None => aws(place, &["ec2", "terminate-instances", "--instance-ids", vm.local()]),
        Some(_) => {
            let terminate = "terminate-instance-in-auto-scaling-group";
            aws(
                place,
                &["autoscaling", terminate, "--instance-id", vm.local(), "--no-should-decrement-desired-capacity"],
            )
        }
    })
}

fn stop(&VmTarget { vm, place, .. }: &VmTarget) -> Option<String> {
    Some(aws(place, &["ec2", "stop-instances", "--instance-ids", vm.local()]))
}

fn is_unchanged(&VmTarget { vm, place, is_stopped, tags, .. }: &VmTarget) -> Vec<String> {
    let describe = |query| ask(place, &["ec2", "describe-instances", "--instance-ids", vm.local()], query);
    let mut tags: Vec<String> = tags.iter().map(|(key, value)| format!("{key}={value}")).collect();
    tags.sort_unstable();
    let state = if is_stopped { "stopped" } else { "running" };
    in_account(place, [prints(&describe(STATE), state), prints(&describe(TAGS), &tags.join(", "))])
}

fn is_gone(&VmTarget { vm, place, .. }: &VmTarget) -> Vec<String> {
    let (own, alive) = (
        format!("Name=instance-id,Values={}", vm.local()),
        "Name=instance-state-name,Values=pending,running,stopping,stopped",
    );
    in_account(place, [prints(&ask(place, &["ec2", "describe-instances", "--filters", &own, alive], STATE), "")])
}

fn remove_group(&VmTarget { place, group, .. }: &VmTarget, members: &[VmId]) -> Option<Script> {
    let describe = ["autoscaling", "describe-auto-scaling-groups", "--auto-scaling-group-names", group?];
    let listed = ask(place, &describe, "AutoScalingGroups[].Instances[].[InstanceId]");
    let delete = ["autoscaling", "delete-auto-scaling-group", "--auto-scaling-group-name", group?, "--force-delete"];
    Some(Script {
        guards: in_account(place, [lists_only(&listed, members.iter().map(VmId::local))]),
        commands: vec![aws(place, &delete)],
    })
}
