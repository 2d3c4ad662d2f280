//! OpenStack: Nova's servers, notifications and actions; Magnum's clusters; and the Heat resources that join the two.

mod action;
mod commands;
mod heat;
mod magnum;
mod notification;
mod nova;
mod server;

use ledger::Subject;
use ledger::vocabulary::{Description, Origin, Provider};
use proto::Place;

use crate::owners::Marks;
use crate::source::{Screen, Sheet, Source};
pub use heat::read as read_resources;
pub use magnum::read as read_clusters;
pub use notification::read as read_notifications;
pub use server::read as read_servers;

pub const SOURCE: Source = Source {
    lists: &["servers"],
    read: |record, context| {
        notification::read(record, context)
            .or_else(|| server::read(record, context))
            .or_else(|| action::read(record, context))
            .or_else(|| heat::read(record, context))
            .or_else(|| magnum::read(record, context))
    },
    sheets: &[Sheet { columns: &["id", "name", "status", "networks"], read: server::sight }],
    screens: &[
        Screen {
            words: &["ID", "Name", "Status", "Networks"],
            command: "openstack server list --long --limit -1 -f json",
        },
        Screen {
            words: &["resource_name", "physical_resource_id"],
            command: "openstack stack resource list --nested-depth 2 STACK -f json",
        },
    ],
    provider: Some(PROVIDER),
    provider_id: |scheme, parts, _| match (scheme, parts) {
        ("openstack", [.., id]) => Subject::vm(PROVIDER.name, &id.to_lowercase()),
        ("", [id]) => vm(id),
        _ => None,
    },
    origin: |vm, other| if vm.vm.prefix() == PROVIDER.name { origin(vm) } else { other },
    scope: |_, place| scope(place),
    is_vague_scope,
    reading: |record| heat::reading(record).or_else(|| magnum::reading(record)),
    ..Source::SILENT
};

const PROVIDER: Provider = Provider {
    verb: "delete",
    can_call_off_deletion: true,
    commands: commands::COMMANDS,
    ..Provider::named("openstack")
};

/// Cluster API puts no tag on a server, and only calls it after its Machine.
fn origin(vm: &Description) -> Origin {
    let name = Some(vm.name).filter(|name| !name.is_empty());
    let origin = Marks { name, owned_by: vm.tag("openshiftClusterID"), ..Marks::default() }.origin();
    Origin { claim_name: name.map(String::from), ..origin }
}

/// No answer names its region, so a scope has one only if the user or a poller has said which.
fn is_vague_scope(scope: &str) -> bool {
    match scope.split_once(':') {
        Some(("openstack", place)) => !place.contains('/'),
        Some(("magnum", label)) => label == magnum::UNNAMED,
        _ => false,
    }
}

pub fn vm(id: &str) -> Option<Subject> {
    let is_uuid = id.len() == 36 && id.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    Subject::vm(PROVIDER.name, &id.to_lowercase()).filter(|_| is_uuid)
}

/// A listing covers one project in one region, but only the user can say which region.
fn scope(Place { account, region, .. }: &Place) -> Option<String> {
    (!account.is_empty()).then(|| format!("{}:{account}/{region}", PROVIDER.name).trim_end_matches('/').into())
}
