//! MAAS. A `system_id` names a slot, which has one life after another.

mod commands;
mod ids;
mod parse;
mod poll;

use formats::Format;
use ingest::live::SourceType;
use model::classify::{IdReuse, VmTraits};
use model::commands::{VmCommands, VmTarget};
use model::{Place, VmId};

use crate::provider::{Cloud, Provider};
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
