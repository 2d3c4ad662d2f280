//! Compute Engine's instances, resources and audit log, and Pub/Sub's envelope.

mod audit;
mod instance;
mod resource;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use formats::{Cause, Context, Format, Formats, Lenient, Screen, Verdict};
use serde_json::Value;

use super::ids::NAME;

pub use resource::KINDS as RESOURCE_KINDS;

pub const FORMAT: Format = Format {
    lists: &["entries", "items"],
    read: |record, context| {
        audit::read(record, context)
            .or_else(|| resource::read(record, context))
            .or_else(|| instance::read(record, context))
            .or_else(|| envelope(record, context))
    },
    screens: &[Screen {
        words: &["NAME", "ZONE", "MACHINE_TYPE"],
        command: "CLOUDSDK_COMPUTE_ALLOW_PARTIAL_ERROR=false gcloud compute instances list --format=json",
    }],
    vm_scope_prefix: Some(NAME),
    ..Format::NONE
};

pub const INSTANCES: Formats = Formats(&[Format { read: instance::read, ..FORMAT }]);

pub const RESOURCES: Formats = Formats(&[Format { read: resource::read, ..FORMAT }]);

fn envelope(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    if let Some(error) = record.get("error").filter(|error| error["code"].is_number()) {
        return Some(Err(Cause::ErrorBody(format!("{} {}", error["code"], error.text("message")))));
    }
    // A function that Pub/Sub triggers gets the message alone.
    let message = record.get("message").filter(|message| message.is_object()).unwrap_or(record);
    let is_message = ["messageId", "message_id", "publishTime"].iter().any(|key| message.get(key).is_some());
    if message["data"].is_string() && (is_message || message.text("@type").ends_with("PubsubMessage")) {
        let data = STANDARD.decode(message.text("data"));
        let malformed = |error: base64::DecodeError| Cause::Malformed { syntax: "base64", problem: error.to_string() };
        return Some(data.map_err(malformed).and_then(|entry| context.nested(&entry)));
    }
    record.get("entries").is_some_and(Value::is_array).then_some(Ok(Verdict::Envelope))
}
