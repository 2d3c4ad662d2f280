//! From a subject's dossier to its history, and from histories to a VM's case: the VM and the claims on it.

mod case;
mod claim;
mod cluster;
mod link;
mod presence;
mod standing;
mod vm;

pub use case::{Case, Hold};
pub use claim::{Claim, Stain};
pub use cluster::{Cluster, Doubt, Voucher, clusters_of_scope};
pub use link::{Basis, Link, links};
pub use presence::Sight;
pub use standing::{Expectation, standings};
pub use vm::{Snapshot, Vm};
