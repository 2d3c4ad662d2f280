//! Juju: a model's status, a controller's list of models, and the tags that it puts on any provider's VMs.

mod models;
mod reading;
mod status;
mod tags;
mod time;

use ledger::vocabulary::{ClaimKind, Owner};
use serde_json::Value;

use crate::lenient::Lenient;
use crate::source::{Screen, Source};
pub use models::read as read_models;
pub use status::read as read_status;

pub const SOURCE: Source = Source {
    read: |record, context| status::read(record, context).or_else(|| models::read(record, context)),
    screens: &[
        Screen { words: &["Model", "Controller", "Cloud/Region"], command: "juju status --format json" },
        Screen { words: &["Machine", "State", "Inst", "id"], command: "juju status --format json" },
        Screen { words: &["Model", "Cloud/Region", "Status"], command: "juju models --all --format json" },
    ],
    origin: tags::origin,
    reading: reading::of,
    command: reading::removal,
    ..Source::SILENT
};

const FAMILY: &str = "juju";
const MACHINE: ClaimKind = ClaimKind { name: "JujuMachine", listed_as: "machines.juju", managed_from_afar: false };
const MODEL: &str = "JujuModel";
const JUJU: Owner =
    Owner { claims: Some(MACHINE), cluster_kind: "Model", user_agent: Some("juju/"), ..Owner::named("Juju") };

pub fn scope(label: &str) -> String {
    format!("{FAMILY}:{label}")
}

/// Whether a model's status says that it is moving to another controller. The message of a past move can stay.
fn is_migrating(status: &Value) -> bool {
    let has_begun = status.has("migration") && !status.has("migration-end");
    let says_so = status.text("message").starts_with("migrating") && status.text("current") != "available";
    status.text("current") == "busy" || has_begun || says_so
}

/// A status does not have its model's UUID, so its scope goes by the names that it does have.
fn status_scope(site: &str, controller: &str, model: &str) -> String {
    let parts: Vec<&str> = [site, controller, model].into_iter().filter(|part| !part.is_empty()).collect();
    scope(&parts.join("/"))
}
