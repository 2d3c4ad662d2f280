//! Kubernetes' formats.

use serde_json::{Value, json};

use crate::findings::Worker;
use crate::harness::{Json, Ledger, NOTHING, at};
use crate::sources::aws::Instance;
use crate::sources::kubernetes::{audit, deleting, list, machine, node, object, tainted};

fn lines(values: &[Value]) -> String {
    values.iter().map(|value| format!("{value}\n")).collect()
}

fn names(ledger: &Ledger) -> Vec<String> {
    ledger.json("claims").column("name").into_iter().map(String::from).collect()
}

#[test]
fn a_list_reads_the_same_as_yaml_and_as_the_apis_own() {
    let yaml = "
apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: 2026-02-10T07:00:00Z
    name: no
    uid: Node-no-1770706800000
  spec:
    providerID: aws:///us-west-2a/i-1
  status:
    conditions:
    - {type: Ready, status: 'True'}
kind: List
";
    let node = node("no", at("07:00"), "aws:///us-west-2a/i-1");
    let kindless = node.clone().with(json!({"kind": null, "apiVersion": null, "status": {"nodeInfo": {}}}));
    let of_api = json!({"kind": "NodeList", "apiVersion": "v1", "metadata": {}, "items": [kindless]});
    let [clean, of_yaml, of_api] = [list(&[&node]).to_string(), yaml.into(), of_api.to_string()].map(|content| {
        let ledger = Ledger::new();
        ledger.import(content, &format!("--cluster prod --complete --observed-at {}", at("08:00")));
        ledger.json("claims")
    });
    assert_eq!(clean.column("vm"), ["aws:i-1"]);
    assert_eq!([&of_yaml, &of_api], [&clean; 2]);
}

#[test]
fn a_list_is_dated_by_its_newest_heartbeat_and_says_so() {
    let beat =
        json!({"status": {"conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": at("08:04")}]}});
    let ledger = Ledger::new();
    let report = ledger.import(list(&[&node("a", at("07:00"), "").with(beat)]), "--cluster prod --complete");
    assert_eq!(
        report["notes"],
        json!(["input: 1 record in kubernetes:prod as of 2026-02-10T08:04:00Z (by its newest heartbeat); complete"])
    );
}

#[test]
fn a_read_ends_only_its_own_kinds_in_its_own_cluster() {
    let (worker, other) = (Worker::new(1, "07:00"), Worker::new(2, "07:00"));
    let ledger = worker.ledger();
    let read = |content: &Value, cluster, clock| {
        ledger.import(content, &format!("--complete --cluster {cluster} --observed-at {}", at(clock)))
    };
    read(&list(&[&node("far", at("07:00"), "")]), "test", "08:00");
    read(&other.node, "prod", "08:10");
    assert_eq!(names(&ledger), ["claim-1", "far", "node-1", "node-2"]);
    read(&list(&[&other.node]), "prod", "08:20");
    assert_eq!(names(&ledger), ["claim-1", "far", "node-2"]);
}

#[test]
fn a_taint_has_a_history() {
    let worker = Worker::new(1, "07:00");
    let ledger = worker.ledger();
    ledger.list_cluster("08:00", &[&worker.claim, &tainted(&worker.node, "dedicated")]);
    ledger.list_cluster("09:00", &[&worker.claim, &worker.node]);
    let taints = &ledger.json(&format!("claims --at {}", at("08:30")))["items"][1]["taints"];
    assert_eq!(*taints, json!([{"key": "dedicated", "value": null, "effect": "NoSchedule", "since": at("08:00")}]));
    assert!(ledger.json("show node-1")["timeline"].column("kind").ends_with(&["tainted", "untainted"]));
}

#[test]
fn an_audit_log_shows_a_machine_that_no_listing_caught() {
    let vm = Instance::of_machine("i-1", at("08:00"), "prod-worker-x7k2p");
    let machine = machine("prod-worker-x7k2p", at("08:00"), &vm.provider_id());
    let doomed = deleting(&machine, at("08:01"));
    let ledger = Ledger::new();
    ledger.import(lines(&[audit("create", at("08:00"), &machine), audit("delete", at("08:01"), &doomed)]), "");
    assert_eq!(names(&ledger), ["prod-worker-x7k2p"], "its finalizer keeps it");

    ledger.import(audit("patch", at("08:02"), &doomed.with(json!({"metadata": {"finalizers": []}}))), "");
    assert_eq!(names(&ledger), NOTHING);
    ledger.list_vms("08:30", &[&vm]);
    ledger.list_cluster("08:30", &[]);
    assert_eq!(ledger.findings(), ["confirmed orphan (released): i-1"]);
}

#[test]
fn an_audit_log_keeps_nothing_of_what_did_not_happen_or_is_secret() {
    let create = audit("create", at("08:00"), &node("a", at("08:00"), ""));
    let secret = object("v1", "Secret", "token", at("08:00")).with(json!({"data": {"token": "SECRET"}}));
    let ledger = Ledger::new();
    let events = [
        create.clone().with(json!({"stage": "RequestReceived"})),
        create.clone().with(json!({"responseStatus": {"code": 409}})),
        create.clone().with(json!({"requestURI": "/api/v1/nodes?dryRun=All"})),
        audit("create", at("08:00"), &secret),
    ];
    assert_eq!(
        ledger.import(json!({"apiVersion": "audit.k8s.io/v1", "kind": "EventList", "items": events}), "")["skipped"],
        4
    );

    let with_secrets = json!({"metadata": {"annotations": {"last-applied": "SECRET"}}, "spec": {"userData": "SECRET"}});
    ledger.list_cluster("09:00", &[&node("b", at("08:00"), "").with(with_secrets), &secret]);
    assert_eq!(names(&ledger), ["b"]);
    assert!(!ledger.text("events -o json").contains("SECRET"));
}

#[test]
fn a_saved_watch_adds_and_deletes() {
    let event = |kind, name| json!({"type": kind, "object": node(name, at("07:00"), "")});
    let bookmark = json!({"type": "BOOKMARK", "object": {"kind": "Node", "metadata": {"resourceVersion": "7"}}});
    let ledger = Ledger::new();
    ledger.list_cluster("07:30", &[&node("unmentioned", at("07:00"), "")]);
    let watch = lines(&[event("ADDED", "kept"), event("ADDED", "gone"), bookmark, event("DELETED", "gone")]);
    ledger.import(watch, &format!("--cluster prod --complete --observed-at {}", at("08:00")));
    assert_eq!(names(&ledger), ["kept", "unmentioned"]);
}

#[test]
fn a_must_gather_folder_is_one_listing_unless_a_file_of_it_is_damaged() {
    let vms = [("i-1", "prod-worker-x7k2p"), ("i-2", "prod-worker-b4n9d")]
        .map(|(id, name)| Instance::of_machine(id, at("07:00"), name));
    let machines = "gather/image/namespaces/openshift-machine-api/machine.openshift.io/machines";
    for (damaged, findings) in [(None, vec!["confirmed orphan (never-claimed): i-2"]), (Some("spec: [oops"), vec![])] {
        let ledger = Ledger::new();
        ledger.list_vms("08:00", &[&vms[0], &vms[1]]);
        let held = vms[0].provider_id();
        ledger.write("gather/image/timestamp", "2026-02-10 08:05:00.75 +0000 UTC m=+0.34\n");
        ledger.write(
            "gather/image/cluster-scoped-resources/core/nodes/a.yaml",
            node("a", at("07:00"), &held).to_string(),
        );
        ledger.write("gather/image/namespaces/default/core/secrets.yaml", "spec: [never read");
        ledger.write(&format!("{machines}/a.yaml"), machine("prod-worker-x7k2p", at("07:00"), &held).to_string());
        damaged.into_iter().for_each(|content| ledger.write(&format!("{machines}/b.yaml"), content));

        assert_eq!(ledger.run("import gather --complete").status, i32::from(damaged.is_some()));
        assert_eq!(ledger.findings(), findings);
    }
}

#[test]
fn the_other_lists_of_a_must_gather_are_neither_errors_nor_empty_listings() {
    let other =
        json!({"apiVersion": "apiserver.openshift.io/v1", "kind": "APIRequestCount", "metadata": {"name": "a"}});
    let index = json!({"apiVersion": "apidiscovery.k8s.io/v2", "items": [{"metadata": {}, "versions": []}], "kind": "APIGroupDiscoveryList"});
    let named = format!("--cluster prod --kinds nodes,pods --observed-at {}", at("08:05"));
    for flags in ["", &named] {
        let ledger = Ledger::new();
        for (file, content) in [
            ("timestamp", "2026-02-10 08:05:00.75 +0000 UTC m=+0.34\n".into()),
            ("cluster-scoped-resources/core/nodes/a.yaml", node("a", at("07:00"), "").to_string()),
            ("aggregated-discovery-apis.yaml", index.to_string()),
            ("requests/apirequestscounts.json", list(&[&other]).to_string()),
            ("pod_network_connectivity_check/podnetworkconnectivitychecks.yaml", list(&[]).to_string()),
            ("etcd_info/endpoint_health.json", "[]".into()),
        ] {
            ledger.write(&format!("gather/image/{file}"), content);
        }
        let run = ledger.run(&format!("import gather --complete {flags}"));
        assert_eq!((run.status, run.stderr.lines().count()), (0, 1), "{run:?}");
        assert_eq!(names(&ledger), ["a"]);
    }
}

#[test]
fn a_list_of_nodes_in_a_folder_is_refused_if_its_items_are_not_objects() {
    let ledger = Ledger::new();
    ledger.write("dump/nodes.json", json!({"apiVersion": "v1", "items": [{"a": 1}], "kind": "NodeList"}).to_string());
    assert!(ledger.refusal("import dump").contains("dump/nodes.json: record 1"));
}

#[test]
fn an_error_that_was_saved_in_place_of_a_list_is_refused_and_shows_as_a_blind_spot() {
    let ledger = Worker::new(1, "07:00").ledger();
    ledger.write("nodes.json", json!({"kind": "Status", "code": 403, "reason": "Forbidden"}).to_string());
    let import = format!("import nodes.json --complete --kinds nodes --cluster prod --observed-at {}", at("08:00"));
    assert!(ledger.refusal(&import).contains("403 Forbidden"));
    assert_eq!(names(&ledger), ["claim-1", "node-1"]);
    assert_eq!(ledger.json(&format!("sources --at {}", at("08:01")))["gaps"].column("kind"), ["partial"]);
}

#[test]
fn a_short_name_of_two_apis_is_refused_when_the_file_has_neither() {
    let (ledger, worker) = (Ledger::new(), Worker::new(1, "07:00"));
    let flags = format!("--complete --cluster prod --kinds nodes,machines --observed-at {}", at("08:00"));
    ledger.write("nodes.json", list(&[&worker.node]).to_string());
    let refusal = ledger.refusal(&format!("import nodes.json {flags}"));
    assert!(refusal.contains("machines.machine.openshift.io or machines.cluster.x-k8s.io"), "{refusal}");
    assert_eq!(ledger.json("sources")["items"], json!([]));

    ledger.import(list(&[&worker.node, &machine("prod-worker-x7k2p", at("07:00"), "")]), &flags);
    assert_eq!(ledger.json("sources").column("kind"), ["machines.machine.openshift.io", "nodes"]);
}
