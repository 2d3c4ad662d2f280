//! Nova's servers, their resources, Magnum's clusters with their stacks, and Nova's notifications.

mod cloud;
mod clusters;
mod keystone;
mod login;
mod notifications;
mod projects;
mod resources;
mod servers;

use ingest::live::SourceType;

use crate::environment::variable;

pub const TYPES: &[SourceType] = &[
    SourceType::polled::<projects::OpenStackSettings>("openstack"),
    SourceType::polled::<notifications::NotificationSettings>("nova-notifications"),
];

pub fn has_login() -> bool {
    variable("OS_CLOUD").or_else(|| variable("OS_AUTH_URL")).is_some()
}
