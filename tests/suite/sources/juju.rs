use model::Time;
use serde_json::{Map, Value, json};

use super::formatted;

#[derive(Clone, Copy, Debug)]
pub struct Model {
    pub name: &'static str,
    /// Tells its UUID from that of a namesake.
    pub serial: u32,
    pub controller: &'static str,
}

impl Model {
    pub const fn new(name: &'static str, serial: u32) -> Self {
        Self { name, serial, controller: "main" }
    }

    pub fn uuid(&self) -> String {
        format!("aaaaaaaa-0000-4000-8000-{:012}", self.serial)
    }

    fn controller_uuid(&self) -> String {
        format!("cccccccc-0000-4000-8000-{:012}", self.controller.len())
    }

    /// What Juju writes on the VM of a machine.
    pub fn tags(&self, machine: usize) -> Value {
        json!({
            "juju-controller-uuid": self.controller_uuid(),
            "juju-model-uuid": self.uuid(),
            "juju-machine-id": format!("{}-machine-{machine}", self.name),
            "juju-units-deployed": format!("app/{machine}"),
        })
    }

    /// Each machine has one unit.
    pub fn status(&self, machines: &[(usize, Value)]) -> Value {
        let unit = |(number, _): &(usize, Value)| (format!("app/{number}"), json!({"machine": number.to_string()}));
        json!({
            "model": {"name": self.name, "type": "iaas", "controller": self.controller, "cloud": "lab"},
            "machines": machines.iter().map(|(number, it)| (number.to_string(), it.clone())).collect::<Map<_, _>>(),
            "applications": {"app": {"units": machines.iter().map(unit).collect::<Map<_, _>>()}},
        })
    }
}

/// It has started, unless its id is `pending`.
pub fn machine(instance_id: &str, since: Time) -> Value {
    let (agent, instance) = if instance_id == "pending" { ("pending", "allocating") } else { ("started", "running") };
    let since = formatted(since, "%d %b %Y %H:%M:%SZ");
    json!({
        "instance-id": instance_id,
        "juju-status": {"current": agent, "since": since},
        "machine-status": {"current": instance, "since": since},
    })
}

pub fn models(models: &[Model]) -> Value {
    let entry = |model: &Model| {
        json!({
            "name": format!("user{}/{}", model.serial, model.name),
            "short-name": model.name,
            "model-uuid": model.uuid(),
            "controller-uuid": model.controller_uuid(),
            "controller-name": model.controller,
        })
    };
    json!({"models": models.iter().map(entry).collect::<Value>()})
}
