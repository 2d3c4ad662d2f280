//! An event subscription to a subscription's or a resource group's events, in Event Grid's own schema or as CloudEvents.

use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use formats::Lenient;
use ingest::live::{Connector, Credential, Delivery, Handshake, Issuer, Opened, Rejection, Secret, Sender, Webhook};
use serde::Deserialize;

pub const SENDER: Sender = Sender {
    proves_itself: true,
    insists: false,
    patience: Duration::from_secs(25),
    largest_body: 2 << 20,
    speaks_for: &["azure-activity"],
};

/// The webhook's application gives it to Event Grid, and to whoever may subscribe.
const ROLE: &str = "AzureEventGridSecureWebhookSubscriber";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EventGridSettings {
    oidc: Option<EntraOidc>,
    #[serde(default, deserialize_with = "Secret::located_if_any")]
    secret: Option<Secret>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct EntraOidc {
    audience: String,
    tenant: String,
    keys_url: Option<String>,
}

impl Connector for EventGridSettings {
    fn webhook(&self, folder: &Path) -> Option<Box<dyn Webhook>> {
        let issuer = self.oidc.clone().map(|EntraOidc { audience, tenant, keys_url }| Issuer {
            names: vec![
                format!("https://sts.windows.net/{tenant}/"),
                format!("https://login.microsoftonline.com/{tenant}/v2.0"),
            ],
            keys_url: keys_url
                .unwrap_or_else(|| format!("https://login.microsoftonline.com/{tenant}/discovery/v2.0/keys")),
            audience,
            is_of_sender: Box::new(|claims| claims.list("roles").iter().any(|role| role == ROLE)),
        });
        Some(Box::new(EventGrid(Credential::new(issuer, self.secret.clone(), folder))))
    }
}

/// Event Grid sends it alone.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Validation {
    event_type: String,
    data: Code,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Code {
    validation_code: String,
}

struct EventGrid(Credential);

#[async_trait]
impl Webhook for EventGrid {
    async fn open(&self, delivery: Delivery) -> Result<Opened, Rejection> {
        self.0.check(&delivery).await?;
        if let Some(origin) = delivery.header("webhook-request-origin").filter(|_| delivery.request.method == "OPTIONS")
        {
            let headers = vec![("webhook-allowed-origin", origin.into()), ("webhook-allowed-rate", "*".into())];
            return Ok(Opened::Handshake(Handshake { headers, ..Handshake::default() }));
        }
        Ok(match serde_json::from_slice::<[Validation; 1]>(&delivery.body) {
            Ok([Validation { event_type, data }])
                if event_type == "Microsoft.EventGrid.SubscriptionValidationEvent" =>
            {
                let fields = [("validationResponse".into(), data.validation_code.into())].into_iter().collect();
                Opened::Handshake(Handshake { fields, ..Handshake::default() })
            }
            _ => Opened::Content(delivery.body),
        })
    }

    async fn try_out(&self) -> Result<(), Rejection> {
        self.0.try_out().await
    }
}
