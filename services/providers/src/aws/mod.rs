//! AWS: EC2, Auto Scaling and EKS.

mod bill;
mod commands;
mod ids;
mod parse;
mod poll;
mod resources;
mod tags;

use formats::{Cause, Format};
use ingest::live::{Source, SourceType};
use model::classify::{Description, Origin, VmTraits};
use model::commands::VmCommands;
use model::{Place, VmId};
use proto::Event;

use crate::provider::{BillRow, BilledResource, Cloud, Provider, Resources};
pub use ids::vm;
pub use parse::calls_read;
pub use poll::{AwsLogin, Bucket, S3Location, download, policy};

pub struct Aws;

impl Provider for Aws {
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

    fn policy(&self, sources: &[&Source]) -> Option<String> {
        Some(poll::policy(sources))
    }

    fn tag_prefixes(&self) -> &'static [&'static str] {
        tags::PREFIXES
    }

    fn cloud(&self) -> Option<&dyn Cloud> {
        Some(self)
    }
}

impl Cloud for Aws {
    fn traits(&self) -> VmTraits {
        VmTraits { is_reserved_tag: tags::is_reserved, is_uncopied_tag: tags::is_reserved, ..VmTraits::USUAL }
    }

    fn commands(&self) -> VmCommands {
        commands::COMMANDS
    }

    fn origin(&self, vm: &Description) -> Origin {
        tags::origin(vm)
    }

    fn scope(&self, _: &VmId, place: &Place) -> Option<String> {
        Some(ids::scope(place.account.as_deref()?, place.region.as_deref()?))
    }

    fn names_in_bills(&self) -> &'static [&'static str] {
        &["aws", "amazon"]
    }

    fn billed(&self, row: &BillRow) -> Result<Option<BilledResource>, Cause> {
        bill::resource(row)
    }

    fn resources(&self) -> Option<&dyn Resources> {
        Some(&resources::AwsResources)
    }

    fn vm_of_provider_id(&self, scheme: &str, parts: &[&str], _: &str) -> Option<VmId> {
        match (scheme, parts) {
            ("aws" | "", [.., id]) if !id.starts_with("i-placeholder") => ids::vm(id),
            _ => None,
        }
    }

    fn vm_of_bare_id(&self, id: &str, _: &str) -> Option<VmId> {
        ids::vm(id)
    }

    /// Of AWS's services, only EKS tells of a cluster's end.
    fn deleting_service(&self, retirement: &Event) -> Option<&'static str> {
        [parse::CLOUDTRAIL, poll::EKS].contains(&retirement.source.as_str()).then_some(tags::EKS)
    }
}
