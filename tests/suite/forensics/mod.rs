//! What comes after a finding: telling its story, counting its cost, silencing it and cleaning up.

mod ack;
mod cost;
mod foreign_text;
mod living;
mod plan;
mod replay;
mod waste;

use crate::findings::Worker;
use crate::harness::{Ledger, at};
use crate::sources::aws::Instance;

/// The VMs `i-1` and so on, launched at 08:00, and shown to be orphans at 08:30, beside a healthy worker.
pub fn with_orphans(configuration: &str, orphans: usize) -> Ledger {
    let orphan = |number| Instance::of_karpenter(&format!("i-{number}"), at("08:00"));
    with_these(configuration, &Vec::from_iter((1..=orphans).map(orphan)))
}

pub fn with_these(configuration: &str, orphans: &[Instance]) -> Ledger {
    let (ledger, worker) = (Ledger::configured(configuration), Worker::new(0, "06:00"));
    ledger.trail(&Vec::from_iter(orphans.iter().map(Instance::launch)));
    ledger.list_vms("08:30", &Vec::from_iter(orphans.iter().chain([&worker.vm])));
    ledger.list_cluster("08:30", &[&worker.claim, &worker.node]);
    ledger
}
