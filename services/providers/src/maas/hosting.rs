//! A machine that is really a hypervisor's VM has a claim on that VM, whether anyone has deployed it or not.

use model::classify::{ClaimMeaning, Owner, Role, VmPointer};
use model::listing::VMS;
use model::{VmId, known};
use proto::Resource;

use super::ids::NAME;

/// The kind of the listings of machines that switch the same VM as another does.
pub const SHARED_POWER: &str = "shared-power.maas";

/// The annotations of such a machine's record: what its power parameters call the VM, and the other machines.
pub const VM_NAME: &str = "power_vm_name";
pub const SHARED_WITH: &str = "shared_with";

/// By their power types.
const HYPERVISORS: [(&str, &str); 2] = [("proxmox", "proxmox"), ("vmware", "vsphere")];

const MAAS: Owner = Owner { is_declarative: true, ..Owner::named("MAAS") };

pub fn hypervisor(power_type: &str) -> Option<&'static str> {
    HYPERVISORS.iter().find(|(own, _)| *own == power_type).map(|&(_, provider)| provider)
}

pub fn record(machine: &VmId) -> Resource {
    Resource { api_group: NAME.into(), kind: "MaasMachine".into(), name: machine.to_string(), ..Resource::default() }
}

pub fn meaning(record: &Resource) -> ClaimMeaning {
    let (vm, listed_as) = match record.annotations.get(VM_NAME).zip(record.annotations.get(SHARED_WITH)) {
        Some((handle, others)) => {
            let machines = others.lines().filter_map(VmId::parse).collect();
            (VmPointer::Beneath { machines, handle: handle.clone() }, SHARED_POWER)
        }
        None => match hypervisor(&record.infrastructure_kind).zip(known(&record.system_uuid)) {
            Some((provider, uuid)) => (VmPointer::FirmwareUuid { provider, uuid: uuid.to_lowercase() }, VMS),
            None => (VmPointer::Foreign, VMS),
        },
    };
    ClaimMeaning {
        vm,
        tagged_as: Some(record.name.clone()),
        is_adoptive: true,
        // The machine that was commissioned on the VM is the one to keep.
        is_at_work: listed_as == VMS,
        ..ClaimMeaning::new(Role::Owner(MAAS), listed_as)
    }
}
