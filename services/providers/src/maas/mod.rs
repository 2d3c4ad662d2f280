//! MAAS. A `system_id` names a slot, which has one life after another.

mod commands;
mod hosting;
mod ids;
mod parse;
mod poll;

use formats::Format;
use ingest::live::SourceType;
use model::classify::{ClaimMeaning, IdReuse, VmTraits};
use model::commands::{VmCommands, VmTarget};
use model::{ClaimSummary, Place, VmId};
use proto::Resource;

use crate::provider::{Cloud, Orchestrator, Provider, Providers};
pub use ids::site;

pub struct Maas;

impl Provider for Maas {
    fn name(&self) -> &'static str {
        ids::NAME
    }

    fn format(&self) -> Format {
        parse::FORMAT
    }

    fn source_types(&self) -> &'static [SourceType] {
        poll::TYPES
    }

    fn cloud(&self) -> Option<&dyn Cloud> {
        Some(self)
    }

    fn orchestrator(&self) -> Option<&dyn Orchestrator> {
        Some(self)
    }

    fn is_vague_scope(&self, scope: &str) -> bool {
        scope == ids::SITES.scope("")
    }
}

impl Cloud for Maas {
    fn traits(&self) -> VmTraits {
        VmTraits { id_reuse: IdReuse::Slot(ids::LEASE_TAGS), is_bare_metal: |_| true, ..VmTraits::USUAL }
    }

    fn commands(&self) -> VmCommands {
        commands::COMMANDS
    }

    fn scope(&self, vm: &VmId, _: &Place) -> Option<String> {
        Some(ids::SITES.scope_of(vm))
    }

    fn vm_of_provider_id(&self, scheme: &str, parts: &[&str], site: &str) -> Option<VmId> {
        if scheme == ids::NAME { ids::SITES.vm(site, parts.last()?) } else { None }
    }

    fn ids_in_claims<'a>(&self, target: &VmTarget<'a>) -> Vec<&'a str> {
        vec![target.vm.last_part()]
    }

    fn vm_of_bare_id(&self, id: &str, site: &str) -> Option<VmId> {
        ids::SITES.vm(site, ids::system_id(id)?)
    }
}

impl Orchestrator for Maas {
    fn meaning(&self, record: &Resource, _: Providers) -> Option<ClaimMeaning> {
        (record.api_group == ids::NAME).then(|| hosting::meaning(record))
    }

    fn inspect(&self, claim: &ClaimSummary) -> Option<String> {
        VmId::parse(&claim.name)
            .filter(|_| claim.api_group == ids::NAME)
            .map(|machine| commands::on_machine(&machine, "read"))
    }
}
