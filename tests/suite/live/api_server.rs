//! A real kube-apiserver, on a real etcd.

use std::path::PathBuf;
use std::process::Command;

use reqwest::{Certificate, Method, RequestBuilder};
use serde_json::{Value, json};

use crate::harness::{Answer, Json, Ledger, Process, Run, block_on, eventually, free_port, installed, repository};

pub const MACHINES: &str = "/apis/machine.openshift.io/v1beta1/namespaces/default/machines";
pub const MACHINE_SETS: &str = "/apis/machine.openshift.io/v1beta1/namespaces/default/machinesets";
pub const NODES: &str = "/api/v1/nodes";
pub const AUDIT_TOKEN: &str = "the-audit-webhooks-token";

pub struct ApiServer {
    /// `None` while it is down.
    process: Option<Process>,
    pub port: u16,
    _etcd: Process,
    etcd_url: String,
    programs: PathBuf,
    /// Has its `certificate` and `key`.
    pub files: Ledger,
}

impl ApiServer {
    /// It has OpenShift's Machine API. Given a port, it sends its audit events there.
    pub fn start(audit_port: Option<u16>) -> Option<Self> {
        let (programs, files) = (installed("kubernetes")?, Ledger::new());
        files.certify();
        files.write("tokens.csv", "alice-token,alice,1,system:masters\nnobody-token,nobody,2\n");
        if let Some(port) = audit_port {
            let url = format!("https://127.0.0.1:{port}/v1/webhooks/kubernetes-audit");
            files.write("audit", kubeconfig(&url, &files, json!({"token": AUDIT_TOKEN})));
        }
        let [etcd_url, peer_url] = [(); 2].map(|()| format!("http://127.0.0.1:{}", free_port()));
        let mut etcd = Command::new(programs.join("etcd"));
        etcd.args(["--unsafe-no-fsync", "--listen-client-urls", &etcd_url, "--advertise-client-urls", &etcd_url]);
        let etcd =
            Process::start(etcd.args(["--listen-peer-urls", &peer_url]).current_dir(files.path("")), &files.path(""));
        let mut server = Self { process: None, port: 0, _etcd: etcd, etcd_url, programs, files };
        server.listen_on(free_port());
        for kind in ["Machine", "MachineSet"] {
            let plural = format!("{}s", kind.to_lowercase());
            let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
            let definition = json!({"metadata": {"name": format!("{plural}.machine.openshift.io")}, "spec": {
                "group": "machine.openshift.io",
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": [{"name": "v1beta1", "served": true, "storage": true, "schema": schema}],
            }});
            server.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &definition);
        }
        server.until_ok(&[MACHINES, MACHINE_SETS]);
        Some(server)
    }

    pub fn stop(&mut self) {
        self.process = None;
    }

    /// Starts a server on the same etcd, in the place of any other.
    pub fn listen_on(&mut self, port: u16) {
        let mut command = Command::new(self.programs.join("kube-apiserver"));
        let flags = "--bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none \
            --tls-cert-file=certificate --tls-private-key-file=key --token-auth-file=tokens.csv --authorization-mode=RBAC \
            --service-cluster-ip-range=10.0.0.0/24 --service-account-issuer=test --service-account-key-file=key \
            --service-account-signing-key-file=key --watch-cache=false --disable-admission-plugins=TaintNodesByCondition";
        command.args(flags.split_whitespace()).current_dir(self.files.path(""));
        command.args([format!("--etcd-servers={}", self.etcd_url), format!("--secure-port={port}")]);
        if self.files.path("audit").exists() {
            command.args([
                "--audit-webhook-config-file=audit",
                "--audit-webhook-batch-max-wait=200ms",
                "--audit-policy-file",
            ]);
            command.arg(repository().join("deploy/audit-policy.yaml"));
        }
        self.stop();
        (self.process, self.port) = (Some(Process::start(&mut command, &self.files.path(""))), port);
        self.until_ok(&["/readyz"]);
    }

    fn until_ok(&self, paths: &[&str]) {
        let is_ok = |path: &&str| block_on(self.request(Method::GET, path).send()).is_ok_and(|it| it.status() == 200);
        eventually("the API server answers", || paths.iter().all(is_ok).then_some(()));
    }

    pub fn kubeconfig(&self, user: Value) -> String {
        kubeconfig(&format!("https://127.0.0.1:{}", self.port), &self.files, user)
    }

    /// The ledger's current context becomes this cluster's, as its admin.
    pub fn log_in(&self, ledger: &Ledger) {
        ledger.write(".kube/config", self.kubeconfig(json!({"token": "alice-token"})));
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let certificate = Certificate::from_pem(&std::fs::read(self.files.path("certificate")).unwrap()).unwrap();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([certificate]).build().unwrap();
        client.request(method, format!("https://127.0.0.1:{}{path}", self.port)).bearer_auth("alice-token")
    }

    #[track_caller]
    pub fn create(&self, path: &str, object: &Value) -> Value {
        let answer = Answer::to(self.request(Method::POST, path).json(object));
        assert_eq!(answer.status, 201, "{}", answer.body);
        answer.body
    }

    pub fn get(&self, path: &str) -> Value {
        Answer::to(self.request(Method::GET, path)).ok()
    }

    pub fn delete(&self, path: &str, name: &str) {
        Answer::to(self.request(Method::DELETE, &format!("{path}/{name}"))).ok();
    }

    pub fn add_node(&self, name: &str, instance: &str) {
        self.create(
            NODES,
            &json!({"metadata": {"name": name}, "spec": {"providerID": format!("aws:///us-west-2a/{instance}")}}),
        );
    }

    pub fn add_machine(&self, name: &str, instance: &str) {
        let spec = json!({"providerID": format!("aws:///us-west-2a/{instance}")});
        self.create(MACHINES, &openshift("Machine", name).with(json!({"spec": spec})));
    }

    pub fn add_volume(&self, name: &str, disk: &str, policy: &str) {
        let spec = json!({
            "capacity": {"storage": "10Gi"}, "accessModes": ["ReadWriteOnce"], "persistentVolumeReclaimPolicy": policy,
            "csi": {"driver": "ebs.csi.aws.com", "volumeHandle": disk}, "claimRef": {"namespace": "default", "name": name},
        });
        self.create("/api/v1/persistentvolumes", &json!({"metadata": {"name": name}, "spec": spec}));
    }

    pub fn add_machine_set(&self, name: &str, replicas: u32) {
        self.create(MACHINE_SETS, &openshift("MachineSet", name).with(json!({"spec": {"replicas": replicas}})));
    }

    pub fn set_taints(&self, node: &str, keys: &[&str]) {
        let taints: Value = keys.iter().map(|key| json!({"key": key, "effect": "NoSchedule"})).collect();
        let patch = self
            .request(Method::PATCH, &format!("{NODES}/{node}"))
            .header("content-type", "application/merge-patch+json");
        Answer::to(patch.body(json!({"spec": {"taints": taints}}).to_string())).ok();
    }

    /// Makes etcd forget every change so far, so that no watch can go on from before.
    pub fn compact(&self) {
        let nodes = self.get(NODES);
        let mut command = Command::new(self.programs.join("etcdctl"));
        command.args(["--endpoints", &self.etcd_url, "compact", nodes["metadata"]["resourceVersion"].text()]);
        assert_eq!(Run::of(command.env_clear().env("ETCDCTL_API", "3")).status, 0);
    }
}

fn openshift(kind: &str, name: &str) -> Value {
    let labels = json!({"machine.openshift.io/cluster-api-cluster": "prod"});
    json!({"apiVersion": "machine.openshift.io/v1beta1", "kind": kind, "metadata": {"name": name, "labels": labels}})
}

fn kubeconfig(url: &str, files: &Ledger, user: Value) -> String {
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "prod",
        "contexts": [{"name": "prod", "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": {"server": url, "certificate-authority": files.path("certificate")}}],
        "users": [{"name": "it", "user": user}],
    });
    config.to_string()
}
