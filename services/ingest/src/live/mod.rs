//! What all live sources share. A poller asks its source; a webhook is called by it.

pub mod answer;
mod bearer;
mod credential;
mod endpoint;
mod failure;
mod follow;
pub mod http;
mod job;
mod optional;
mod pages;
mod paging;
mod poll_context;
mod questions;
mod secret;
mod source;
mod survey;
mod webhook;

pub use bearer::{Api, Login};
pub use credential::{Credential, Issuer};
pub use endpoint::{Receipt, WebhookEndpoint};
pub use failure::{FORBIDDEN, Failure, retry};
pub use follow::follow;
pub use job::{Job, PollReport, PollerSpec};
pub use optional::{Optional, SKIPPED, Skipped};
pub use pages::Pages;
pub use paging::PageTokens;
pub use poll_context::{Document, Mode, PollContext, Poller, Side};
pub use questions::Location;
pub use secret::Secret;
pub use source::{Connector, Source, SourceEntry, SourceType};
pub use survey::Survey;
pub use webhook::{Delivery, Handshake, Opened, Rejection, Sender, Webhook};
