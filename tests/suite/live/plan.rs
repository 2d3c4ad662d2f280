//! A plan is run by a real shell, with the real `aws` and `kubectl`, against moto and a real API server.

use std::process::Command;

use serde_json::json;

use super::api_server::{ApiServer, MACHINES};
use super::moto::{Moto, element};
use crate::harness::{Json, Ledger, Run, installed};

const HASTY: &str = "[[source]]\ntype = 'aws'\nregions = ['us-west-2']\nlookup_events = false\n[[source]]\ntype = 'kubernetes'\n[grace]\norphan = '0s'\nghost = '0s'\n";

fn run(script: &str, ledger: &Ledger, moto: &Moto, more_variables: &[(&str, &str)]) -> Run {
    let [aws, kubectl] = ["python", "kubernetes"].map(|peer| installed(peer).unwrap());
    let path = format!("{}:{}:/usr/bin:/bin", aws.display(), kubectl.display());
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", script]).env_clear().env("PATH", path).env("HOME", ledger.path(""));
    Run::of(shell.env("AWS_EC2_METADATA_DISABLED", "true").envs(moto.variables()).envs(more_variables.iter().copied()))
}

fn state(moto: &Moto, id: &str) -> String {
    let description = moto.call("ec2", "DescribeInstances", &[("InstanceId.1", id)]);
    element(description.split_once("<instanceState>").unwrap().1, "name")
}

#[test]
fn it_cleans_up_and_passes_over_what_has_changed_meanwhile() {
    let (Some(moto), Some(cluster)) = (Moto::start(), ApiServer::start(None)) else { return };
    let ledger = Ledger::configured(HASTY).and_env(moto.variables());
    cluster.log_in(&ledger);
    let [healthy, ended, leaked, adopted, renamed] =
        ["bbbbb", "ccccc", "ddddd", "fffff", "ggggg"].map(|it| moto.launch(&format!("prod-worker-{it}")));
    cluster.add_machine("prod-worker-bbbbb", &healthy);
    cluster.add_node("node-1", &healthy);
    cluster.add_machine("prod-worker-ccccc", &ended);
    ledger.text("scan");
    moto.terminate(&ended);
    ledger.text("scan");
    ledger.text("scan");
    assert_eq!(ledger.json("plan").column("withheld"), ["-"; 4], "{}", ledger.text("plan"));
    let script = ledger.text("plan");

    cluster.add_machine("prod-worker-fffff", &adopted);
    moto.call(
        "ec2",
        "CreateTags",
        &[("ResourceId.1", &renamed), ("Tag.1.Key", "Name"), ("Tag.1.Value", "DO-NOT-DELETE")],
    );
    let ran = run(&script, &ledger, &moto, &[]);
    assert_eq!((ran.status, ran.stderr.matches("Passed over").count()), (0, 2), "{script}{ran:?}");
    let states = [&healthy, &leaked, &adopted, &renamed].map(|id| state(&moto, id));
    assert_eq!(states, ["running", "terminated", "running", "running"]);
    let machines = cluster.get(MACHINES);
    let names: Vec<&str> = machines.items().iter().map(|machine| machine["metadata"]["name"].text()).collect();
    assert_eq!(names, ["prod-worker-bbbbb", "prod-worker-fffff"]);
}

#[test]
fn it_stops_an_orphan_only_when_logged_in_to_its_account() {
    let (Some(moto), Some(cluster)) = (Moto::start(), ApiServer::start(None)) else { return };
    let ledger = Ledger::configured(HASTY).and_env(moto.variables());
    cluster.log_in(&ledger);
    let [healthy, leaked] = ["prod-worker-bbbbb", "prod-worker-ccccc"].map(|name| moto.launch(name));
    cluster.add_machine("prod-worker-bbbbb", &healthy);
    cluster.add_node("node-1", &healthy);
    ledger.text("scan");
    ledger.text("scan");
    let script = ledger.text("plan --action stop");

    let role = [("RoleArn", "arn:aws:iam::444455556666:role/other"), ("RoleSessionName", "test")];
    let key = element(&moto.call("sts", "AssumeRole", &role), "AccessKeyId");
    let elsewhere = run(&script, &ledger, &moto, &[("AWS_ACCESS_KEY_ID", &key)]);
    assert_eq!(
        json!([elsewhere.stderr.lines().count(), state(&moto, &leaked)]),
        json!([1, "running"]),
        "{elsewhere:?}"
    );
    let ran = run(&script, &ledger, &moto, &[]);
    assert_eq!([&healthy, &leaked].map(|id| state(&moto, id)), ["running", "stopped"], "{script}{ran:?}");
}
