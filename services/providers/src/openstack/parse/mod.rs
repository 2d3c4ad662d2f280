//! Nova's servers, notifications and actions; volumes, addresses, ports and load balancers; Magnum's clusters; and the Heat resources that join the two.

mod action;
mod heat;
mod magnum;
mod notification;
mod nova;
mod resource;
mod server;

use formats::{Format, Formats, Screen, Sheet};

use super::ids::NAME;

pub const FORMAT: Format = Format {
    lists: &["servers"],
    read: |record, context| {
        notification::read(record, context)
            .or_else(|| server::read(record, context))
            .or_else(|| resource::read(record, context))
            .or_else(|| action::read(record, context))
            .or_else(|| heat::read(record, context))
            .or_else(|| magnum::read(record, context))
    },
    sheets: &[Sheet::new(&["id", "name", "status", "networks"], server::read_sighting)],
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
    vm_scope_prefix: Some(NAME),
    ..Format::NONE
};

pub const SERVERS: Formats = Formats(&[Format { read: server::read, ..FORMAT }]);
pub const NOTIFICATIONS: Formats = Formats(&[Format { read: notification::read, ..FORMAT }]);
pub const CLUSTERS: Formats = Formats(&[Format { read: magnum::read, ..FORMAT }]);
pub const CLOUD_RESOURCES: Formats = Formats(&[Format { read: resource::read, ..FORMAT }]);
pub const RESOURCES: Formats = Formats(&[Format { read: heat::read_nested, ..FORMAT }]);
