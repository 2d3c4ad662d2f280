//! What a resource's record says of whom it is for.

use proto::CloudResource;

use super::ClaimKind;
use crate::{ClusterId, ResourceId, Tags, VmId, known};

/// What a resource's provider says of it.
#[derive(Clone, Copy)]
pub struct ResourceDescription<'a> {
    pub id: &'a ResourceId,
    pub record: &'a CloudResource,
    pub tags: &'a Tags,
}

impl<'a> ResourceDescription<'a> {
    /// `None` for an empty value too.
    pub fn tag(&self, key: &str) -> Option<&'a str> {
        self.tags.get(key).and_then(known)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResourceOrigin {
    pub name: Option<String>,
    pub cluster: Option<ClusterId>,
    /// The VM that it was made for.
    pub vm: Option<VmId>,
    /// The controller that made it, and that should delete it.
    pub made_by: Option<&'static str>,
    /// The kind of record that this controller keeps for it.
    pub claims: Option<ClaimKind>,
    /// What that record is called. A record of another cluster can have the same name.
    pub claim_names: Vec<String>,
    /// That record is one that holds a VM, and the resource is a part of that VM.
    pub is_for_a_machine: bool,
    /// One of its provider's services holds it, attached or not.
    pub is_held_by_service: bool,
    /// It is meant to pass from one VM to the next.
    pub outlives_vms: bool,
}

/// What a claim wants done with its resources once it has gone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reclaim {
    Delete,
    Retain,
}
