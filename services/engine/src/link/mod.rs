//! Loads an entity's neighbours, and works out what the rules share: who holds a VM, whose listings speak for a cluster,
//! and what could be a namesake or a copy.

mod attribution;
mod claim;
mod claim_end;
mod claim_facts;
mod clock;
mod cluster;
mod cluster_list;
mod expectation;
mod group_facts;
mod holdings;
mod linked_vm;
mod links;
mod lives;
mod neighbours;
mod node_wait;
mod retirement;
mod rivals;
mod scopes;
mod unclaimed;
mod vm_facts;

pub use attribution::{Attribution, HeldVm, attributions, held_vms};
pub use claim::{Claim, claim_history, complete_listings};
pub use claim_end::{claim_cluster_name, claim_clusters, claim_end};
pub use claim_facts::{ClaimFacts, Placement};
pub use clock::SKEW;
pub use cluster::Cluster;
pub use cluster_list::{ClusterLists, Unlisting, cluster_name, unlistings};
pub use expectation::Expectation;
pub use group_facts::{GroupFacts, GroupRecord, HourFacts, StormLimits, group_records};
pub use holdings::{Holdings, join_holdings, profile};
pub use linked_vm::{Binding, LinkedVm};
pub use links::links;
pub use lives::{stated_lives, unended_lives};
pub use neighbours::{ClaimInPlace, Neighbours};
pub use node_wait::{NodeAbsence, NodeWait};
pub use retirement::Retirement;
pub use rivals::Rivalry;
pub use scopes::{AuthoritativeScope, authoritative_scopes, clusters_of_scope, is_retired, names_of_scope};
pub use unclaimed::{ClaimListings, UnclaimedInterval};
pub use vm_facts::{Graces, VmFacts};
