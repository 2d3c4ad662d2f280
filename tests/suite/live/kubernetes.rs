//! Watches and the audit webhook, against a real API server.

use std::collections::BTreeSet;
use std::time::Duration;

use reqwest::Method;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::api_server::{AUDIT_TOKEN, ApiServer, MACHINES, NODES};
use crate::harness::{Json, Ledger, NOTHING, Run, Server, block_on, eventually, free_port, now, repository};

const WATCH: &str = "[[source]]\ntype = 'kubernetes'\nevery = '1s'\n";

impl Ledger {
    /// Waits until a watch on each of the cluster's kinds has said that it is current.
    pub fn until_watching(&self) {
        let start = now();
        eventually("it watches", || {
            let sources = self.json("sources");
            let is_fresh =
                |it: &&Value| model::Time::parse(it["polled_at"].text()) > Some(start) && it["problem"].is_null();
            let pollers = sources["pollers"].items().iter().filter(is_fresh);
            (pollers.filter(|it| it["name"].text().starts_with("kubernetes/")).count()
                == providers::kinds_read().count())
            .then_some(())
        });
    }

    fn claims(&self) -> Vec<String> {
        let claims = self.json("claims");
        let brief = |claim: &Value| [vec![claim["name"].text()], claim["taints"].column("key")].concat().join(" ");
        let mut claims: Vec<String> = claims.items().iter().map(brief).collect();
        claims.sort();
        claims
    }

    fn until_claims(&self, claims: &[&str]) {
        eventually(&format!("the claims are {claims:?}"), || (self.claims() == claims).then_some(()));
    }
}

#[test]
fn a_taint_shows_by_watch_and_by_audit_with_who_set_it_and_counts_once() {
    let port = free_port();
    let Some(cluster) = ApiServer::start(Some(port)) else { return };
    let audit = "[[source]]\ntype = 'kubernetes-audit'\ncluster = 'prod'\n\
        [[token]]\nname = 'audit'\nscopes = ['ingest']\nsource = 'kubernetes-audit'\nenv = 'AUDIT'\n";
    let (both, watching) =
        (Ledger::configured(&[WATCH, audit].concat()).and_env([("AUDIT", AUDIT_TOKEN)]), Ledger::configured(WATCH));
    [&both, &watching].iter().for_each(|ledger| cluster.log_in(ledger));
    let tls = format!("--tls-cert {:?} --tls-key {:?}", cluster.files.path("certificate"), cluster.files.path("key"));
    let _servers = [
        Server::of(&both, &mut both.command(&format!("serve --listen 127.0.0.1:{port} {tls}"))),
        Server::start(&watching, "serve"),
    ];
    [&both, &watching].into_iter().for_each(Ledger::until_watching);

    cluster.add_node("node-1", "i-1");
    cluster.set_taints("node-1", &["example.com/drain"]);
    cluster.set_taints("node-1", &[]);
    for (ledger, by) in [(&watching, "-"), (&both, "alice")] {
        let timeline = eventually("the timeline has it all", || {
            let shown: Value = serde_json::from_str(&ledger.run("show node-1 -o json").stdout).ok()?;
            let is_whole = shown["timeline"].column("kind").contains(&"untainted")
                && shown["timeline"].column("by").last() == Some(&by);
            is_whole.then(|| shown["timeline"].clone())
        });
        assert_eq!(timeline.column("kind"), ["claimed", "tainted", "untainted"]);
        assert_eq!(timeline.column("by"), [by; 3]);
    }
    let events = both.json("events");
    assert!(["kubernetes-watch", "kubernetes-audit"].iter().all(|source| events.column("source").contains(source)));
}

#[test]
fn what_changed_while_either_side_was_down_is_caught_up() {
    let Some(mut cluster) = ApiServer::start(None) else { return };
    let ledger = Ledger::configured(WATCH);
    cluster.log_in(&ledger);
    (1..=3).for_each(|number| cluster.add_node(&format!("node-{number}"), &format!("i-{number}")));
    let mut server = Server::start(&ledger, "serve");
    ledger.until_watching();

    // No list can show a Machine that came and went, so this is the watch going on from its checkpoint.
    server.process.stop(Signal::KILL);
    cluster.add_machine("brief", "i-9");
    cluster.delete(MACHINES, "brief");
    cluster.set_taints("node-1", &["a"]);
    server = Server::start(&ledger, "serve");
    ledger.until_watching();
    assert_eq!(ledger.claims(), ["node-1 a", "node-2", "node-3"]);
    assert_eq!(ledger.json("show brief")["timeline"].column("kind"), ["claimed", "released"]);

    server.process.stop(Signal::KILL);
    cluster.delete(NODES, "node-2");
    cluster.set_taints("node-1", &["b"]);
    cluster.compact();
    server = Server::start(&ledger, "serve");
    ledger.until_watching();
    assert_eq!(ledger.claims(), ["node-1 b", "node-3"]);

    // A process that was paused finds a watch that ended well, but long ago.
    server.process.signal(Signal::STOP);
    std::thread::sleep(Duration::from_secs(2));
    cluster.add_node("node-4", "i-4");
    let added_at = now();
    std::thread::sleep(Duration::from_secs(5));
    server.process.signal(Signal::CONT);
    ledger.until_watching();
    let reads = ledger.json(&format!("events --subject scope:kubernetes:prod --from {added_at}"));
    let of_nodes: BTreeSet<&str> = reads.column("summary").into_iter().filter(|it| it.contains("nodes")).collect();
    assert_eq!(of_nodes, ["complete listing of nodes: 3"].into());
    cluster.delete(NODES, "node-4");

    let port = cluster.port;
    cluster.stop();
    eventually("it says so", || ledger.failures().contains("no answer from the API server").then_some(()));
    assert_eq!(ledger.run("leaks --check").status, 4);
    cluster.listen_on(free_port());
    cluster.delete(NODES, "node-3");
    cluster.listen_on(port);
    ledger.until_claims(&["node-1 b"]);
    ledger.until_watching();
    assert_eq!(ledger.json("verify")["ok"], true);
}

#[test]
fn the_manifests_are_accepted_their_role_is_enough_and_a_forbidden_kind_is_a_blind_spot() {
    let Some(cluster) = ApiServer::start(None) else { return };
    let ledger = Ledger::new().and_env([("PATH", "/bin:/usr/bin")]);
    let workload = std::fs::read_to_string(repository().join("deploy/kubernetes/vmledger.yaml")).unwrap();
    let manifests = format!("{}---\n{workload}", ledger.text("doctor --permissions kubernetes"));
    for object in serde_saphyr::from_multiple::<Value>(&manifests).unwrap() {
        let (version, namespace) = (object["apiVersion"].text(), object["metadata"]["namespace"].as_str());
        let root = if version == "v1" { "api" } else { "apis" };
        let namespace = namespace.map(|name| format!("/namespaces/{name}")).unwrap_or_default();
        let path =
            format!("/{root}/{version}{namespace}/{}s?fieldValidation=Strict", object["kind"].text().to_lowercase());
        let response = block_on(cluster.request(Method::POST, &path).json(&object).send()).unwrap();
        assert_eq!((response.status().as_u16(), response.headers().get("warning")), (201, None), "{path}");
        if let Some(configuration) = object["data"]["vmledger.toml"].as_str() {
            ledger.write("vmledger.toml", configuration);
        }
    }
    for (group, kind) in providers::kinds_read() {
        for verb in ["list", "watch", "delete"] {
            let attributes = json!({"group": group, "resource": format!("{}s", kind.to_lowercase()).replace("sss", "sses"), "verb": verb});
            let review =
                json!({"spec": {"user": "system:serviceaccount:vmledger:vmledger", "resourceAttributes": attributes}});
            let is_allowed = || {
                cluster.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review)["status"]["allowed"]
                    == true
            };
            eventually("the role applies", || (is_allowed() == (verb != "delete")).then_some(()));
        }
    }

    let token = cluster.create("/api/v1/namespaces/vmledger/serviceaccounts/vmledger/token", &json!({"spec": {}}));
    let version = "client.authentication.k8s.io/v1";
    let credential =
        json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": token["status"]["token"]}});
    let plugin =
        json!({"apiVersion": version, "command": "sh", "args": ["plugin"], "env": [{"name": "A", "value": "hush"}]});
    ledger.write("plugin", format!("echo '{credential}'"));
    ledger.write(".kube/config", cluster.kubeconfig(json!({"exec": plugin})));
    (0..501).for_each(|number| cluster.add_node(&format!("node-{number}"), &format!("i-{number}")));
    assert_eq!(ledger.ailments(), NOTHING);
    ledger.text("scan");
    assert_eq!(ledger.claims().len(), 501);

    ledger.write("plugin", "echo hush; echo 'the session has expired' >&2; exit 1");
    ledger.refusal("scan");
    assert!(ledger.failures().ends_with("plugin has failed: the session has expired") && !ledger.keeps("hush"));

    ledger.write(".kube/config", cluster.kubeconfig(json!({"token": "nobody-token"})));
    let by_proxy = Run::of(ledger.command("scan").env("HTTPS_PROXY", "socks4://user:hush@127.0.0.1:1"));
    assert!(by_proxy.stdout.contains("the proxy's URL must begin") && !ledger.keeps("hush"), "{by_proxy:?}");
    assert_eq!(ledger.run("scan --check").status, 4);
    assert!(ledger.failures().contains("kubernetes/nodes failed: the login may not list nodes"));
    assert_eq!((ledger.ailments().len(), ledger.claims().len()), (4, 501));
}

#[test]
fn a_label_that_comes_to_mean_another_cluster_is_refused() {
    let (Some(first), Some(second)) = (ApiServer::start(None), ApiServer::start(None)) else { return };
    first.add_node("node-1", "i-1");
    second.add_node("node-2", "i-2");
    let switched = || {
        let ledger = Ledger::configured(WATCH);
        first.log_in(&ledger);
        ledger.text("scan");
        second.log_in(&ledger);
        ledger.refusal("scan");
        assert!(ledger.failures().contains("\"prod\" has come to mean another cluster: `kube-system` has another UID"));
        assert_eq!(ledger.claims(), ["node-1"]);
        ledger
    };

    let ledger = switched();
    ledger.write("vmledger.toml", format!("{WATCH}name = 'renamed'"));
    ledger.refusal("scan");
    assert_eq!(ledger.claims(), ["node-1"]);
    let uid = &second.get("/api/v1/namespaces/kube-system")["metadata"]["uid"];
    ledger.write("vmledger.toml", format!("{WATCH}identity = {uid}"));
    ledger.text("scan");
    assert_eq!(ledger.claims(), ["node-2"]);

    let ledger = switched();
    ledger.text("retire prod --force");
    ledger.text("scan");
    assert_eq!(ledger.claims(), ["node-2"]);

    // This login may not read `kube-system`.
    ledger.write(".kube/config", first.kubeconfig(json!({"token": "nobody-token"})));
    ledger.refusal("scan");
    assert!(ledger.failures().contains("its server has another CA"));
}

#[test]
fn a_watch_lists_afresh_from_time_to_time() {
    let Some(cluster) = ApiServer::start(None) else { return };
    let ledger = Ledger::configured(&format!("{WATCH}relist = '1s'"));
    cluster.log_in(&ledger);
    let lists = || {
        let metrics = block_on(async { cluster.request(Method::GET, "/metrics").send().await?.text().await }).unwrap();
        let parts = ["apiserver_request_total{", r#"resource="machinesets""#, r#"verb="LIST""#];
        let counts = metrics.lines().filter(|line| parts.iter().all(|part| line.contains(part)));
        counts.map(|line| line.rsplit(' ').next().unwrap().parse::<u32>().unwrap()).sum::<u32>()
    };
    let _server = Server::start(&ledger, "serve");
    ledger.until_watching();
    let before = lists();
    eventually("it has listed twice more", || (lists() >= before + 2).then_some(()));
    cluster.add_node("node-1", "i-1");
    ledger.until_claims(&["node-1"]);
}
