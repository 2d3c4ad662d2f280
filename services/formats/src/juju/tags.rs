//! Juju writes one map to EC2's tags, Nova's metadata and MAAS's owner data.

use ledger::vocabulary::{Description, Origin};

use super::{JUJU, scope};

pub fn origin(vm: &Description, of_provider: Origin) -> Origin {
    let tag = |key: &str| vm.tags.get(key).copied().filter(|value| !value.is_empty());
    let Some(model) = tag("juju-model-uuid") else { return of_provider };
    let machine = tag("juju-machine-id");
    let controller = (tag("juju-is-controller") == Some("true")).then_some("controller");
    let name = machine.and_then(|machine| machine.rsplit_once("-machine-")).map(|(name, _)| name).or(controller);
    // The units are those that it was launched for. Juju never writes them again.
    let units = tag("juju-units-deployed").into_iter().flat_map(str::split_whitespace);
    Origin {
        name: of_provider.name,
        cluster: Some(model.into()),
        cluster_name: Some(name.unwrap_or(model).into()),
        registry: tag("juju-controller-uuid").map(scope),
        owner: Some(JUJU),
        claim_name: machine.map(String::from),
        roles: units.chain(controller).map(String::from).collect(),
        ..Origin::default()
    }
}
