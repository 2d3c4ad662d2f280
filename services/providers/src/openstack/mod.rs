//! OpenStack. Nova has VMs, and Heat and Magnum have claims on them.

mod commands;
mod ids;
mod meaning;
mod parse;
mod poll;
mod resources;
mod tags;

use formats::Format;
use ingest::live::SourceType;
use model::classify::{ClaimMeaning, Description, Origin, VmTraits};
use model::commands::VmCommands;
use model::{ClaimSummary, Place, VmId};
use proto::Resource;

use crate::provider::{Cloud, Orchestrator, Provider, Providers, Resources};

pub struct OpenStack;

impl Provider for OpenStack {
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

    fn cloud(&self) -> Option<&dyn Cloud> {
        Some(self)
    }

    fn orchestrator(&self) -> Option<&dyn Orchestrator> {
        Some(self)
    }

    fn is_vague_scope(&self, scope: &str) -> bool {
        ids::is_vague_scope(scope)
    }
}

impl Cloud for OpenStack {
    fn traits(&self) -> VmTraits {
        VmTraits { can_call_off_deletion: true, ..VmTraits::USUAL }
    }

    fn commands(&self) -> VmCommands {
        commands::COMMANDS
    }

    fn origin(&self, vm: &Description) -> Origin {
        tags::origin(vm)
    }

    fn scope(&self, _: &VmId, place: &Place) -> Option<String> {
        Some(ids::scope(place.account.as_deref()?, place.region.as_deref()))
    }

    fn resources(&self) -> Option<&dyn Resources> {
        Some(&resources::OpenStackResources)
    }

    fn vm_of_provider_id(&self, scheme: &str, parts: &[&str], _: &str) -> Option<VmId> {
        match (scheme, parts) {
            ("openstack", [.., id]) => VmId::new(ids::NAME, &id.to_lowercase()),
            ("", [id]) => ids::vm(id),
            _ => None,
        }
    }

    fn vm_of_bare_id(&self, id: &str, _: &str) -> Option<VmId> {
        ids::vm(id)
    }
}

impl Orchestrator for OpenStack {
    fn meaning(&self, record: &Resource, _: Providers) -> Option<ClaimMeaning> {
        meaning::of(record)
    }

    fn inspect(&self, claim: &ClaimSummary) -> Option<String> {
        meaning::inspect(claim)
    }
}
