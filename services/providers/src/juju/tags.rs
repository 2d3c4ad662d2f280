//! Juju writes one map to each provider's tags, metadata or owner data.

use model::classify::{Description, Oddity, Origin};
use model::{ClusterId, Scope};

use super::ids::{JUJU, scope};

pub const PREFIXES: &[&str] = &["juju-"];

pub fn origin(vm: &Description) -> Option<Origin> {
    let model = vm.tag("juju-model-uuid")?;
    let machine = vm.tag("juju-machine-id");
    let controller = (vm.tag("juju-is-controller") == Some("true")).then_some("controller");
    let name = machine.and_then(|machine| machine.rsplit_once("-machine-")).map(|(name, _)| name).or(controller);
    // The units are those that it was launched for. Juju never writes them again.
    let units = vm.tag("juju-units-deployed").into_iter().flat_map(str::split_whitespace);
    Some(Origin {
        cluster: Some(ClusterId::new(model)),
        cluster_name: Some(name.unwrap_or(model).into()),
        controller_scope: vm.tag("juju-controller-uuid").map(scope).map(Scope::new),
        owner: Some(JUJU),
        claim_name: machine.map(String::from),
        // The VM that a controller is bootstrapped on never gets one, and Azure's had only a name at first.
        oddity: (machine.is_none() && controller.is_none() && vm.tag("juju-machine-name").is_none())
            .then_some(Oddity::MissingTag("juju-machine-id")),
        roles: units.chain(controller).map(String::from).collect(),
        ..Origin::default()
    })
}
