//! OpenStack: Nova's servers, notifications and actions; Magnum's clusters; and the Heat resources that join the two.

mod action;
mod heat;
mod magnum;
mod notification;
mod nova;
mod server;

use ledger::Subject;
use ledger::vocabulary::{Disposal, Origin, Provider};
use proto::Place;

use crate::shell::{command, flag};
use crate::source::{Screen, Sheet, Source};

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
        Screen { words: &["ID", "Name", "Status", "Networks"], command: "openstack server list --long -f json" },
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
    origin: |vm, origin| match vm.tags.get("openshiftClusterID").filter(|_| vm.vm.prefix() == PROVIDER.name) {
        Some(&cluster) => Origin { cluster: Some(cluster.into()), ..origin },
        None => origin,
    },
    scope: |_, place| scope(place),
    reading: |record| heat::reading(record).or_else(|| magnum::reading(record)),
    ..Source::SILENT
};

const PROVIDER: Provider = Provider { verb: "delete", end: delete, ..Provider::named("openstack") };

fn delete(Disposal { vm, place, .. }: &Disposal) -> Option<String> {
    Some(command(
        &[vec!["openstack", "server", "delete", vm.local()], flag("--os-region-name", &place.region)].concat(),
    ))
}

pub fn vm(id: &str) -> Option<Subject> {
    let is_uuid = id.len() == 36 && id.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    Subject::vm(PROVIDER.name, &id.to_lowercase()).filter(|_| is_uuid)
}

/// A listing covers one project in one region, but only the user can say which region.
fn scope(Place { account, region, .. }: &Place) -> Option<String> {
    (!account.is_empty()).then(|| format!("{}:{account}/{region}", PROVIDER.name).trim_end_matches('/').into())
}
