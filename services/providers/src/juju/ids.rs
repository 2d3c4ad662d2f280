use model::classify::{ClaimKind, Owner};

pub const NAME: &str = "juju";
pub const MACHINE: ClaimKind =
    ClaimKind { name: "JujuMachine", listed_as: "machines.juju", is_managed_remotely: false };
pub const MODEL: &str = "JujuModel";
pub const JUJU: Owner =
    Owner { claims: Some(MACHINE), cluster_kind: "Model", user_agent: Some("juju/"), ..Owner::named("Juju") };

pub fn scope(label: &str) -> String {
    format!("{NAME}:{label}")
}

/// A status does not have its model's UUID, so its scope goes by the names that it does have.
pub fn status_scope(site: &str, controller: &str, model: &str) -> String {
    let parts: Vec<&str> = [site, controller, model].into_iter().filter(|part| !part.is_empty()).collect();
    scope(&parts.join("/"))
}
