//! VMs and scale sets' members, resources, the Activity Log and Event Grid.

mod activity;
mod machine;
mod resource;

use formats::{Cause, Format, Formats, Lenient, Screen, Verdict};
use serde_json::Value;

use super::ids::NAME;

pub const FORMAT: Format = Format {
    lists: &["value", "records"],
    read: |record, context| {
        activity::read(record, context)
            .or_else(|| resource::read(record, context))
            .or_else(|| machine::read(record, context))
            .or_else(|| envelope(record))
    },
    screens: &[Screen {
        words: &["Name", "ResourceGroup", "Location"],
        command: "az vm list --show-details --output json",
    }],
    vm_scope_prefix: Some(NAME),
    ..Format::NONE
};

pub const VMS: Formats = Formats(&[Format { read: machine::read, ..FORMAT }]);

pub const RESOURCES: Formats = Formats(&[Format {
    read: |record, context| resource::read(record, context).or_else(|| machine::read(record, context)),
    ..FORMAT
}]);

fn envelope(record: &Value) -> Option<Result<Verdict, Cause>> {
    if let Some(error) = record.get("error").filter(|error| error["code"].is_string()) {
        return Some(Err(Cause::ErrorBody(format!("{}: {}", error.text("code"), error.text("message")))));
    }
    record.get("records").is_some_and(Value::is_array).then_some(Ok(Verdict::Envelope))
}
