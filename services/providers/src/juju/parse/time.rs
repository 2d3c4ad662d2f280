//! Juju's times, and the date that its status leaves out.

use std::time::Duration;

use chrono::DateTime;
use formats::{Context, Lenient};
use model::Time;
use serde_json::Value;

const DAY: Duration = Duration::from_hours(24);

pub fn parse(text: &str) -> Option<Time> {
    let usual = DateTime::parse_from_str(text, "%d %b %Y %H:%M:%S%#z").ok();
    usual.map(|time| time.to_utc().into()).or_else(|| Time::parse(text))
}

/// The controller gives only the time of day. The day is the last that is not after the file was written.
pub fn date(status: &Value, context: &mut Context) {
    let stamp = status.text("controller.timestamp");
    if let Some(time) = parse(stamp) {
        context.draft.captured.get_or_insert((time, "its timestamp"));
    } else if let Some(on_first_day) = Time::parse(&format!("1970-01-02T{stamp}")) {
        let written = context.draft.modified.min(context.options.now);
        let overshoot = Duration::from_millis(written.since(on_first_day).as_millis() as u64 % DAY.as_millis() as u64);
        // The controller's clock may be a little ahead of the one that dated the file.
        let is_just_ahead = overshoot > DAY - Duration::from_mins(5);
        context.draft.modified = if is_just_ahead { written } else { written - overshoot };
        context.draft.guessed_by = "its time of day and the file's modification time";
    }
}
