//! How a bill names Azure's resources.

use formats::Lenient;

use super::ids::NAME;
use crate::provider::{BillRow, BilledResource};

pub fn resource(row: &BillRow) -> Option<BilledResource> {
    let id = row.resource.to_lowercase();
    let ["", "subscriptions", subscription, "resourcegroups", _, "providers", namespace, kind, _, ref below @ ..] =
        id.split('/').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let (is_vm, member) = match (namespace, kind, below) {
        ("microsoft.compute", "virtualmachines", [])
        | ("microsoft.compute", "virtualmachinescalesets", ["virtualmachines", _]) => (true, None),
        ("microsoft.compute", "virtualmachinescalesets", []) => (true, member(row.details)),
        ("microsoft.compute", "disks", [])
        | ("microsoft.network", "publicipaddresses" | "networkinterfaces" | "loadbalancers", []) => (false, None),
        _ => return None,
    };
    Some(BilledResource {
        id: member.map_or_else(|| id.clone(), |number| format!("{id}/virtualmachines/{number}")),
        account: subscription.into(),
        vm_scope: is_vm.then(|| format!("{NAME}:{subscription}")),
    })
}

/// The members of a uniform scale set are billed to the set, and only the details name one, as `workers_7`.
fn member(details: &str) -> Option<u32> {
    formats::parse_json(details.as_bytes()).ok()?.text("VMName").rsplit_once('_')?.1.parse().ok()
}
