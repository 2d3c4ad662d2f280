//! Pollers and webhooks: against real servers where there are any, and else against fakes.

pub mod api_server;
mod aws;
mod aws_limits;
mod azure;
mod commands;
mod estate;
mod gcp;
mod juju;
mod kubernetes;
mod maas;
mod magnum;
pub mod moto;
mod notifications;
mod nova;
mod openstack;
mod plan;
mod proxmox;
mod pushes;
mod rabbitmq;
mod real_openstack;
mod schema;
mod terraform;
mod vsphere;
mod webhooks;

use crate::harness::{Json, Ledger};

impl Ledger {
    /// What `doctor` says of each check that fails.
    #[track_caller]
    fn ailments(&self) -> Vec<String> {
        let run = self.run("doctor -o json");
        let checks: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
        assert_eq!(run.status, i32::from(checks["ok"] == false));
        let failed = checks.items().iter().filter(|check| check["ok"] == false);
        failed.map(|check| format!("{}: {}", check["name"].text(), check["detail"].text())).collect()
    }

    /// Those whose VMs have been listed.
    fn scopes(&self) -> Vec<String> {
        let sources = self.json("sources");
        sources
            .items()
            .iter()
            .filter(|source| source["kind"] == "vms")
            .map(|source| source["scope"].text().into())
            .collect()
    }

    /// Whether the log has the text.
    fn keeps(&self, text: &str) -> bool {
        self.text("events -o json").contains(text) || self.text("sources -o json").contains(text)
    }
}
