//! SNS over HTTP. Anyone can have a message signed by SNS, so its topic must be one of the source's too.

use std::collections::HashMap;
use std::path::Path;

use async_trait::async_trait;
use aws_lc_rs::signature::{
    RSA_PKCS1_2048_8192_SHA1_FOR_LEGACY_USE_ONLY, RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey,
};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ingest::live::{Connector, Delivery, Handshake, Opened, Rejection, Webhook, http};
use reqwest::Url;
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Mutex;

use super::session::domain;

const MOST_KEYS: usize = 64;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SnsSettings {
    #[serde(default)]
    topics: Vec<String>,
    /// Where certificates and confirmations may be, besides SNS's own hosts.
    endpoint: Option<String>,
}

impl Connector for SnsSettings {
    fn webhook(&self, _: &Path) -> Option<Box<dyn Webhook>> {
        Some(Box::new(Sns { settings: self.clone(), keys: Mutex::default() }))
    }
}

struct Sns {
    settings: SnsSettings,
    /// By their certificates' URLs.
    keys: Mutex<HashMap<Url, Vec<u8>>>,
}

/// Anyone can send one, so no more of it is built than these fields.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct SnsMessage {
    #[serde(rename = "Type")]
    kind: String,
    message: String,
    message_id: String,
    subject: Option<String>,
    timestamp: String,
    topic_arn: String,
    token: Option<String>,
    #[serde(rename = "SubscribeURL")]
    subscribe_url: Option<String>,
    signature: String,
    signature_version: String,
    #[serde(rename = "SigningCertURL")]
    signing_cert_url: String,
}

#[async_trait]
impl Webhook for Sns {
    fn is_addressed_by(&self, body: &[u8]) -> bool {
        SnsMessage::parse(body).is_ok_and(|message| self.settings.topics.contains(&message.topic_arn))
    }

    async fn open(&self, Delivery { body, .. }: Delivery) -> Result<Opened, Rejection> {
        let message = SnsMessage::parse(&body)?;
        if !self.is_addressed_by(&body) {
            return Err(forbidden("no source of the type `sns` has this topic among its `topics`"));
        }
        self.verify(&message).await?;
        match message.kind.as_str() {
            // Its other fields are not signed.
            "Notification" => Ok(Opened::Content(
                json!({"TopicArn": message.topic_arn, "Message": message.message}).to_string().into(),
            )),
            "SubscriptionConfirmation" => {
                let url = message.subscribe_url.as_deref().unwrap_or_default();
                fetch(self.url(&message, "SubscribeURL", url)?).await?;
                tracing::info!(topic = message.topic_arn, "a subscription is confirmed");
                Ok(Opened::Handshake(Handshake::default()))
            }
            _ => Ok(Opened::Handshake(Handshake::default())),
        }
    }
}

impl Sns {
    async fn verify(&self, message: &SnsMessage) -> Result<(), Rejection> {
        let algorithm = match message.signature_version.as_str() {
            "1" => &RSA_PKCS1_2048_8192_SHA1_FOR_LEGACY_USE_ONLY,
            "2" => &RSA_PKCS1_2048_8192_SHA256,
            _ => return Err(forbidden("its SignatureVersion must be 1 or 2")),
        };
        let key = UnparsedPublicKey::new(
            algorithm,
            self.key(self.url(message, "SigningCertURL", &message.signing_cert_url)?).await?,
        );
        let signature = STANDARD.decode(&message.signature).unwrap_or_default();
        key.verify(message.signed_text().as_bytes(), &signature).map_err(|_| forbidden("its signature is wrong"))
    }

    async fn key(&self, url: Url) -> Result<Vec<u8>, Rejection> {
        if !is_certificate(&url) {
            return Err(forbidden("its SigningCertURL does not name a certificate"));
        }
        if let Some(key) = self.keys.lock().await.get(&url) {
            return Ok(key.clone());
        }
        let certificate = CertificateDer::from_pem_slice(&fetch(url.clone()).await?).ok();
        let key =
            certificate.and_then(|der| Some(webpki::EndEntityCert::try_from(&der).ok()?.subject_public_key_info()));
        let key = key.ok_or_else(|| forbidden("its SigningCertURL gives no certificate"))?.to_vec();
        let mut keys = self.keys.lock().await;
        if keys.len() >= MOST_KEYS {
            keys.clear();
        }
        keys.insert(url, key.clone());
        Ok(key)
    }

    fn url(&self, message: &SnsMessage, field: &str, text: &str) -> Result<Url, Rejection> {
        let trusted = trusted_url(text, &message.topic_arn, self.settings.endpoint.as_deref());
        trusted.ok_or_else(|| forbidden(&format!("its {field} is not on the host of the topic's own region")))
    }
}

impl SnsMessage {
    fn parse(body: &[u8]) -> Result<Self, Rejection> {
        let message = serde_json::from_slice::<Self>(body).ok().filter(|message| !message.signature.is_empty());
        message.ok_or_else(|| forbidden("it is not signed; turn the subscription's raw message delivery off"))
    }

    fn signed_text(&self) -> String {
        let is_notification = self.kind == "Notification";
        let fields = [
            ("Message", Some(&self.message)),
            ("MessageId", Some(&self.message_id)),
            ("Subject", self.subject.as_ref().filter(|_| is_notification)),
            ("SubscribeURL", self.subscribe_url.as_ref().filter(|_| !is_notification)),
            ("Timestamp", Some(&self.timestamp)),
            ("Token", self.token.as_ref().filter(|_| !is_notification)),
            ("TopicArn", Some(&self.topic_arn)),
            ("Type", Some(&self.kind)),
        ];
        fields.into_iter().filter_map(|(name, value)| Some(format!("{name}\n{}\n", value?))).collect()
    }
}

/// The URL, if it is on the host of the topic's region, or on the configured endpoint.
fn trusted_url(text: &str, topic: &str, endpoint: Option<&str>) -> Option<Url> {
    let (url, region) = (Url::parse(text).ok()?, topic.split(':').nth(3)?);
    let own = format!("https://sns.{region}.{}", domain(region));
    let is_on = |origin: &str| Url::parse(origin).is_ok_and(|origin| origin.origin() == url.origin());
    let is_plain = url.username().is_empty() && url.password().is_none() && url.scheme().starts_with("http");
    (is_plain && [own.as_str()].into_iter().chain(endpoint).any(is_on)).then_some(url)
}

/// The same host also answers API calls, with text that their caller can choose.
fn is_certificate(url: &Url) -> bool {
    url.path().ends_with(".pem") && url.query().is_none()
}

async fn fetch(url: Url) -> Result<Vec<u8>, Rejection> {
    let fetching = async { http::send(http::client(None)?.get(url)).await };
    match fetching.await.map_err(|failure| Rejection::Unavailable(failure.to_string()))? {
        reply if reply.status.is_success() => Ok(reply.body),
        reply if reply.failure("").pause.is_some() => {
            Err(Rejection::Unavailable(format!("SNS answered {}", reply.status)))
        }
        reply => Err(forbidden(&format!("SNS answered {} for its URL", reply.status))),
    }
}

fn forbidden(why: &str) -> Rejection {
    Rejection::Forbidden(why.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_topics_own_host_and_the_configured_endpoint_are_trusted() {
        let topic = "arn:aws:sns:us-west-2:011122223333:events";
        for (url, is_trusted) in [
            ("https://sns.us-west-2.amazonaws.com/a.pem", true),
            ("https://SNS.us-west-2.amazonaws.com:443/a.pem", true),
            ("http://sns.example.test:4566/a.pem", true),
            ("http://sns.example.test:4567/a.pem", false),
            ("http://sns.us-west-2.amazonaws.com/a.pem", false),
            ("https://sns.us-west-2.amazonaws.com:8443/a.pem", false),
            ("https://sns.us-east-1.amazonaws.com/a.pem", false),
            ("https://sns.s3-us-west-2.amazonaws.com/a.pem", false),
            ("https://sns.us-west-2.amazonaws.com.example.test/a.pem", false),
            ("https://sns.us-west-2.amazonaws.com@example.test/a.pem", false),
            ("https://user@sns.us-west-2.amazonaws.com/a.pem", false),
            ("https://example.test\\@sns.us-west-2.amazonaws.com/a.pem", false),
            ("https://example.test/?sns.us-west-2.amazonaws.com", false),
            ("blob:https://sns.us-west-2.amazonaws.com/a.pem", false),
            ("file:///a.pem", false),
            ("", false),
        ] {
            assert_eq!(trusted_url(url, topic, Some("http://sns.example.test:4566")).is_some(), is_trusted, "{url}");
        }
        let chinese = "arn:aws-cn:sns:cn-north-1:011122223333:events";
        assert!(trusted_url("https://sns.cn-north-1.amazonaws.com.cn/a.pem", chinese, None).is_some());
        assert!(!is_certificate(&"https://sns.us-west-2.amazonaws.com/a.pem?Action=Publish".parse().unwrap()));
    }
}
