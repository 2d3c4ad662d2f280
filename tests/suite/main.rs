//! The end-to-end tests, linked as one binary. Most of them run the real command on a ledger of their own.

#![allow(clippy::unwrap_used)]

mod harness;
mod sources;

mod access;
mod attachments;
mod aws;
mod backup;
mod bills;
mod clocks;
mod cluster;
mod command_line;
mod compatibility;
mod corrections;
mod costs;
mod damage;
mod durability;
mod files;
mod findings;
mod forensics;
mod gardener_and_kops;
mod gcp_and_azure;
mod http;
mod incidents;
mod juju;
mod kubernetes;
mod limits;
mod live;
mod maas;
mod maas_on_proxmox;
mod notices;
mod openstack;
mod order;
mod package;
mod pages;
mod policy;
mod recovery;
mod resources;
mod senders;
mod sheets;
mod simulator;
mod sql;
mod terraform;
