//! What a provider tells of a webhook: how its sender behaves, and how a delivery is checked.

use async_trait::async_trait;
use formats::Options;
use std::time::Duration;

use crate::error::Error;

/// How a kind of sender behaves.
#[derive(Clone, Copy)]
pub struct Sender {
    /// It has its own way to prove who it is, and sends none of vmledger's tokens.
    pub proves_itself: bool,
    /// It would send a refused delivery again for days, so it is told of success.
    pub insists: bool,
    /// A little less than it waits for an answer.
    pub patience: Duration,
    /// In bytes, also once it is expanded.
    pub largest_body: usize,
    /// The `source` of the events that it can tell of.
    pub speaks_for: &'static [&'static str],
}

pub struct Delivery {
    pub request: http::request::Parts,
    pub body: Vec<u8>,
    /// The service has no tokens, and so takes anything from its own machine.
    pub is_trusted: bool,
}

impl Delivery {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.request.headers.get(name)?.to_str().ok()
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        let pairs: Vec<(String, String)> = serde_urlencoded::from_str(self.request.uri.query()?).ok()?;
        pairs.into_iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }
}

pub enum Opened {
    Content(Vec<u8>),
    Handshake(Handshake),
}

/// What a sender wants to hear before it sends any event.
#[derive(Default)]
pub struct Handshake {
    pub headers: Vec<(&'static str, String)>,
    pub fields: serde_json::Map<String, serde_json::Value>,
}

#[async_trait]
pub trait Webhook: Send + Sync {
    /// Whether a signed delivery says that it is for this source.
    fn is_addressed_by(&self, _body: &[u8]) -> bool {
        true
    }

    /// Checks the delivery, and returns what is to be read of it.
    async fn open(&self, delivery: Delivery) -> Result<Opened, Rejection> {
        Ok(Opened::Content(delivery.body))
    }

    /// What its sender calls the delivery, if that tells it from any other.
    fn name_of(&self, _content: &[u8]) -> Option<String> {
        None
    }

    /// Those whose VMs it may tell of. Without any, it may tell of all.
    fn accounts(&self) -> &[String] {
        &[]
    }

    /// The one whose claims it may tell of. Without it, it may tell of all.
    fn scope(&self) -> Option<String> {
        None
    }

    /// Whether it could tell its sender from a stranger.
    async fn try_out(&self) -> Result<(), Rejection> {
        Ok(())
    }

    fn options(&self, usual: Options) -> Options {
        usual
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    #[error("{0}")]
    Unproven(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    Unreadable(String),
    #[error("this source takes at most {0} deliveries a second; its `rate` in the configuration raises that")]
    TooMany(u32),
    #[error("{}", Error::Busy)]
    Busy,
    /// The sender should try again.
    #[error("{0}")]
    Unavailable(String),
}

impl From<Error> for Rejection {
    fn from(error: Error) -> Self {
        match error {
            Error::Busy => Self::Busy,
            Error::Foreign(_) => Self::Forbidden(error.to_string()),
            _ => Self::Unavailable(error.to_string()),
        }
    }
}
