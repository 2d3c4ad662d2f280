//! A plan is run by a real shell, with the real `aws` and `kubectl`, against moto and a real API server.

use std::process::Command;

use serde_json::json;

use super::api_server::{ApiServer, MACHINES};
use super::moto::{Moto, element};
use crate::harness::{Json, Ledger, NOTHING, Run, installed};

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

#[test]
fn what_a_deleted_cluster_has_left_is_deleted_and_what_is_meant_to_stay_is_not() {
    let (Some(moto), Some(mut cluster)) = (Moto::start(), ApiServer::start(None)) else { return };
    let of_aws = "stale_after = '1ms'\n[grace]\nleftover = '0s'\n[[source]]\ntype = 'aws'\nregions = ['us-west-2']\nlookup_events = false\n";
    let ledger = Ledger::configured(&format!("{of_aws}[[source]]\ntype = 'kubernetes'\n")).and_env(moto.variables());
    cluster.log_in(&ledger);
    let owned = ("kubernetes.io/cluster/prod", "owned");
    let worker = moto.launch_in(
        "us-west-2",
        "m5.large",
        &[owned, ("aws:eks:cluster-name", "prod"), ("aws:autoscaling:groupName", "workers")],
    );
    let eks = json!({"name": "prod", "roleArn": "arn:aws:iam::123456789012:role/eks", "resourcesVpcConfig": {}});
    moto.post("eks", ("/clusters", ""), eks);
    cluster.add_node("node-1", &worker);
    let [left, retained, scaled_down] = ["left", "retained", "scaled-down"].map(|name| {
        let id = element(
            &moto.call("ec2", "CreateVolume", &[("AvailabilityZone", "us-west-2a"), ("Size", "10")]),
            "volumeId",
        );
        moto.tag(&id, &[owned, ("CSIVolumeName", name)]);
        id
    });
    cluster.add_volume("left", &left, "Delete");
    cluster.add_volume("retained", &retained, "Retain");
    let address = element(&moto.call("ec2", "AllocateAddress", &[("Domain", "vpc")]), "allocationId");
    moto.tag(&address, &[owned]);
    let balancer = [
        ("Version", "2012-06-01"),
        ("LoadBalancerName", "front"),
        ("AvailabilityZones.member.1", "us-west-2a"),
        ("Listeners.member.1.Protocol", "TCP"),
        ("Listeners.member.1.LoadBalancerPort", "80"),
        ("Listeners.member.1.InstancePort", "80"),
        ("Tags.member.1.Key", owned.0),
        ("Tags.member.1.Value", owned.1),
        ("Tags.member.2.Key", "kubernetes.io/service-name"),
        ("Tags.member.2.Value", "default/front"),
    ];
    moto.call("elasticloadbalancing", "CreateLoadBalancer", &balancer);
    cluster.create(
        "/api/v1/namespaces/default/services",
        &json!({"metadata": {"name": "front"}, "spec": {"type": "LoadBalancer", "ports": [{"port": 80}]}}),
    );

    // The StatefulSet is in a cluster that stays. Its disk was restored there, and so has the other's tags.
    let successor = ApiServer::start(None).unwrap();
    successor.add_volume("data-db-2", &scaled_down, "Delete");
    ledger.write("successor", successor.kubeconfig(json!({"token": "alice-token"})).replace("prod", "next"));
    let of_successor = "[[source]]\ntype = 'kubernetes'\nname = 'next'\nkubeconfig = 'successor'\n";
    ledger.write("vmledger.toml", format!("{of_aws}{of_successor}[[source]]\ntype = 'kubernetes'\n"));
    ledger.text("scan");
    assert_eq!(ledger.findings(), NOTHING);

    cluster.stop();
    moto.terminate(&worker);
    moto.delete("eks", "/clusters/prod");
    ledger.write("vmledger.toml", format!("{of_aws}{of_successor}"));
    ledger.text("scan");
    ledger.text("scan");
    let mut expected = [&address, "front", &left].map(|id| format!("confirmed leftover: {id}"));
    expected.sort();
    assert_eq!(ledger.findings(), expected, "{}", ledger.text("leaks"));

    let script = ledger.text("plan");
    let ran = run(&script, &ledger, &moto, &[]);
    assert_eq!((ran.status, &*ran.stderr), (0, ""), "{script}");
    assert!(
        moto.call("ec2", "DescribeSnapshots", &[("Filter.1.Name", "volume-id"), ("Filter.1.Value.1", &left)])
            .contains("snap-")
    );
    ledger.text("scan");
    assert_eq!(ledger.findings(), NOTHING);
    let mut spared = [retained, scaled_down];
    spared.sort();
    assert_eq!(ledger.json("resources --where 'size(resource.tags) > 1'").column("provider_id"), spared);
}
