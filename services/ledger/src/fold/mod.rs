//! From a subject's dossier to its history, and from histories to a VM's case: the VM and the claims on it.

mod case;
mod claim;
mod cluster;
mod expectation;
mod holdings;
mod life;
mod link;
mod place;
mod presence;
mod retirement;
mod roster;
mod snapshot;
mod standing;
mod vm;

pub use case::{Case, Hold};
pub use claim::{Claim, Stain, Version};
pub use cluster::{Cluster, Doubt, Voucher, Witness, clusters_of_scope, titles_of_scope};
pub use expectation::Expectation;
pub use holdings::{Holding, Holdings, Profile, join_holdings, read_spans};
pub use link::{Basis, Link, SKEW, links};
pub use place::{Site, is_beside};
pub use presence::{End, Sight};
pub use retirement::Retirement;
pub use roster::{Roster, title};
pub use snapshot::Snapshot;
pub use standing::standings;
pub use vm::Vm;
