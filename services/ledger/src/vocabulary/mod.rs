//! How the ledger asks what a provider's or an orchestrator's words mean, without knowing them itself.

mod commands;

use std::time::Duration;

use proto::{Actor, Event, Place, Resource, Taint};
use serde::{Deserialize, Serialize};

use crate::{Subject, Time};
pub use commands::{Act, Disposal, RecordCommands, Script, VmCommands, Whereabouts};

/// A copy shares what it has in common with the original, since a VM's history has one for each event.
pub type Tags<'a> = imbl::OrdMap<&'a str, &'a str>;

#[derive(Clone, Copy)]
pub struct Vocabulary {
    pub provider: fn(&Subject) -> Provider,
    pub origin: fn(&Description) -> Origin,
    pub reading: fn(&Resource) -> Reading,
    pub taint: fn(&Taint) -> TaintMeaning,
    /// The scope whose listings would show a VM that is in this place.
    pub scope: fn(&Subject, &Place) -> Option<String>,
    /// Whether the scope could be that of several places, for want of a region or a site.
    pub is_vague_scope: fn(&str) -> bool,
    /// The VM that an id would be at each provider.
    pub vms_with_id: fn(&str) -> Vec<Subject>,
    pub launcher: fn(&Actor) -> Launcher,
    /// The managed service that stated a cluster's end. That says nothing of a cluster which the service does not run.
    pub deleting_service: fn(&Event) -> Option<&'static str>,
    pub commands: RecordCommands,
}

/// Who a launch record says made the call.
pub struct Launcher {
    /// It is the same for two sessions of one role. `None` where a service made the call for someone else.
    pub name: Option<String>,
    /// It is a person's console or command line, or a service that restores backups.
    pub is_no_controller: bool,
}

#[derive(Clone, Copy)]
pub struct Provider {
    /// The prefix of its VMs' ids.
    pub name: &'static str,
    pub reuse: Reuse,
    /// Whether it keeps a tag to itself, so that removing "all" tags leaves it.
    pub is_reserved_tag: fn(&str) -> bool,
    /// Whether a copy of a VM lacks a tag, because no user can set it.
    pub is_uncopied_tag: fn(&str) -> bool,
    /// Whether an instance type is a whole machine, which is slow to boot.
    pub is_bare_metal: fn(&str) -> bool,
    /// What is done to a VM that is not wanted.
    pub verb: &'static str,
    /// A deletion that has begun may be undone, as by Nova's `reset-state`.
    pub can_call_off_deletion: bool,
    pub commands: VmCommands,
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
            is_uncopied_tag: |_| false,
            is_bare_metal: |instance_type| instance_type.to_lowercase().contains("metal"),
            verb: "terminate",
            can_call_off_deletion: false,
            commands: VmCommands::NONE,
        }
    }
}

/// What a VM's provider says of it.
pub struct Description<'a> {
    pub vm: &'a Subject,
    /// Empty unless the provider has names apart from tags.
    pub name: &'a str,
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
    /// That claim's namespace.
    pub namespace: Option<String>,
    /// How it differs from every VM that its owner holds, as the rest of a sentence that begins with "it".
    pub oddity: Option<&'static str>,
    /// The managed service whose own tags it has.
    pub service: Option<&'static str>,
    /// Its provider may leave it out of a listing.
    pub may_be_unlisted: bool,
    /// How long it may be without a claim, if that is longer than usual.
    pub orphan_grace: Option<Duration>,
    /// It is never meant to become a Node.
    pub is_bastion: bool,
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
    /// A part of the user agent of its launches, in lower case.
    pub user_agent: Option<&'static str>,
    /// It may get its VMs through another owner, whose claim is then a layer of its own chain.
    pub builds_on: Option<&'static str>,
    /// What it calls a cluster.
    pub cluster_kind: &'static str,
}

impl Owner {
    pub const fn named(controller: &'static str) -> Self {
        Self {
            controller,
            claims: None,
            makes_nodes: false,
            user_agent: None,
            builds_on: None,
            cluster_kind: "Cluster",
        }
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
    /// The firmware UUID, names and addresses that it gives of the machine that it runs on, the surest first.
    pub known_as: Vec<String>,
    /// Someone else made its VM, and will go on having it once the record has gone.
    pub is_adoptive: bool,
    /// The controller that a Node says holds its VM.
    pub named_owner: Option<Owner>,
    /// An agent on its VM is still in touch.
    pub is_reporting: bool,
    /// It has failed, or is still getting its VM.
    pub is_unsettled: bool,
    /// Its VM is of a sort that its provider may leave out of a listing.
    pub may_be_unlisted: bool,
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
    /// The flag with which it is removed and its VM left alone.
    pub detach: Option<&'static str>,
}

impl Reading {
    pub fn new(role: Role, listed_as: &str, inspect: String) -> Self {
        Self {
            role,
            listed_as: listed_as.into(),
            vm: Pointer::Unset,
            known_as: Vec::new(),
            is_adoptive: false,
            named_owner: None,
            is_reporting: false,
            is_unsettled: false,
            may_be_unlisted: false,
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
    /// Its name alone, which VMs of other clusters have too.
    NamedInCluster(String),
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
