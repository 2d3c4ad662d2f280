//! How entities learn of each other. One stage of the pipeline writes entries under keys, and later stages read them.

mod definition;
mod entries;

use model::{ClaimId, ClusterId, ResourceId, Scope, VmId};
use serde::Serialize;

use crate::entity::{ClusterDay, ClusterKey, Entity, GroupHour, GroupKey};
use definition::EntryKind::{Own, Shared, WriterId};
pub use definition::{EntryKind, Index, IndexEntry, Key};
pub use entries::{
    Basis, Burst, ChurningHour, ClaimLink, ClaimLinks, ClusterFact, GroupFact, Holding, Launch, Link, Profile,
    RankedFinding, ScopeBinding, ScopeIdentity, ShortLife, Tenancy, TimedClaim, Traits, WasteKind, WastedLaunch,
};

/// A name, an address or a part of an id. Its case does not matter.
#[derive(Serialize)]
pub struct Alias(String);

impl Alias {
    pub fn of(text: &str) -> Self {
        Self(text.to_lowercase())
    }
}

// Written when VMs are indexed.

pub const VMS_BY_ALIAS: Index<Alias, VmId> = Index::new("vms-by-alias", WriterId);
/// By the name of the claim that their tags say they were launched for.
pub const VMS_BY_CLAIM_NAME: Index<str, VmId> = Index::new("vms-by-claim-name", WriterId);

/// By the id of each resource that could outlive them, as their own records spell it.
pub const VMS_BY_ATTACHMENT: Index<Alias, VmId> = Index::new("vms-by-attachment", WriterId);

// Written then, and until claims are linked.

pub const CLUSTER_FACTS: Index<ClusterId, ClusterFact> = Index::new("cluster-facts", Shared);
pub const SCOPE_IDENTITIES: Index<Scope, ScopeIdentity> = Index::new("scope-identities", Shared);

// Written when claims are linked.

pub const CLAIM_LINKS: Index<ClaimId, ClaimLinks> =
    Index::new("claim-links", Own).read_by(|claim| Entity::Claim(claim.clone()));
pub const CLAIMS_BY_VM: Index<VmId, ClaimLink> = Index::new("claims-by-vm", Own).read_by(|vm| Entity::Vm(vm.clone()));
pub const CLAIMS_BY_ALIAS: Index<Alias, ClaimId> = Index::new("claims-by-alias", WriterId);
/// By the name that a VM's tags would know them by.
pub const OWNERS_BY_NAME: Index<str, ClaimId> = Index::new("owners-by-name", WriterId);
pub const GROUPS_BY_NAME: Index<str, ClaimId> = Index::new("groups-by-name", WriterId);
/// Claims that are tied to no shown VM, by each id, name and address that they give of theirs.
pub const UNLINKED_CLAIMS: Index<Alias, ClaimId> = Index::new("unlinked-claims", WriterId);
/// Claims that still wait for a VM, by the name of their group.
pub const LAUNCHING_CLAIMS: Index<str, ClaimId> = Index::new("launching-claims", WriterId);
/// By each handle that they give of their resources, and each name that those would know them by.
pub const RESOURCE_HOLDERS: Index<Alias, ClaimId> = Index::new("resource-holders", WriterId);
/// Nodes that are on no known VM.
pub const UNPLACED_NODES: Index<Scope, TimedClaim> =
    Index::new("unplaced-nodes", Own).timed(|node: &TimedClaim| node.span);
/// Workloads that wait for a Node.
pub const WAITING_WORKLOADS: Index<Scope, TimedClaim> =
    Index::new("waiting-workloads", Own).timed(|workload: &TimedClaim| workload.span);
/// Only read for a scope that has been several clusters.
pub const TENANCIES: Index<Scope, Tenancy> = Index::new("tenancies", Shared);
pub const PROFILES: Index<ClusterId, Profile> = Index::new("profiles", Shared);

// What a cluster's claims have held is joined day by day, and then as a whole. So a claim that comes or goes neither
// makes anyone read them all, nor has the cluster's orphans assessed anew.

pub const CLAIM_HOLDINGS: Index<ClusterDay, Holding> =
    Index::new("claim-holdings", Shared).read_by(|day| Entity::ClusterDay(day.clone()));
pub const DAILY_HOLDINGS: Index<ClusterKey, Holding> =
    Index::new("daily-holdings", Shared).read_by(|cluster| Entity::Cluster(cluster.clone()));
pub const HOLDINGS: Index<ClusterKey, Holding> = Index::new("holdings", Shared);

// Written when VMs are assessed, and when bursts are found.

pub const RANKED_FINDINGS: Index<VmId, RankedFinding> = Index::new("ranked-findings", Own);
/// By the hour, so that one more launch never makes anyone read them all.
pub const LAUNCHES: Index<GroupHour, Launch> =
    Index::new("launches", Own).read_by(|hour| Entity::GroupHour(hour.clone()));
pub const GROUP_FACTS: Index<GroupKey, GroupFact> =
    Index::new("group-facts", Shared).read_by(|group| Entity::Group(group.clone()));

// Written when resources are assessed. Only queries read these.
pub const RESOURCES_BY_ALIAS: Index<Alias, ResourceId> = Index::new("resources-by-alias", WriterId);
/// By each VM that they have been attached to, or were made for.
pub const RESOURCES_BY_VM: Index<VmId, ResourceId> = Index::new("resources-by-vm", WriterId);
