//! Each kind of finding: what opens it, what closes it, and the healthy states that look most like it.

mod double_claim;
mod ghost;
mod launch_storm;
mod leftover;
mod never_joined;
mod orphan;
mod proof;
mod rule;
mod stuck;
mod untagged;

use serde_json::Value;

use crate::harness::{Ledger, at};
use crate::sources::aws::Instance;
use crate::sources::kubernetes::{node, node_claim};

/// A healthy VM of the cluster `prod`, with its NodeClaim and its Node.
pub struct Worker {
    pub vm: Instance,
    pub claim: Value,
    pub node: Value,
}

impl Worker {
    pub fn new(number: u8, launched: &str) -> Self {
        let vm = Instance::of_karpenter(&format!("i-{number}"), at(launched));
        let claim = node_claim(&format!("claim-{number}"), at(launched), &vm.provider_id());
        Self { node: node(&format!("node-{number}"), at(launched), &vm.provider_id()), claim, vm }
    }

    pub fn on_eks(self) -> Self {
        Self { vm: self.vm.tag("eks:eks-cluster-name", "prod"), ..self }
    }

    /// A ledger that has read this worker alone, on both sides, at 07:30.
    pub fn ledger(&self) -> Ledger {
        let ledger = Ledger::new();
        ledger.list_vms("07:30", &[&self.vm]);
        ledger.list_cluster("07:30", &[&self.claim, &self.node]);
        ledger
    }
}
