//! What Juju's records mean to the ledger.

use ledger::listing::CLUSTERS;
use ledger::vocabulary::{Act, Pointer, Reading, Role, Script, Whereabouts};
use proto::Resource;
use serde_json::json;

use super::{FAMILY, JUJU, MACHINE, MODEL, status_scope};
use crate::shell::{command, mentions};
use crate::{aws, maas, openstack};

/// Without it, Juju would end the VM under whoever has it now.
const KEEP_INSTANCE: &str = "--keep-instance";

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
    let host = manual_host(record);
    Reading {
        vm: pointer(record),
        known_as: host
            .into_iter()
            .filter(|host| !host.is_empty())
            .map(String::from)
            .chain(record.addresses.clone())
            .collect(),
        is_adoptive: host.is_some(),
        is_reporting: record.phase == "started",
        is_unsettled: matches!(record.phase.as_str(), "pending" | "error"),
        cluster_name: Some(model.clone()),
        tagged_as: Some(format!("{model}-machine-{number}")),
        roles: record.workloads.clone(),
        is_at_work: record.phase == "started" && !record.workloads.is_empty(),
        detach: Some(KEEP_INSTANCE),
        ..Reading::new(Role::Owner(JUJU), MACHINE.listed_as, command(&["juju", "show-machine", "-m", &target, number]))
    }
}

/// The host of a machine that was added over SSH.
fn manual_host(machine: &Resource) -> Option<&str> {
    machine.instance_id.strip_prefix("manual:")?.rsplit('@').next()
}

/// It goes by the model's UUID, since a bare name is taken for one of the user who is logged in.
pub fn removal(_: Act, machine: &Resource, Whereabouts { cluster, .. }: Whereabouts) -> Option<Script> {
    let model = on_controller(machine, cluster.filter(|_| machine.api_group == FAMILY)?);
    let shown = command(&["juju", "show-machine", "-m", &model, &machine.name, "--format", "json"]);
    Some(Script {
        guards: vec![mentions(&shown, &format!(r#""instance-id":{}"#, json!(machine.instance_id)))],
        commands: vec![command(&[
            "juju",
            "remove-machine",
            "-m",
            &model,
            &machine.name,
            "--force",
            KEEP_INSTANCE,
            "--no-prompt",
        ])],
    })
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
        name if name.starts_with("machine-") => Pointer::NamedInCluster(name.into()),
        _ if manual_host(record).is_some() => Pointer::Withheld,
        id => {
            let vm = aws::vm(id).or_else(|| openstack::vm(id)).or_else(|| maas::vm(&record.site, maas::system_id(id)?));
            vm.map_or(Pointer::Foreign, Pointer::Vm)
        }
    }
}
