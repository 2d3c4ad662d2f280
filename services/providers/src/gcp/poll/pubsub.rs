//! A push subscription to a sink of the audit log. It has no handshake.

use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use ingest::live::{Connector, Credential, Delivery, Issuer, Opened, Rejection, Secret, Sender, Webhook};
use serde::Deserialize;

pub const SENDER: Sender = Sender {
    proves_itself: true,
    insists: true,
    patience: Duration::from_secs(9),
    largest_body: 1 << 20,
    speaks_for: &["gcp-audit"],
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PubSubSettings {
    oidc: Option<GoogleOidc>,
    #[serde(default, deserialize_with = "Secret::located_if_any")]
    secret: Option<Secret>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct GoogleOidc {
    audience: String,
    /// The one that the push subscription authenticates as.
    service_account: String,
    keys_url: Option<String>,
}

impl Connector for PubSubSettings {
    fn webhook(&self, folder: &Path) -> Option<Box<dyn Webhook>> {
        let issuer = self.oidc.clone().map(|GoogleOidc { audience, service_account, keys_url }| Issuer {
            names: ["https://accounts.google.com", "accounts.google.com"].map(String::from).into(),
            keys_url: keys_url.unwrap_or_else(|| "https://www.googleapis.com/oauth2/v3/certs".into()),
            audience,
            is_of_sender: Box::new(move |claims| {
                claims["email"] == service_account && claims["email_verified"] == true
            }),
        });
        Some(Box::new(PubSub(Credential::new(issuer, self.secret.clone(), folder))))
    }
}

#[derive(Deserialize)]
struct Push {
    message: PubSubMessage,
}

#[derive(Deserialize)]
struct PubSubMessage {
    #[serde(rename = "messageId")]
    id: String,
}

struct PubSub(Credential);

#[async_trait]
impl Webhook for PubSub {
    async fn open(&self, delivery: Delivery) -> Result<Opened, Rejection> {
        self.0.check(&delivery).await.map(|()| Opened::Content(delivery.body))
    }

    fn name_of(&self, content: &[u8]) -> Option<String> {
        Some(format!("message {}", serde_json::from_slice::<Push>(content).ok()?.message.id))
    }

    async fn try_out(&self) -> Result<(), Rejection> {
        self.0.try_out().await
    }
}
