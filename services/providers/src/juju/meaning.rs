//! What Juju's records mean to the ledger.

use model::classify::{ClaimMeaning, Role, VmPointer};
use model::listing::CLUSTERS;
use model::{ClusterId, Scope};
use proto::Resource;

use super::ids::{JUJU, MACHINE, MODEL, NAME, status_scope};
use crate::provider::{Providers, clouds};

pub fn of(record: &Resource, providers: Providers) -> Option<ClaimMeaning> {
    (record.api_group == NAME).then(|| if record.kind == MODEL { model(record) } else { machine(record, providers) })
}

fn model(record: &Resource) -> ClaimMeaning {
    let role = Role::Cluster { read_as: Some(Scope::new(status_scope(&record.site, &record.namespace, &record.name))) };
    ClaimMeaning {
        cluster: Some(ClusterId::new(&record.cluster_id)),
        cluster_name: Some(record.name.clone()),
        ..ClaimMeaning::new(role, CLUSTERS)
    }
}

fn machine(record: &Resource, providers: Providers) -> ClaimMeaning {
    let (model, number) = (&record.namespace, &record.name);
    let host = manual_host(record);
    ClaimMeaning {
        vm: pointer(record, providers),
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
        is_detachable: true,
        ..ClaimMeaning::new(Role::Owner(JUJU), MACHINE.listed_as)
    }
}

/// The host of a machine that was added over SSH.
fn manual_host(machine: &Resource) -> Option<&str> {
    machine.instance_id.strip_prefix("manual:")?.rsplit('@').next()
}

/// A status does not say what kind of cloud its model is on, but each provider's ids have their own shape.
fn pointer(record: &Resource, providers: Providers) -> VmPointer {
    match record.instance_id.as_str() {
        "pending" if record.phase != "started" => VmPointer::Unset,
        "pending" | "error" | "" => VmPointer::Withheld,
        // On GCP and Azure, Juju records just a name. It has a part of the model's UUID in it, unless it is an old one.
        name if name.starts_with("juju-") => VmPointer::UniqueName(name.into()),
        name if name.starts_with("machine-") => VmPointer::NameInCluster(name.into()),
        _ if manual_host(record).is_some() => VmPointer::Withheld,
        id => {
            let vm = clouds(providers).find_map(|(_, cloud)| cloud.vm_of_bare_id(id, &record.site));
            vm.map_or(VmPointer::Foreign, VmPointer::Id)
        }
    }
}
