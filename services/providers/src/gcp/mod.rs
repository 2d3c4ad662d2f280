//! Google Cloud. A VM's id is its name, which comes back.

mod bill;
mod commands;
mod ids;
mod labels;
mod parse;
mod poll;
mod resources;

use formats::{Cause, Format};
use ingest::live::{Source, SourceType};
use model::classify::{Description, IdReuse, Origin, VmTraits};
use model::commands::VmCommands;
use model::{Place, VmId};

use crate::provider::{BillRow, BilledResource, Cloud, Provider, Resources};
use ids::Path;

pub struct Gcp;

impl Provider for Gcp {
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
        Some(poll::role())
    }

    fn tag_prefixes(&self) -> &'static [&'static str] {
        labels::PREFIXES
    }

    fn cloud(&self) -> Option<&dyn Cloud> {
        Some(self)
    }
}

impl Cloud for Gcp {
    fn traits(&self) -> VmTraits {
        VmTraits { id_reuse: IdReuse::Name, is_reserved_tag: labels::is_metadata, ..VmTraits::USUAL }
    }

    fn commands(&self) -> VmCommands {
        commands::COMMANDS
    }

    fn origin(&self, vm: &Description) -> Origin {
        labels::origin(vm)
    }

    fn scope(&self, vm: &VmId, _: &Place) -> Option<String> {
        Some(ids::scope(Path::of(vm)?.project))
    }

    fn names_in_bills(&self) -> &'static [&'static str] {
        &["google", "gcp"]
    }

    fn billed(&self, row: &BillRow) -> Result<Option<BilledResource>, Cause> {
        Ok(bill::resource(row))
    }

    fn resources(&self) -> Option<&dyn Resources> {
        Some(&resources::GcpResources)
    }

    fn vm_of_provider_id(&self, scheme: &str, parts: &[&str], _: &str) -> Option<VmId> {
        match (scheme, parts) {
            ("gce", &[project, zone, name]) => Path { project, zone, name }.vm(),
            _ => None,
        }
    }
}
