//! Proxmox VE. A VMID is free again as soon as its VM is destroyed, so the firmware's UUID tells one life from the next.

mod commands;
mod parse;
mod poll;

use formats::Format;
use ingest::live::{Source, SourceType};
use model::classify::{IdReuse, VmTraits};
use model::commands::{VmCommands, VmTarget};
use model::{Place, VmId};

use crate::provider::{Cloud, Provider};
use crate::sites::Sites;

const NAME: &str = "proxmox";
const SITES: Sites = Sites(NAME);

/// A token has only what both it and its user may do.
const LEAST_PERMISSIONS: &str = "\
pveum role add VmledgerReader --privs VM.Audit,Sys.Audit
pveum user add vmledger@pve
pveum acl modify / --users vmledger@pve --roles VmledgerReader
pveum user token add vmledger@pve reader --privsep 0
";

pub struct Proxmox;

impl Provider for Proxmox {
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

    fn cloud(&self) -> Option<&dyn Cloud> {
        Some(self)
    }

    fn is_vague_scope(&self, scope: &str) -> bool {
        scope == SITES.scope("")
    }
}

impl Cloud for Proxmox {
    /// A VM that is destroyed and restored from a backup gets its Node back, so a VMID is taken as a name.
    fn traits(&self) -> VmTraits {
        VmTraits { id_reuse: IdReuse::Name, has_common_ids: true, ..VmTraits::USUAL }
    }

    fn commands(&self) -> VmCommands {
        commands::COMMANDS
    }

    fn scope(&self, vm: &VmId, _: &Place) -> Option<String> {
        Some(SITES.scope_of(vm))
    }

    /// The region is a name from the cloud controller's own configuration.
    fn vm_of_provider_id(&self, scheme: &str, parts: &[&str], site: &str) -> Option<VmId> {
        match (scheme, parts) {
            (NAME, [_region, vmid]) if vmid.parse::<u32>().is_ok() => SITES.vm(site, vmid),
            _ => None,
        }
    }

    fn is_known_by_firmware_uuid(&self) -> bool {
        true
    }

    fn ids_in_claims<'a>(&self, target: &VmTarget<'a>) -> Vec<&'a str> {
        target.system_uuid.into_iter().chain([target.vm.last_part()]).collect()
    }
}
