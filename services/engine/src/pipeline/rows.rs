//! What queries read. Each row holds for a span of time.

use std::collections::BTreeSet;

use model::{At, ClaimId, ClusterId, FindingId, ResourceKind, Scope, Span, Standing, Time, VmId, known};
use serde::{Deserialize, Serialize};

use crate::link::{Claim, LinkedResource, LinkedVm};
use crate::rules::{Condition, FindingCause};

#[derive(Default, Serialize)]
pub struct Rows {
    pub vms: Vec<(Span, VmRow)>,
    /// Every name, address, role, cluster and launcher that the VM's id ever had, with spaces between them.
    pub search_words: String,
    /// When anything happened to the VM, or to a claim on it.
    pub changed_in: BTreeSet<ChangePeriod>,
    pub claims: Vec<(Span, ClaimRow, Facets)>,
    pub resources: Vec<(Span, ResourceRow)>,
    pub findings: Vec<(Span, FindingRow)>,
    pub rule_failures: Vec<(Span, RuleFailureRow)>,
    pub storm_members: Vec<(Span, StormMemberRow)>,
}

impl Rows {
    pub fn is_empty(&self) -> bool {
        self.vms.is_empty() && self.claims.is_empty() && self.resources.is_empty() && self.findings.is_empty()
    }
}

/// The number of a period of 70 minutes. A replay finds its VMs by these.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ChangePeriod(pub i64);

impl ChangePeriod {
    pub fn of(time: Time) -> Self {
        Self(time.millis() >> 22)
    }
}

/// What lists are narrowed by.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Facets {
    pub provider: Option<String>,
    pub account: Option<String>,
    pub cluster: Option<String>,
    pub team: Option<String>,
}

impl Facets {
    pub fn of_vm(vm: &LinkedVm, at: impl At) -> Self {
        Self {
            provider: Some(vm.life.id.provider().into()),
            account: vm.life.place.account.clone(),
            cluster: vm.cluster_name(at).map(String::from),
            team: vm.team(at),
        }
    }

    pub fn of_resource(resource: &LinkedResource, at: impl At) -> Self {
        Self {
            provider: Some(resource.life.id.provider().into()),
            account: resource.life.place.account.clone(),
            cluster: resource.cluster_name(at).map(String::from),
            team: resource.team(at),
        }
    }
}

/// A life's last row goes on after its end, until the next life.
#[derive(PartialEq, Serialize)]
pub struct VmRow {
    pub facets: Facets,
    pub ended_at: Option<Time>,
    /// The scope whose listings would show it.
    pub scope: Option<Scope>,
    /// As it last was while it was alive.
    pub standing: Option<Standing>,
    pub group: Option<String>,
    /// For a VM that is uncovered, the kind of listing that would cover it.
    pub unread: Option<&'static str>,
    /// Its cluster's id, if that goes by one.
    pub cluster_id: Option<ClusterId>,
    /// For a VM that is unowned or uncovered, and not stopped, the type that it is priced by. Empty if that is unknown.
    pub running_as: Option<String>,
    /// It counts as a wanted VM itself, being claimed by something other than an owner's record.
    pub is_wanted: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClaimRow {
    pub id: ClaimId,
    pub kind: String,
    pub name: String,
    pub namespace: Option<String>,
    pub cluster: Option<String>,
    pub vm: Option<VmId>,
    pub roles: Vec<String>,
    pub taints: Vec<TaintRow>,
    pub phase: Option<String>,
    pub since: Time,
    pub ended_at: Option<Time>,
    /// It stands for one wanted VM.
    pub is_owner: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaintRow {
    pub key: String,
    pub value: Option<String>,
    pub effect: String,
    pub since: Time,
}

impl ClaimRow {
    pub fn of(claim: &Claim, at: impl At, vm: Option<&VmId>, cluster: Option<String>) -> Self {
        let version = claim.at(at);
        let taints = version.taints.iter().filter(|taint| at.has_reached(taint.since)).map(|taint| TaintRow {
            key: taint.key.clone(),
            value: taint.value.clone(),
            effect: taint.effect.clone(),
            since: taint.since,
        });
        Self {
            id: claim.id.clone(),
            kind: version.record.kind.clone(),
            name: version.record.name.clone(),
            namespace: known(&version.record.namespace).map(String::from),
            cluster,
            vm: vm.cloned(),
            roles: version.meaning.roles.clone(),
            taints: taints.collect(),
            phase: version.phase().map(String::from),
            since: claim.born,
            ended_at: claim.end().map(|end| end.at).filter(|&end| at.has_reached(end)),
            // One that only follows what a person has made wants nothing of a provider that is not read.
            is_owner: claim.is_owner() && (vm.is_some() || !(claim.is_declarative() && version.meaning.is_adoptive)),
        }
    }
}

#[derive(PartialEq, Serialize)]
pub struct ResourceRow {
    pub facets: Facets,
    pub kind: ResourceKind,
    pub provider_id: String,
    pub name: Option<String>,
    pub region: Option<String>,
    pub resource_type: Option<String>,
    pub size_gib: Option<u32>,
    pub in_use: Option<bool>,
    pub standing: Standing,
    pub created_at: Option<Time>,
    /// Until when a rule or a tag keeps it.
    pub kept_until: Option<Time>,
}

/// One of the user's rules is neither true nor false of the entity.
#[derive(PartialEq, Serialize)]
pub struct RuleFailureRow {
    pub facets: Facets,
    pub rule: String,
    pub problem: String,
}

#[derive(Serialize)]
pub struct FindingRow {
    pub id: FindingId,
    /// The whole episode that the row is a part of.
    pub episode: Span,
    pub facets: Facets,
    pub condition: Condition<FindingCause>,
}

/// A storm lists the VM. For the whole episode, it is the parent of the findings that show the VM to be wasted.
#[derive(Serialize)]
pub struct StormMemberRow {
    pub storm: FindingId,
    pub episode: Span,
    pub vm: VmId,
    pub launched_at: Time,
}
