//! An incoming webhook.

use serde_json::{Value, json};

use crate::message::{Message, within};

const LONGEST_SECTION: usize = 3000;

/// Names and tags go in `plain_text`, where Slack makes no link or mention of them.
pub fn body(message: &Message) -> Value {
    let (title, body) = (message.title(), message.body());
    let section = |text: &String| json!({"type": "section", "text": {"type": "plain_text", "text": within(text, LONGEST_SECTION), "emoji": false}});
    let mut blocks: Vec<Value> = [&title, &body].into_iter().filter(|text| !text.is_empty()).map(section).collect();
    blocks.extend(message.link().map(|link| json!({"type": "section", "text": {"type": "mrkdwn", "text": format!("<{}|Open in vmledger>", escaped(&link))}})));
    json!({"text": escaped(format!("{title}\n{body}").trim_end()), "mrkdwn": false, "unfurl_links": false, "blocks": blocks})
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
