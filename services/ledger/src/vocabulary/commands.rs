//! How the ledger has providers and orchestrators spell shell commands, and the guards that go before them.
//!
//! A guard changes nothing, and succeeds only if things are still as the ledger last saw them.

use proto::{Place, Resource};

use super::{ClaimKind, Tags};
use crate::Subject;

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

/// A provider's commands. `None` is for what takes a person.
#[derive(Clone, Copy)]
pub struct VmCommands {
    pub end: fn(&Disposal) -> Option<String>,
    pub stop: fn(&Disposal) -> Option<String>,
    /// Guards that the VM is unchanged.
    pub is_unchanged: fn(&Disposal) -> Vec<String>,
    /// Guards that the VM is still gone.
    pub is_gone: fn(&Disposal) -> Vec<String>,
    /// Removes the VM's group, provided that these are all of its members.
    pub remove_group: fn(&Disposal, &[Subject]) -> Option<Script>,
}

impl VmCommands {
    pub const NONE: Self = Self {
        end: |_| None,
        stop: |_| None,
        is_unchanged: |_| Vec::new(),
        is_gone: |_| Vec::new(),
        remove_group: |_, _| None,
    };
}

/// A VM that a command is about, as it was last seen. An empty text is unknown.
pub struct Disposal<'a> {
    pub vm: &'a Subject,
    pub place: &'a Place,
    /// The provider's own group that holds it, and that must do the ending.
    pub group: Option<&'a str>,
    pub name: &'a str,
    pub owner: &'a str,
    /// The provider's id for this one VM, where its subject is a name that can come back.
    pub incarnation: &'a str,
    pub is_stopped: bool,
    pub tags: &'a Tags<'a>,
}

/// The orchestrators' commands.
#[derive(Clone, Copy)]
pub struct RecordCommands {
    pub act: fn(Act, &Resource, Whereabouts) -> Option<Script>,
    /// Guards that no record of a kind, in a scope, has come to hold a VM.
    pub holds_no: fn(ClaimKind, &str, &Subject) -> Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Act {
    /// Moves the work off a Node.
    Drain,
    /// Removes a record. That ends an owner's VM, unless the record can be detached.
    Remove,
}

/// Where a record is found.
#[derive(Clone, Copy)]
pub struct Whereabouts<'a> {
    pub claim: &'a Subject,
    /// What the user calls its cluster.
    pub label: &'a str,
    /// The tagged cluster that it is of, if that is known.
    pub cluster: Option<&'a str>,
}
