use formats::Lenient;
use serde_json::Value;

/// Whether a model's status says that it is moving to another controller. The message of a past move can stay.
pub fn is_migrating(status: &Value) -> bool {
    let has_begun = status.has("migration") && !status.has("migration-end");
    let says_so = status.text("message").starts_with("migrating") && status.text("current") != "available";
    status.text("current") == "busy" || has_begun || says_so
}
