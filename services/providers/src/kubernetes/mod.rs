//! Kubernetes: Nodes, waiting Pods, what holds disks and load balancers, and the objects of each controller in [`crate::owners`].

mod commands;
mod ids;
mod kinds;
mod meaning;
mod parse;
mod poll;
mod provider_id;
mod taints;

use formats::Format;
use ingest::live::{Source, SourceType};
use model::ClaimSummary;
use model::classify::{ClaimKind, ClaimMeaning};
use model::commands::{ClaimAction, ClaimTarget, Script};
use proto::Resource;

use crate::provider::{Orchestrator, Provider, Providers};
pub use kinds::kinds_read;
pub use provider_id::pointer;
pub use taints::{taint_advice, taint_meaning};

pub struct Kubernetes;

impl Provider for Kubernetes {
    fn name(&self) -> &'static str {
        ids::NAME
    }

    fn format(&self) -> Format {
        parse::FORMAT
    }

    fn source_types(&self) -> &'static [SourceType] {
        poll::TYPES
    }

    fn has_login(&self) -> bool {
        poll::has_login()
    }

    fn policy(&self, _: &[&Source]) -> Option<String> {
        Some(include_str!("../../../../deploy/kubernetes/role.yaml").into())
    }

    fn orchestrator(&self) -> Option<&dyn Orchestrator> {
        Some(self)
    }
}

impl Orchestrator for Kubernetes {
    fn meaning(&self, record: &Resource, providers: Providers) -> Option<ClaimMeaning> {
        meaning::of(record, providers)
    }

    fn inspect(&self, claim: &ClaimSummary) -> Option<String> {
        commands::inspect(claim)
    }

    fn scope_labelled(&self, label: &str) -> Option<String> {
        Some(ids::scope(label))
    }

    fn script(&self, action: ClaimAction, target: ClaimTarget) -> Option<Script> {
        commands::script(action, target)
    }

    fn is_resource_unclaimed(&self, listed_as: &str, label: &str, handle: &str) -> Option<String> {
        commands::is_resource_unclaimed(listed_as, label, handle)
    }

    fn is_unclaimed(&self, kind: ClaimKind, label: &str, id: &str) -> Option<String> {
        commands::is_unclaimed(kind, label, id)
    }
}
