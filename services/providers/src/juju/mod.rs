//! Juju, which runs on any cloud, and puts its own tags on that one's VMs.

mod commands;
mod ids;
mod meaning;
mod parse;
mod poll;
mod tags;

use formats::Format;
use ingest::live::SourceType;
use model::ClaimSummary;
use model::classify::{ClaimMeaning, Description, Origin};
use model::commands::{ClaimAction, ClaimTarget, Script};
use proto::Resource;

use crate::provider::{Orchestrator, Provider, Providers};

pub struct Juju;

impl Provider for Juju {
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

    fn tag_prefixes(&self) -> &'static [&'static str] {
        tags::PREFIXES
    }

    fn orchestrator(&self) -> Option<&dyn Orchestrator> {
        Some(self)
    }
}

impl Orchestrator for Juju {
    fn meaning(&self, record: &Resource, providers: Providers) -> Option<ClaimMeaning> {
        meaning::of(record, providers)
    }

    fn inspect(&self, claim: &ClaimSummary) -> Option<String> {
        (claim.api_group == ids::NAME).then(|| commands::inspect(claim))
    }

    fn scope_labelled(&self, label: &str) -> Option<String> {
        Some(ids::scope(label))
    }

    fn origin(&self, vm: &Description) -> Option<Origin> {
        tags::origin(vm)
    }

    fn script(&self, _: ClaimAction, target: ClaimTarget) -> Option<Script> {
        if target.record.api_group == ids::NAME { commands::removal(target) } else { None }
    }

    fn detach_flag(&self, claim: &ClaimSummary) -> Option<&'static str> {
        (claim.api_group == ids::NAME && claim.kind != ids::MODEL).then_some(commands::KEEP_INSTANCE)
    }
}
