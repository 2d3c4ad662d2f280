//! The VM that a `providerID` names. Each provider's module knows its own spelling.

use ledger::Subject;
use ledger::vocabulary::Pointer;

use crate::{SOURCES, provider_names};

pub fn pointer(provider_id: &str, site: &str) -> Pointer {
    let (scheme, path) = provider_id.trim().split_once("://").unwrap_or(("", provider_id.trim()));
    let parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
    let vm = match (scheme, parts.as_slice()) {
        // These distributions name the Node and not the VM, even on a cloud.
        ("k3s" | "rke2", _) | (_, []) => return Pointer::Unset,
        ("", _) if is_redacted(path) => return Pointer::Withheld,
        ("", _) if path.split_once(':').is_some_and(|(prefix, _)| provider_names().any(|name| name == prefix)) => {
            Some(Subject::from(path))
        }
        _ => SOURCES.iter().find_map(|source| (source.provider_id)(scheme, &parts, site)),
    };
    vm.map_or(Pointer::Foreign, Pointer::Vm)
}

fn is_redacted(text: &str) -> bool {
    text.chars().all(|c| c.eq_ignore_ascii_case(&'x'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_providers_spelling() {
        let uuid = "61837271-6fe5-4a90-b026-359eeba2d1ac";
        for (spelling, vm) in [
            ("aws:///us-east-1a/i-0abc", "aws:i-0abc"),
            ("aws:////i-0abc", "aws:i-0abc"),
            ("i-0abc", "aws:i-0abc"),
            ("aws:i-0abc", "aws:i-0abc"),
            (&format!("openstack:///{uuid}"), &format!("openstack:{uuid}")),
            (&format!("openstack://RegionOne/{}", uuid.to_uppercase()), &format!("openstack:{uuid}")),
            (&format!("/{uuid}"), &format!("openstack:{uuid}")),
            ("maas:///default/fgnh8m", "maas:fgnh8m"),
            ("gce://shop/us-central1-a/web-1", "gcp:shop/us-central1-a/web-1"),
            (
                "azure:///subscriptions/S/resourceGroups/G/providers/Microsoft.Compute/virtualMachineScaleSets/Set/virtualMachines/7",
                "azure:/subscriptions/s/resourcegroups/g/providers/microsoft.compute/virtualmachinescalesets/set/virtualmachines/7",
            ),
        ] {
            assert_eq!(pointer(spelling, ""), Pointer::Vm(vm.into()), "{spelling}");
        }
    }

    #[test]
    fn tells_what_is_no_vm_of_ours_from_what_says_nothing() {
        for foreign in [
            "aws:///us-west-2a/ac4d-42b1/fargate-ip-10-7-75-17.us-west-2.compute.internal",
            "aws:///us-west-2a/i-placeholder-workers-3",
            "gce://shop/web-1",
            "hcloud://4711",
            "vsphere://4230a7c1",
            "docker:////worker",
            "kind://docker/kind/kind-worker",
        ] {
            assert_eq!(pointer(foreign, ""), Pointer::Foreign, "{foreign}");
        }
        for unset in ["", "k3s://edge-1", "aws:///"] {
            assert_eq!(pointer(unset, ""), Pointer::Unset, "{unset}");
        }
        assert_eq!(pointer("xxxxxxxxxxxx", ""), Pointer::Withheld);
    }
}
