//! What a provider's VMs are like, and what one VM's tags and launch say of it.

use std::time::Duration;

use proto::Actor;

use super::owner::{Group, Owner};
use crate::{ClusterId, Scope, Tags, VmId, known};

/// What holds for all the VMs of one provider.
#[derive(Clone, Copy)]
pub struct VmTraits {
    pub id_reuse: IdReuse,
    /// Whether the provider keeps a tag to itself, so that removing "all" tags leaves it.
    pub is_reserved_tag: fn(&str) -> bool,
    /// Whether a copy of a VM lacks a tag, because no user can set it.
    pub is_uncopied_tag: fn(&str) -> bool,
    /// Whether a VM of this instance type is a whole machine, which is slow to boot.
    pub is_bare_metal: fn(Option<&str>) -> bool,
    /// A deletion that has begun may be undone, as by Nova's `reset-state`.
    pub can_call_off_deletion: bool,
    /// Every site has the same ids, so a claim's id is sure only if the claim also knows the VM's name or UUID.
    pub has_common_ids: bool,
}

impl VmTraits {
    pub const USUAL: Self = Self {
        id_reuse: IdReuse::Never,
        is_reserved_tag: |_| false,
        is_uncopied_tag: |_| false,
        is_bare_metal: |instance_type| instance_type.is_some_and(|name| name.to_lowercase().contains("metal")),
        can_call_off_deletion: false,
        has_common_ids: false,
    };
}

/// Whether a provider uses an id again.
#[derive(Clone, Copy, PartialEq)]
pub enum IdReuse {
    Never,
    /// The id is a machine that is handed out again and again. A change in one of these tags starts a new life.
    Slot(&'static [&'static str]),
    /// The id is a name. Whatever points at it means the VM that has the name now.
    Name,
}

/// Who a launch record says made the call.
#[derive(Clone)]
pub struct Launcher {
    /// It is the same for two sessions of one role. `None` where a service made the call for someone else.
    pub name: Option<String>,
    /// It is a person's console or command line, or a service that restores backups.
    pub is_no_controller: bool,
    /// It is the provider itself, or one of its services.
    pub is_provider: bool,
}

/// What a VM's provider says of it.
#[derive(Clone, Copy)]
pub struct Description<'a> {
    pub id: &'a VmId,
    /// Where the provider has names apart from tags.
    pub name: Option<&'a str>,
    pub tags: &'a Tags,
    pub lifecycle: Option<&'a str>,
    pub launcher: Option<&'a Actor>,
}

impl<'a> Description<'a> {
    /// `None` for an empty value too.
    pub fn tag(&self, key: &str) -> Option<&'a str> {
        self.tags.get(key).and_then(known)
    }
}

/// What a VM's tags and launch say of where it comes from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin {
    pub name: Option<String>,
    pub cluster: Option<ClusterId>,
    /// The cluster's name, if `cluster` is an id.
    pub cluster_name: Option<String>,
    /// The scope whose list of clusters should have that one.
    pub controller_scope: Option<Scope>,
    pub owner: Option<Owner>,
    /// The name of the claim that it was launched for.
    pub claim_name: Option<String>,
    /// That claim's namespace.
    pub namespace: Option<String>,
    pub oddity: Option<Oddity>,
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
    /// Its group has begun to end it, or to let go of it.
    pub is_leaving: bool,
    pub roles: Vec<String>,
}

/// How a VM differs from every one that its owner holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Oddity {
    /// An installer made it, and no claim ever holds it.
    Bootstrap,
    /// It lacks a tag that its owner always sets.
    MissingTag(&'static str),
}
