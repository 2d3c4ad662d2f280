//! From a subject's dossier to its history, and from histories to a VM's case: the VM and the claims on it.

mod case;
mod claim;
mod cluster;
mod life;
mod link;
mod presence;
mod roster;
mod snapshot;
mod standing;
mod vm;

pub use case::{Case, Hold};
pub use claim::{Claim, Stain};
pub use cluster::{Cluster, Doubt, Voucher, Witness, clusters_of_scope, titles_of_scope};
pub use link::{Basis, Link, SKEW, links};
pub use presence::Sight;
pub use roster::{Roster, title};
pub use snapshot::Snapshot;
pub use standing::{Expectation, standings};
pub use vm::Vm;
