//! What Juju's records mean to the ledger.

use ledger::listing::CLUSTERS;
use ledger::vocabulary::{Act, Pointer, Reading, Role, Whereabouts};
use proto::Resource;

use super::{FAMILY, JUJU, MACHINE, MODEL, status_scope};
use crate::shell::command;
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
    let target = on_controller(record, model);
    Reading {
        vm: pointer(record),
        cluster_name: Some(model.clone()),
        tagged_as: Some(format!("{model}-machine-{number}")),
        roles: record.workloads.clone(),
        is_at_work: record.phase == "started" && !record.workloads.is_empty(),
        detach: Some(detach(record, model)),
        ..Reading::new(Role::Owner(JUJU), MACHINE.listed_as, command(&["juju", "show-machine", "-m", &target, number]))
    }
}

/// Where two users have models of one name, the title has the user in it.
pub fn removal(_: Act, record: &Resource, Whereabouts { title, .. }: Whereabouts) -> Option<String> {
    (record.api_group == FAMILY).then(|| detach(record, title.unwrap_or(&record.namespace)))
}

/// Without the last flag, Juju would end the VM under whoever has it now.
fn detach(machine: &Resource, model: &str) -> String {
    command(&[
        "juju",
        "remove-machine",
        "-m",
        &on_controller(machine, model),
        &machine.name,
        "--force",
        "--keep-instance",
    ])
}

fn on_controller(machine: &Resource, model: &str) -> String {
    match machine.parent.as_ref().filter(|controller| !controller.name.is_empty()) {
        Some(controller) => format!("{}:{model}", controller.name),
        None => model.into(),
    }
}

/// A status does not say what kind of cloud its model is on, but each provider's ids have their own shape.
fn pointer(record: &Resource) -> Pointer {
    match record.instance_id.as_str() {
        "pending" if record.phase != "started" => Pointer::Unset,
        "pending" | "error" | "" => Pointer::Withheld,
        // On GCP and Azure, Juju records just a name. It has a part of the model's UUID in it, unless it is an old one.
        name if name.starts_with("juju-") => Pointer::Named(name.into()),
        name if name.starts_with("machine-") => Pointer::Withheld,
        id => {
            let vm = aws::vm(id).or_else(|| openstack::vm(id)).or_else(|| maas::vm(&record.site, maas::system_id(id)?));
            vm.map_or(Pointer::Foreign, Pointer::Vm)
        }
    }
}
