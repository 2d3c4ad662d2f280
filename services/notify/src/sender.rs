//! One attempt at one destination. A failure has a pause if it is worth trying again, and never has the URL's path.

use std::time::Duration;

use ingest::live::{Failure, http};
use ingest::now;
use reqwest::{Client, RequestBuilder, StatusCode};
use serde_json::Value;

use crate::destination::{Destination, DestinationType};
use crate::message::Message;
use crate::{alertmanager, pagerduty, slack, webhook};

const TIMEOUT: Duration = Duration::from_secs(15);
/// Slack takes one message a second.
const SLACK_PACE: Duration = Duration::from_secs(1);

pub struct Sender<'a> {
    destination: &'a Destination,
    http: Client,
    has_sent: bool,
}

impl<'a> Sender<'a> {
    pub fn new(destination: &'a Destination) -> Result<Self, Failure> {
        Ok(Self { destination, http: http::client(None)?, has_sent: false })
    }

    /// Returns what the destination answered.
    pub async fn send(&mut self, message: &Message<'_>) -> Result<String, Failure> {
        let destination = self.destination;
        let (url, secret) = (destination.url(pagerduty::URL)?, destination.secret()?);
        let request = match destination.kind {
            DestinationType::Alertmanager => return self.send_alerts(&[(message, !message.is_closing())]).await,
            DestinationType::Slack => {
                if std::mem::replace(&mut self.has_sent, true) {
                    tokio::time::sleep(SLACK_PACE).await;
                }
                self.http.post(url).json(&slack::body(message))
            }
            DestinationType::Webhook => webhook::signed(self.http.post(url), message, secret, now())?,
            DestinationType::Pagerduty => {
                self.http.post(url).json(&pagerduty::body(message, secret.unwrap_or_default().trim()))
            }
        };
        self.exchange(request).await
    }

    /// Gives an Alertmanager each message, and whether that is firing.
    pub async fn send_alerts(&self, messages: &[(&Message<'_>, bool)]) -> Result<String, Failure> {
        let alerts: Vec<Value> =
            messages.iter().map(|&(message, is_firing)| alertmanager::alert(message, is_firing, now())).collect();
        self.exchange(self.http.post(alertmanager::url(self.destination.url("")?)).json(&alerts)).await
    }

    async fn exchange(&self, request: RequestBuilder) -> Result<String, Failure> {
        let reply = http::send(request.timeout(TIMEOUT)).await?;
        if reply.status.is_success() {
            return Ok(format!("it answered {}", reply.status));
        }
        // A server's own page can repeat the path. Slack's errors are one word.
        let word = std::str::from_utf8(&reply.body)
            .ok()
            .filter(|word| word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_'));
        let failure = reply.failure(word.unwrap_or_default());
        let is_final = match self.destination.kind {
            DestinationType::Slack => reply.status.is_client_error(),
            DestinationType::Webhook => reply.status == StatusCode::GONE,
            DestinationType::Alertmanager | DestinationType::Pagerduty => reply.status == StatusCode::BAD_REQUEST,
        };
        Err(if is_final || failure.pause.is_some() { failure } else { Failure::transient(failure.to_string()) })
    }
}
