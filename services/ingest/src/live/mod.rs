//! What all live sources share. A poller asks its source; a webhook is called by it.

pub mod answer;
mod bearer;
mod credential;
mod endpoint;
mod failure;
mod follow;
pub mod http;
mod job;
mod pages;
mod paging;
mod poll_context;
mod secret;
mod source;
mod webhook;

pub use bearer::{Api, Login};
pub use credential::{Credential, Issuer};
pub use endpoint::{Receipt, WebhookEndpoint};
pub use failure::{Failure, retry};
pub use follow::follow;
pub use job::{Job, PollReport, PollerSpec};
pub use pages::Pages;
pub use paging::PageTokens;
pub use poll_context::{Document, Mode, PollContext, Poller, Side};
pub use secret::Secret;
pub use source::{Connector, Source, SourceEntry, SourceType};
pub use webhook::{Delivery, Handshake, Opened, Rejection, Sender, Webhook};
