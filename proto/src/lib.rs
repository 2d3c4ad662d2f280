//! The event contract, compiled from `vmledger/v1/events.proto`, in its binary and JSON forms.

pub use event::Change;
pub use generated::*;
pub use pbjson_types::Timestamp;

#[allow(clippy::all, clippy::unwrap_used)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/vmledger.v1.rs"));
    include!(concat!(env!("OUT_DIR"), "/vmledger.v1.serde.rs"));
}
