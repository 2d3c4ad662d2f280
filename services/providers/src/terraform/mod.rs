//! Terraform and OpenTofu, whose states claim VMs and resources on any cloud.

mod commands;
mod ids;
mod meaning;
mod parse;
mod poll;
mod types;

use formats::Format;
use ingest::live::{Source, SourceType};
use model::ClaimSummary;
use model::classify::{ClaimMeaning, Owner};
use model::commands::{ClaimAction, ClaimTarget, Script};
use proto::Resource;

use crate::aws;
use crate::provider::{Orchestrator, Provider, Providers};

pub struct Terraform;

impl Provider for Terraform {
    fn name(&self) -> &'static str {
        ids::NAME
    }

    fn format(&self) -> Format {
        parse::FORMAT
    }

    fn source_types(&self) -> &'static [SourceType] {
        poll::TYPES
    }

    fn policy(&self, sources: &[&Source]) -> Option<String> {
        let reads_s3 = sources.iter().any(|source| !source.permissions().is_empty());
        Some(if reads_s3 {
            aws::policy(sources)
        } else {
            "No source reads states from S3, so none needs a policy.\n".into()
        })
    }

    fn orchestrator(&self) -> Option<&dyn Orchestrator> {
        Some(self)
    }
}

impl Orchestrator for Terraform {
    fn meaning(&self, record: &Resource, providers: Providers) -> Option<ClaimMeaning> {
        (record.api_group == ids::NAME).then(|| meaning::of(record, providers))
    }

    fn inspect(&self, claim: &ClaimSummary) -> Option<String> {
        (claim.api_group == ids::NAME).then(|| commands::inspect(claim))
    }

    fn declarative_owner(&self, scope: &str) -> Option<Owner> {
        scope.starts_with(&ids::scope("")).then_some(meaning::TERRAFORM)
    }

    fn script(&self, _: ClaimAction, target: ClaimTarget) -> Option<Script> {
        if target.record.api_group == ids::NAME { commands::removal(target.record) } else { None }
    }
}
