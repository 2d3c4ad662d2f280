//! From one subject's events, and the times of the listings that showed it, to its history. Nothing here knows of a neighbour.

mod claim;
mod claim_version;
mod end;
mod life;
mod listings;
mod lives;
mod presence;
mod resource_life;
mod resource_version;
mod split;
mod vm_event;
mod vm_version;

pub use claim::{ClaimHistory, OwnEnd};
pub use claim_version::{ActiveTaint, ClaimVersion};
pub use end::End;
pub use life::{Life, MANUAL_FETCH, Revival};
pub use listings::Listings;
pub use lives::{infer_ends, lives};
pub use presence::{Presence, Statement};
pub use resource_life::ResourceLife;
pub use resource_version::ResourceVersion;
pub use vm_version::VmVersion;
