//! What Heat's and Magnum's records mean to the ledger.

use model::classify::{ClaimKind, ClaimMeaning, Owner, Role, VmPointer};
use model::listing::CLUSTERS;
use model::{ClaimSummary, ClusterId};
use proto::Resource;

use super::ids::vm;
use crate::shell::command;

/// The `api_group` of each one's records.
pub const HEAT: &str = "heat";
pub const MAGNUM: &str = "magnum";

pub const SERVER: ClaimKind = ClaimKind { name: "HeatServer", listed_as: "servers.heat", is_managed_remotely: false };
const MAGNUM_OWNER: Owner = Owner { claims: Some(SERVER), ..Owner::named("Magnum") };
/// Another stack may leave a server behind on purpose.
const HEAT_OWNER: Owner = Owner::named("Heat");

pub fn of(record: &Resource) -> Option<ClaimMeaning> {
    match record.api_group.as_str() {
        HEAT => server(record),
        MAGNUM => Some(ClaimMeaning {
            cluster: Some(ClusterId::new(&record.cluster_id)),
            cluster_name: Some(record.name.clone()),
            ..ClaimMeaning::new(Role::Cluster { read_as: None }, CLUSTERS)
        }),
        _ => None,
    }
}

fn server(record: &Resource) -> Option<ClaimMeaning> {
    let (_stack, name) = record.name.rsplit_once('/')?;
    let (owner, role) = match name.trim_end_matches("-bfv") {
        "kube-master" => (MAGNUM_OWNER, Some("master")),
        "kube-minion" => (MAGNUM_OWNER, Some("worker")),
        _ => (HEAT_OWNER, None),
    };
    Some(ClaimMeaning {
        vm: match record.instance_id.as_str() {
            "" => VmPointer::Unset,
            id => vm(id).map_or(VmPointer::Foreign, VmPointer::Id),
        },
        is_unsettled: !record.phase.ends_with("_COMPLETE"),
        cluster: Some(ClusterId::new(&record.cluster_id)),
        cluster_name: Some(record.namespace.clone()),
        roles: role.into_iter().map(String::from).collect(),
        ..ClaimMeaning::new(Role::Owner(owner), SERVER.listed_as)
    })
}

pub fn inspect(claim: &ClaimSummary) -> Option<String> {
    match (claim.api_group.as_str(), claim.name.rsplit_once('/')) {
        (HEAT, Some((stack, name))) => Some(command(&["openstack", "stack", "resource", "show", stack, name])),
        (MAGNUM, _) => Some(command(&["openstack", "coe", "cluster", "show", &claim.name])),
        _ => None,
    }
}
