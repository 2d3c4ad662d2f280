//! How the application has providers and orchestrators spell shell commands, and the guards that go before them.
//!
//! A guard changes nothing, and succeeds only if things are still as the ledger last saw them.

use proto::{CloudResource, Resource};

use crate::classify::{ClaimKind, Classifier};
use crate::{ClaimId, ClaimSummary, Place, ResourceId, Tags, VmId};

/// What only a provider or an orchestrator can say to a person. Whoever can do that can also classify.
pub trait Commands: Classifier {
    fn for_vm(&self, vm: &VmId) -> VmCommands;

    /// `None` for what takes a person.
    fn for_claim(&self, action: ClaimAction, target: ClaimTarget) -> Option<Script>;

    /// Deletes a resource, after a snapshot if it is a disk. `None` for what takes a person.
    fn delete_resource(&self, target: &ResourceTarget) -> Option<Script>;

    /// A guard that no record of a kind, in the cluster with this label, has come to hold a resource.
    fn is_resource_unclaimed(&self, listed_as: &str, label: &str, handle: &str) -> Option<String>;

    /// Guards that no record of a kind, in the cluster with this label, has come to hold a VM.
    fn is_unclaimed(&self, kind: ClaimKind, label: &str, target: &VmTarget) -> Vec<String>;

    /// A command that shows more about a record.
    fn inspect(&self, claim: &ClaimSummary) -> String;

    /// The flag with which a record is removed and its VM left alone.
    fn detach_flag(&self, claim: &ClaimSummary) -> Option<&'static str>;

    fn taint_advice(&self, key: &str) -> TaintAdvice;
}

#[derive(Clone, Debug, Default)]
pub struct Script {
    /// All must succeed, or no command is run.
    pub guards: Vec<String>,
    /// Each must succeed before the next is run.
    pub commands: Vec<String>,
}

impl Script {
    pub fn append(&mut self, other: Self) {
        self.guards.extend(other.guards);
        self.commands.extend(other.commands);
    }
}

/// One provider's commands. `None` is for what takes a person.
#[derive(Clone, Copy)]
pub struct VmCommands {
    /// What it calls ending a VM.
    pub verb: &'static str,
    pub end: fn(&VmTarget) -> Option<String>,
    pub stop: fn(&VmTarget) -> Option<String>,
    /// Guards that the VM is unchanged.
    pub is_unchanged: fn(&VmTarget) -> Vec<String>,
    /// Guards that the VM is still gone.
    pub is_gone: fn(&VmTarget) -> Vec<String>,
    /// Removes the VM's group, provided that these are all of its members.
    pub remove_group: fn(&VmTarget, &[VmId]) -> Option<Script>,
}

impl VmCommands {
    pub const NONE: Self = Self {
        verb: "terminate",
        end: |_| None,
        stop: |_| None,
        is_unchanged: |_| Vec::new(),
        is_gone: |_| Vec::new(),
        remove_group: |_, _| None,
    };
}

/// A VM that a command is about, as it was last seen.
pub struct VmTarget<'a> {
    pub vm: &'a VmId,
    pub place: &'a Place,
    /// The provider's own group that holds it, and that must do the ending.
    pub group: Option<&'a str>,
    pub name: Option<&'a str>,
    pub owner: Option<&'a str>,
    /// The provider's id for this one VM, where its id in the ledger is a name that can come back.
    pub incarnation: Option<&'a str>,
    pub system_uuid: Option<&'a str>,
    pub host: Option<&'a str>,
    pub is_stopped: bool,
    pub tags: &'a Tags,
}

/// A resource that a command is about, as it was last seen.
pub struct ResourceTarget<'a> {
    pub id: &'a ResourceId,
    pub place: &'a Place,
    pub record: &'a CloudResource,
    pub tags: &'a Tags,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ClaimAction {
    /// Moves the work off a Node.
    Drain,
    /// Removes a record. That ends an owner's VM, unless the record can be detached.
    Remove,
}

/// A record that a command is about.
#[derive(Clone, Copy)]
pub struct ClaimTarget<'a> {
    pub id: &'a ClaimId,
    pub record: &'a Resource,
    /// What the user calls its cluster.
    pub label: Option<&'a str>,
    /// The tagged cluster that it is of.
    pub cluster: Option<&'a str>,
}

/// Why a taint stays, and what to do then.
#[derive(Clone, Copy)]
pub struct TaintAdvice {
    pub cause: &'static str,
    /// The same, of a taint that has cleared since.
    pub past_cause: &'static str,
    pub remedy: &'static str,
}
