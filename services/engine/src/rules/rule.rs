//! What a rule declares, takes and returns.

use std::time::Duration;

use model::check::{Check, all_pass};
use model::{ClaimSummary, Evidence, Grace, Segments, Time, VmId};
use serde::{Deserialize, Serialize};

use super::custom::CustomFacts;
use crate::index::WasteKind;
use crate::link::{ClaimFacts, GroupFacts, ResourceFacts, VmFacts};

pub struct Rule {
    pub name: &'static str,
    /// Its default. `None` if it has no grace period, so that the user can set none.
    pub grace: Option<Duration>,
    /// One cause gives one finding: on a VM and its Nodes, one of a lower rank hides it. Without a rank, it always shows.
    pub rank: Option<u8>,
    pub remedy: Remedy,
    /// It shows that the VM's launch was for nothing, so it counts toward a storm, and is that storm's child.
    pub waste: Option<WasteKind>,
}

/// What `plan` does about a finding.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remedy {
    /// Ends its VM, or deletes its resource.
    Remove,
    /// Removes the VM's claim, or else ends the VM. Its owner then only tries again.
    ReplaceVm,
    /// Removes a claim that has no VM. Its owner then only tries again.
    ReplaceClaim,
    RemoveStaleClaims,
    RemoveSpareClaims,
    /// No command mends it.
    Manual,
    /// Nothing leaks, so it is only an advisory.
    Advice,
}

/// What a finding says for a while. Those of one rule and subject whose spans touch are one episode.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition<C> {
    /// When it began, which is before its grace period.
    pub since: Time,
    /// What its wording needs.
    pub cause: C,
    /// Empty for a storm, whose members are rows of their own.
    pub vms: Vec<VmId>,
    pub claims: Vec<ClaimSummary>,
    pub checks: Vec<Check>,
    pub evidence: Vec<Evidence>,
}

impl<C> Condition<C> {
    pub fn is_confirmed(&self) -> bool {
        all_pass(&self.checks)
    }
}

#[derive(Clone, Copy)]
pub enum AnyFacts<'a> {
    Vm(&'a VmFacts),
    Claim(&'a ClaimFacts),
    Group(&'a GroupFacts),
    Resource(&'a ResourceFacts),
    Custom(&'a CustomFacts<'a>),
}

/// The type of a rule's first parameter says what it is about.
pub trait Facts<'a>: Sized {
    fn among(facts: AnyFacts<'a>) -> Option<Self>;
}

/// For a rule that is about several sorts.
impl<'a> Facts<'a> for AnyFacts<'a> {
    fn among(facts: AnyFacts<'a>) -> Option<Self> {
        Some(facts)
    }
}

impl<'a> Facts<'a> for &'a VmFacts {
    fn among(facts: AnyFacts<'a>) -> Option<Self> {
        if let AnyFacts::Vm(facts) = facts { Some(facts) } else { None }
    }
}

impl<'a> Facts<'a> for &'a ClaimFacts {
    fn among(facts: AnyFacts<'a>) -> Option<Self> {
        if let AnyFacts::Claim(facts) = facts { Some(facts) } else { None }
    }
}

impl<'a> Facts<'a> for &'a GroupFacts {
    fn among(facts: AnyFacts<'a>) -> Option<Self> {
        if let AnyFacts::Group(facts) = facts { Some(facts) } else { None }
    }
}

impl<'a> Facts<'a> for &'a ResourceFacts {
    fn among(facts: AnyFacts<'a>) -> Option<Self> {
        if let AnyFacts::Resource(facts) = facts { Some(facts) } else { None }
    }
}

impl<'a> Facts<'a> for &'a CustomFacts<'a> {
    fn among(facts: AnyFacts<'a>) -> Option<Self> {
        if let AnyFacts::Custom(facts) = facts { Some(facts) } else { None }
    }
}

pub fn apply<'a, F: Facts<'a>, C, Wrapped>(
    check: fn(F, &Grace) -> Segments<Condition<C>>,
    facts: AnyFacts<'a>,
    grace: &Grace,
    wrap: fn(Box<C>) -> Wrapped,
) -> Segments<Condition<Wrapped>> {
    let found = F::among(facts).map(|facts| check(facts, grace)).unwrap_or_default();
    let wrapped = |(span, Condition { since, cause, vms, claims, checks, evidence })| {
        (span, Condition { since, cause: wrap(Box::new(cause)), vms, claims, checks, evidence })
    };
    found.into_iter().map(wrapped).collect()
}
