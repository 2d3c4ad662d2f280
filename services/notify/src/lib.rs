//! Tells people of leaks: what is news to a destination, how that is worded, and how each kind of destination takes it.
//!
//! What has been told, and what has yet to be, is kept in the log by the caller.

mod alertmanager;
mod destination;
mod message;
mod news;
mod pagerduty;
mod sender;
mod slack;
mod webhook;
mod wording;

pub use destination::{Destination, DestinationType};
pub use message::{BLIND, Message};
pub use news::{BlindSpot, Situation, news};
pub use sender::Sender;
pub use wording::sample;
