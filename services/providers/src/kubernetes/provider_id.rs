//! The VM that a `providerID` names. Each cloud knows its own spelling.

use model::VmId;
use model::classify::VmPointer;

use crate::provider::{Providers, clouds};

pub fn pointer(provider_id: &str, site: &str, providers: Providers) -> VmPointer {
    let (scheme, path) = provider_id.trim().split_once("://").unwrap_or(("", provider_id.trim()));
    let parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
    let by_firmware = clouds(providers).find(|&(name, cloud)| name == scheme && cloud.is_known_by_firmware_uuid());
    if let (Some((provider, _)), Ok(uuid)) = (by_firmware, uuid::Uuid::parse_str(path.trim_matches('/'))) {
        return VmPointer::FirmwareUuid { provider, uuid: uuid.to_string() };
    }
    let vm = match (scheme, parts.as_slice()) {
        // These distributions name the Node and not the VM, even on a cloud.
        ("k3s" | "rke2", _) | (_, []) => return VmPointer::Unset,
        ("", _) if is_redacted(path) => return VmPointer::Withheld,
        ("", _)
            if path.split_once(':').is_some_and(|(prefix, _)| clouds(providers).any(|(name, _)| name == prefix)) =>
        {
            VmId::parse(path)
        }
        _ => clouds(providers).find_map(|(_, cloud)| cloud.vm_of_provider_id(scheme, &parts, site)),
    };
    vm.map_or(VmPointer::Foreign, VmPointer::Id)
}

fn is_redacted(text: &str) -> bool {
    text.chars().all(|c| c.eq_ignore_ascii_case(&'x'))
}
