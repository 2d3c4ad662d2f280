//! The checks that confirm a finding, where they take more than a line.
//!
//! "Its tags name an owner, and that owner's list lacks it" is also what a healthy VM looks like after a move, a restore,
//! a switched context or a query that went to the wrong API.

mod absence;
mod deletion;
mod ghost;
mod leftover;
mod node;
mod orphan;
mod own_tags;
mod rivals;
mod taint;
mod unclaimed;

pub use deletion::overdue_deletions;
pub use ghost::{StaleClaim, ended, linked};
pub use leftover::{LeftBy, LeftoverProof};
pub use node::MissingNode;
pub use orphan::OrphanProof;
pub use rivals::seen_together;
pub use taint::overdue_taints;
