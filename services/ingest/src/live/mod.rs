//! What all live sources share. A poller asks its source; a webhook is called by it.

pub(crate) mod answer;
mod bearer;
mod credential;
mod failure;
mod harness;
pub(crate) mod http;
mod pages;
mod paging;
mod secret;
mod source;
mod turn;
mod webhook;

use std::time::SystemTime;

use ledger::Time;

pub(crate) use bearer::{Api, Login};
pub(crate) use credential::{Credential, Issuer};
pub use failure::Failure;
pub(crate) use failure::patiently;
pub use harness::{Job, Outcome, follow};
pub(crate) use pages::Pages;
pub(crate) use paging::Paging;
pub use secret::Secret;
pub use source::Source;
pub(crate) use source::{Connector, Part, Provider, SourceType};
pub(crate) use turn::{Document, Poller, Turn};
pub use turn::{Mode, Side};
pub use webhook::{Delivery, Handshake, Inbox, Receipt, Rejection, Sender};
pub(crate) use webhook::{Opened, Webhook};

pub(crate) fn now() -> Time {
    SystemTime::now().into()
}
