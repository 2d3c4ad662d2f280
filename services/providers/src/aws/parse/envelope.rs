//! The wrappings in which AWS delivers records: SNS, SQS, CloudWatch Logs and `lookup-events`.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::read::MultiGzDecoder;
use formats::{Cause, Context, Lenient, Limit, Verdict};
use serde_json::Value;

pub const LISTS: &[&str] = &["Records", "Reservations", "Events", "events", "logEvents", "Messages"];

pub fn read(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    let payload = if record.has("TopicArn") && record.has("Message") {
        record.text("Message")
    } else if record.has("MessageId") && record.has("Body") {
        record.text("Body")
    } else if record.at("timestamp").is_number() && record.has("message") {
        record.text("message")
    } else if record.has("awslogs.data") {
        return Some(unpack(record.text("awslogs.data"), context).and_then(|payload| context.nested(&payload)));
    } else {
        record.first_text(&["CloudTrailEvent", "Sns.Message", "@message"])
    };
    if !payload.is_empty() {
        return Some(context.nested(payload.as_bytes()));
    }
    if record.has("digestStartTime") || record.has("s3ObjectKey") {
        return Some(Ok(Verdict::Unrelated));
    }
    let is_emptied = |list: &&str| record.get(list).is_some_and(Value::is_array);
    LISTS.iter().any(is_emptied).then_some(Ok(Verdict::Envelope))
}

fn unpack(data: &str, context: &Context) -> Result<Vec<u8>, Cause> {
    let largest = context.options.limits.record_size;
    let packed =
        STANDARD.decode(data).map_err(|error| Cause::Malformed { syntax: "base64", problem: error.to_string() })?;
    let mut payload = Vec::new();
    if context.budget.meter(MultiGzDecoder::new(packed.as_slice())).take(largest.as_u64()).read_to_end(&mut payload)?
        as u64
        == largest.as_u64()
    {
        return Err(Limit::RecordSize(largest).into());
    }
    context.budget.spend(payload.capacity())?;
    Ok(payload)
}
