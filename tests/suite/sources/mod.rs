//! Writes records as each source does.

pub mod aws;
pub mod azure;
pub mod bills;
pub mod gcp;
pub mod juju;
pub mod kubernetes;
pub mod maas;
pub mod named;
pub mod openstack;
pub mod packing;
pub mod proxmox;
pub mod resources;
pub mod terraform;
pub mod vsphere;

fn formatted(time: model::Time, format: &str) -> String {
    chrono::DateTime::from_timestamp_millis(time.millis()).unwrap().format(format).to_string()
}
