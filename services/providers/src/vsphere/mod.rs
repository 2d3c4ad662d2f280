//! vSphere. A VM goes by its instance UUID, and Kubernetes names it by its BIOS UUID, which several can share.

mod commands;
mod parse;
mod poll;

use formats::Format;
use ingest::live::{Source, SourceType};
use model::classify::{Description, Origin, VmTraits};
use model::commands::{VmCommands, VmTarget};
use model::{Place, VmId};

use crate::owner_tags::OwnerTags;
use crate::provider::{Cloud, Provider};
use crate::sites::Sites;

const NAME: &str = "vsphere";
const SITES: Sites = Sites(NAME);

/// OpenShift's installer makes a category of this and the cluster's id, with one tag that is called as that id.
const OPENSHIFT_CATEGORY: &str = "openshift-";

/// Only a global permission also shows tags.
const LEAST_PERMISSIONS: &str = "Give the user the role Read-only as a global permission, propagated to children.\n";

pub struct Vsphere;

impl Provider for Vsphere {
    fn name(&self) -> &'static str {
        NAME
    }

    fn format(&self) -> Format {
        parse::FORMAT
    }

    fn source_types(&self) -> &'static [SourceType] {
        poll::TYPES
    }

    fn policy(&self, _: &[&Source]) -> Option<String> {
        Some(LEAST_PERMISSIONS.into())
    }

    fn tag_prefixes(&self) -> &'static [&'static str] {
        &[OPENSHIFT_CATEGORY]
    }

    fn cloud(&self) -> Option<&dyn Cloud> {
        Some(self)
    }

    fn is_vague_scope(&self, scope: &str) -> bool {
        scope == SITES.scope("")
    }
}

impl Cloud for Vsphere {
    fn traits(&self) -> VmTraits {
        VmTraits::USUAL
    }

    fn commands(&self) -> VmCommands {
        commands::COMMANDS
    }

    fn origin(&self, vm: &Description) -> Origin {
        let cluster = vm.tags.with_prefix(OPENSHIFT_CATEGORY).find(|(cluster, tag)| cluster == tag);
        OwnerTags { name: vm.name, owned_by: cluster.map(|(cluster, _)| cluster), ..OwnerTags::default() }.origin(vm)
    }

    fn scope(&self, _: &VmId, place: &Place) -> Option<String> {
        Some(SITES.scope(place.account.as_deref().unwrap_or_default()))
    }

    fn vm_of_provider_id(&self, _: &str, _: &[&str], _: &str) -> Option<VmId> {
        None
    }

    fn is_known_by_firmware_uuid(&self) -> bool {
        true
    }

    /// OpenShift gives a VM its Machine's UID as its instance UUID.
    fn ids_in_claims<'a>(&self, target: &VmTarget<'a>) -> Vec<&'a str> {
        target.system_uuid.into_iter().chain([target.vm.local()]).collect()
    }
}
