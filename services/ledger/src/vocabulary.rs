//! How the ledger asks what a provider's or an orchestrator's words mean, without knowing them itself.

use std::collections::BTreeMap;
use std::time::Duration;

use proto::{Actor, Place, Resource, Taint};
use serde::{Deserialize, Serialize};

use crate::{Subject, Time};

pub type Tags<'a> = BTreeMap<&'a str, &'a str>;

#[derive(Clone, Copy)]
pub struct Vocabulary {
    pub provider: fn(&Subject) -> Provider,
    pub origin: fn(&Description) -> Origin,
    pub reading: fn(&Resource) -> Reading,
    pub taint: fn(&Taint) -> TaintMeaning,
    /// The scope whose listings would show a VM that is in this place.
    pub scope: fn(&Subject, &Place) -> Option<String>,
    /// The shell command that does this to a record.
    pub command: fn(Act, &Resource, Whereabouts) -> Option<String>,
}

#[derive(Clone, Copy)]
pub enum Act {
    /// Moves the work off a Node.
    Drain,
    /// Removes a record. That ends an owner's VM, unless the record can be detached.
    Remove,
}

/// What a record's cluster is called.
#[derive(Clone, Copy)]
pub struct Whereabouts<'a> {
    /// By the user.
    pub label: &'a str,
    /// In its controller's list.
    pub title: Option<&'a str>,
}

/// A VM that is to be ended.
pub struct Disposal<'a> {
    pub vm: &'a Subject,
    pub place: &'a Place,
    /// The provider's own group that holds it, and that must do the ending.
    pub group: Option<&'a str>,
}

#[derive(Clone, Copy)]
pub struct Provider {
    /// The prefix of its VMs' ids.
    pub name: &'static str,
    pub reuse: Reuse,
    /// Whether it keeps a tag to itself, so that removing "all" tags leaves it.
    pub is_reserved_tag: fn(&str) -> bool,
    /// How long its VMs may take to become Nodes, if that is longer than usual.
    pub slow_boot: Option<Duration>,
    /// What is done to a VM that is not wanted.
    pub verb: &'static str,
    /// The shell command that does it.
    pub end: fn(&Disposal) -> Option<String>,
}

/// Whether a provider uses an id again.
#[derive(Clone, Copy, PartialEq)]
pub enum Reuse {
    Never,
    /// The id is a machine that is handed out again and again. A change in one of these tags starts a new life.
    Slot(&'static [&'static str]),
    /// The id is a name. Whatever points at it means the VM that has the name now.
    Name,
}

impl Provider {
    pub const fn named(name: &'static str) -> Self {
        Self {
            name,
            reuse: Reuse::Never,
            is_reserved_tag: |_| false,
            slow_boot: None,
            verb: "terminate",
            end: |_| None,
        }
    }
}

/// What a VM's provider says of it.
pub struct Description<'a> {
    pub vm: &'a Subject,
    pub tags: &'a Tags<'a>,
    pub lifecycle: &'a str,
    pub launcher: Option<&'a Actor>,
}

impl<'a> Description<'a> {
    /// `None` for an empty value too.
    pub fn tag(&self, key: &str) -> Option<&'a str> {
        self.tags.get(key).copied().filter(|value| !value.is_empty())
    }
}

/// What a VM's tags and launch say of where it comes from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin {
    pub name: Option<String>,
    pub cluster: Option<String>,
    /// The cluster's name, if `cluster` is an id.
    pub cluster_name: Option<String>,
    /// The scope whose list of clusters should have that one.
    pub registry: Option<String>,
    pub owner: Option<Owner>,
    /// The name of the claim that it was launched for.
    pub claim_name: Option<String>,
    pub group: Option<Group>,
    /// The controller that holds it by a tag alone, as a scaling group does.
    pub held_by: Option<&'static str>,
    /// Its group keeps it out of service on purpose.
    pub in_reserve: bool,
    pub roles: Vec<String>,
}

/// A controller that is expected to keep a claim on each of its VMs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner {
    pub controller: &'static str,
    /// `None` where it keeps no claim on such a VM, as on a bastion.
    pub claims: Option<ClaimKind>,
    /// Each VM that it holds is meant to become a Node.
    pub makes_nodes: bool,
    /// It puts no tag on its VMs, so only having held one shows that the VM is its own.
    pub leaves_no_mark: bool,
    /// What it calls a cluster.
    pub cluster_kind: &'static str,
}

impl Owner {
    pub const fn named(controller: &'static str) -> Self {
        Self { controller, claims: None, makes_nodes: false, leaves_no_mark: false, cluster_kind: "Cluster" }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClaimKind {
    /// Such as `Machine`.
    pub name: &'static str,
    /// The kind of the listings that hold them.
    pub listed_as: &'static str,
    /// They may live in another cluster than the one that they belong to.
    pub managed_from_afar: bool,
}

impl ClaimKind {
    pub const NODE: Self = Self { name: "Node", listed_as: "nodes", managed_from_afar: false };
}

/// What launches VMs of one sort: a MachineSet, a NodePool, a scaling group.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Group {
    pub kind: String,
    pub name: String,
    /// It was only guessed, from a name.
    pub inferred: bool,
}

/// What an orchestrator's record means.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    pub role: Role,
    pub listed_as: String,
    pub vm: Pointer,
    /// The tagged cluster that the record says it belongs to.
    pub cluster: Option<String>,
    /// The name of its cluster, if that goes by an id.
    pub cluster_name: Option<String>,
    /// What a VM's tags call it, if not by its own name. A namesake cluster has a claim of that name too.
    pub tagged_as: Option<String>,
    /// It may live in another cluster than the one that it belongs to.
    pub managed_from_afar: bool,
    pub group: Option<Group>,
    pub roles: Vec<String>,
    /// It says that work runs on its VM.
    pub is_at_work: bool,
    /// A shell command that shows more about it.
    pub inspect: String,
    /// A shell command that removes it and leaves its VM alone.
    pub detach: Option<String>,
}

impl Reading {
    pub fn new(role: Role, listed_as: &str, inspect: String) -> Self {
        Self {
            role,
            listed_as: listed_as.into(),
            vm: Pointer::Unset,
            cluster: None,
            cluster_name: None,
            tagged_as: None,
            managed_from_afar: false,
            group: None,
            roles: Vec::new(),
            is_at_work: false,
            inspect,
            detach: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// It wants one VM, or holds it.
    Owner(Owner),
    /// Another layer of an owner's chain. It holds a VM, and is nobody's rival.
    Layer,
    /// It shows that a VM is in use.
    Node,
    Group,
    /// It is a cluster's entry in its controller's list, and may know the scope that the cluster's own reads have.
    Cluster {
        read_as: Option<String>,
    },
    /// It waits for a Node: for one without these taints, or without some taint that it does not name.
    Workload {
        blocked_by: Vec<String>,
        blocked_by_unnamed: bool,
    },
}

/// The VM that a record names.
#[derive(Clone, Debug, PartialEq)]
pub enum Pointer {
    /// None yet, or one that only a name or an address can tell.
    Unset,
    /// The record may have one, and does not tell.
    Withheld,
    Vm(Subject),
    /// Its name alone, which is made so that no other cluster's VM has it.
    Named(String),
    /// Something that the ledger does not track, such as a container.
    Foreign,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TaintMeaning {
    pub class: TaintClass,
    /// When it was put on, if its value tells.
    pub since: Option<Time>,
    /// Why such a taint stays, and what to do then.
    pub cause: &'static str,
    pub remedy: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaintClass {
    /// There from the start, and meant to clear in minutes.
    Birth,
    /// Mirrors a fault of the Node.
    Health,
    /// The Node has stopped reporting, as it also does when its VM is stopped.
    Silent,
    /// Says that the VM is stopped.
    Stopped,
    /// The Node is meant to vanish.
    Leaving,
    /// It keeps Pods away, presumably on purpose.
    Intended,
    /// It blocks nothing.
    Soft,
}
