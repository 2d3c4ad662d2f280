//! All that is particular to a cloud or an orchestrator. Each has one folder, and one line in the registry.
//!
//! A folder has `parse` (records to events), its tags or the meaning of its records, `poll` (pollers and webhooks), and
//! `commands` (what cleans up). Its `mod.rs` offers those through the `Provider` trait.

mod attachment;
mod aws;
mod azure;
mod bills;
mod environment;
mod gcp;
mod juju;
mod kubernetes;
mod launchers;
mod maas;
mod openstack;
mod owner_tags;
mod owners;
mod provider;
mod proxmox;
mod registry;
mod resource_owners;
mod resources;
mod shell;
mod sites;
mod sources;
mod terraform;
mod throwaways;
mod vsphere;

pub use aws::{calls_read, download};
pub use kubernetes::kinds_read;
pub use registry::{Registry, formats, scopes_labelled};
pub use sources::{ConfiguredSource, logged_in, policy, source, webhook_sender, webhook_senders, with_policies};
pub use throwaways::suggested_owner_rule;
