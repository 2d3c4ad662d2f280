//! PagerDuty's Events API, version 2.

use serde_json::{Value, json};

use crate::message::{Message, within};

pub const URL: &str = "https://events.pagerduty.com/v2/enqueue";
const LONGEST_SUMMARY: usize = 1024;

/// With the same key, a trigger that is sent again opens no second alert.
pub fn body(message: &Message, routing_key: &str) -> Value {
    let key = format!("vmledger-{}", message.notice.cause);
    if message.is_closing() {
        return json!({"routing_key": routing_key, "event_action": "resolve", "dedup_key": key});
    }
    let labels = &message.notice.labels;
    json!({
        "routing_key": routing_key,
        "event_action": "trigger",
        "dedup_key": key,
        "payload": {
            "summary": within(&message.title(), LONGEST_SUMMARY),
            "source": labels.get("cluster").or(labels.get("account")).map_or("vmledger", String::as_str),
            "severity": if message.is_test { "info" } else { "warning" },
            "custom_details": {"text": message.body(), "labels": labels},
        },
        "links": Vec::from_iter(message.link().map(|link| json!({"href": link, "text": "Open in vmledger"}))),
    })
}
