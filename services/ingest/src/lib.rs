//! The ways by which events reach the log: files, pollers, webhooks, and events that other systems send ready-made.
//!
//! This crate runs what a provider gives it, and knows no provider's spelling.

mod authority;
mod batch_writer;
mod clock;
mod destination;
mod error;
mod files;
mod impact;
pub mod live;
mod memory;
pub mod meters;
mod native;
mod refusals;
mod report;

pub use clock::now;
pub use destination::{Destination, Until};
pub use error::Error;
pub use files::{Arrival, ImportProgress, Input, OpenFile, import};
pub use memory::Reservation;
pub use native::{Encoding, Submission, record};
pub use refusals::DeliveryName;
pub use report::{Refused, Report};
