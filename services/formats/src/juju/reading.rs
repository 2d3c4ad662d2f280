//! What Juju's records mean to the ledger.

use ledger::listing::CLUSTERS;
use ledger::vocabulary::{Pointer, Reading, Role};
use proto::Resource;

use super::{FAMILY, JUJU, MACHINE, MODEL, status_scope};
use crate::vocabulary::command;
use crate::{aws, maas, openstack};

pub fn of(record: &Resource) -> Option<Reading> {
    (record.api_group == FAMILY).then(|| if record.kind == MODEL { model(record) } else { machine(record) })
}

fn model(record: &Resource) -> Reading {
    let role = Role::Cluster { read_as: Some(status_scope(&record.site, &record.namespace, &record.name)) };
    Reading {
        cluster: Some(record.cluster_id.clone()),
        cluster_name: Some(record.name.clone()),
        ..Reading::new(role, CLUSTERS, command(&["juju", "show-model", &record.name]))
    }
}

fn machine(record: &Resource) -> Reading {
    let (model, number) = (&record.namespace, &record.name);
    let target = match record.parent.as_ref().filter(|controller| !controller.name.is_empty()) {
        Some(controller) => format!("{}:{model}", controller.name),
        None => model.clone(),
    };
    Reading {
        vm: pointer(record),
        cluster_name: Some(model.clone()),
        tagged_as: Some(format!("{model}-machine-{number}")),
        roles: record.workloads.clone(),
        // Without the last flag, Juju would end the VM under whoever has it now.
        detach: Some(command(&["juju", "remove-machine", "-m", &target, number, "--force", "--keep-instance"])),
        ..Reading::new(Role::Owner(JUJU), MACHINE.listed_as, command(&["juju", "show-machine", "-m", &target, number]))
    }
}

/// A status does not say what kind of cloud its model is on, but each provider's ids have their own shape.
fn pointer(record: &Resource) -> Pointer {
    match record.instance_id.as_str() {
        "pending" if record.phase != "started" => Pointer::Unset,
        "pending" | "error" | "" => Pointer::Withheld,
        id => {
            let vm = aws::vm(id).or_else(|| openstack::vm(id)).or_else(|| maas::vm(&record.site, maas::system_id(id)?));
            vm.map_or(Pointer::Foreign, Pointer::Vm)
        }
    }
}
