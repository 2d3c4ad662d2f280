//! The words in which the ledger states its conclusions. They are public JSON too.

mod finding;
mod vm;

pub use finding::{Check, CheckName, ClaimRef, Confidence, Ground, Kind, Reason};
pub use vm::{Standing, State};
