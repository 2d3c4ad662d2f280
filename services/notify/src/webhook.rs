//! Standard Webhooks.

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ingest::live::Failure;
use model::Time;
use proto::notice::Kind;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::message::Message;

pub fn signed(
    request: RequestBuilder,
    message: &Message,
    secret: Option<String>,
    now: Time,
) -> Result<RequestBuilder, Failure> {
    let (id, seconds, body) = (message.id(), now.millis() / 1000, body(message).to_string());
    let mut request = request
        .header("content-type", "application/json")
        .header("webhook-id", &id)
        .header("webhook-timestamp", seconds);
    if let Some(secret) = secret {
        request = request.header("webhook-signature", signature(&secret, &format!("{id}.{seconds}.{body}"))?);
    }
    Ok(request.body(body))
}

fn body(message: &Message) -> Value {
    let kind = match (message.is_about_blindness(), message.notice.kind()) {
        _ if message.is_test => "test",
        (true, Kind::Closed) => "ledger.recovered",
        (true, _) => "ledger.blind",
        (false, Kind::Closed) => "finding.closed",
        (false, Kind::Confirmed) => "finding.confirmed",
        (false, _) => "finding.opened",
    };
    let data = json!({"cause": message.notice.cause, "title": message.title(), "text": message.body(), "url": message.link(), "findings": message.findings});
    json!({"type": kind, "timestamp": message.queued_at(), "data": data})
}

fn signature(secret: &str, content: &str) -> Result<String, Failure> {
    let key = STANDARD.decode(secret.trim().trim_start_matches("whsec_"));
    let key = key.map_err(|_| Failure::transient("its `secret` is not base64; `openssl rand -base64 32` makes one"))?;
    Ok(format!("v1,{}", STANDARD.encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), content.as_bytes()))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signs_as_the_reference_library_does() {
        let secret = format!("whsec_{}", STANDARD.encode(Vec::from_iter(0..32u8)));
        assert_eq!(
            signature(&secret, "msg_1.1700000000.{}").unwrap(),
            "v1,fhksJF5ElKjlPoT/jtefCO5XjQPvhf7Dhf/8R1ad9yU="
        );
    }
}
