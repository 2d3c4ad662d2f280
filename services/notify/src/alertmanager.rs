//! Alertmanager's API. It keeps alerts only in memory, so the open ones are sent again and again.

use std::time::Duration;

use model::Time;
use reqwest::Url;
use serde_json::{Value, json};

use crate::message::Message;

const PATH: &str = "/api/v2/alerts";
/// An alert resolves by itself then. It must outlast the time between two weekly scans, and a service that has stopped.
const LASTS: Duration = Duration::from_hours(8 * 24);
const TEST_LASTS: Duration = Duration::from_mins(2);

pub fn url(mut base: Url) -> Url {
    let path = format!("{}{PATH}", base.path().trim_end_matches('/').trim_end_matches(PATH));
    base.set_path(&path);
    base
}

/// The labels are its identity, so whatever can change is an annotation.
pub fn alert(message: &Message, is_firing: bool, now: Time) -> Value {
    let mut labels = message.notice.labels.clone();
    let name = if message.is_about_blindness() { "VmledgerBlindSpot" } else { "VmledgerCause" };
    labels.extend(
        [("alertname", name), ("cause", &message.notice.cause), ("severity", "warning")]
            .map(|(name, value)| (name.into(), value.into())),
    );
    let ends_at =
        if is_firing { now + if message.is_test { TEST_LASTS } else { LASTS } } else { now - Duration::from_secs(1) };
    json!({
        "labels": labels,
        "annotations": {"summary": message.title(), "description": message.body()},
        "startsAt": message.queued_at().min(ends_at - Duration::from_secs(1)),
        "endsAt": ends_at,
        "generatorURL": message.link().unwrap_or_default(),
    })
}
