//! CloudTrail, EventBridge, the lists of instances and of resources, and the envelopes that they come in.

mod calls;
mod cloudtrail;
mod describe;
mod describe_resources;
mod envelope;
mod eventbridge;
mod instance;
mod place;
mod resource;
mod resource_calls;
mod sheet;

use formats::{Format, Formats, Screen};

use super::ids::NAME;
pub use calls::{calls_about_vms, calls_read};
pub use cloudtrail::SOURCE as CLOUDTRAIL;

pub const FORMAT: Format = Format {
    lists: envelope::LISTS,
    glance: cloudtrail::glance,
    read: |record, context| {
        cloudtrail::read(record, "", context)
            .or_else(|| eventbridge::read(record, context))
            .or_else(|| describe_resources::read(record, context))
            .or_else(|| describe::read(record, context))
            .or_else(|| envelope::read(record, context))
    },
    sheets: sheet::SHEETS,
    screens: &[
        Screen { words: &["DescribeInstances"], command: DESCRIBE },
        Screen { words: &["RESERVATIONS"], command: DESCRIBE },
        Screen { words: &["LookupEvents"], command: LOOK_UP },
        Screen { words: &["EVENTS"], command: LOOK_UP },
    ],
    vm_scope_prefix: Some(NAME),
    ..Format::NONE
};

/// CloudTrail's and EventBridge's records, in any of their envelopes.
pub const RECORDS: Formats = Formats(&[FORMAT]);
pub const INSTANCES: Formats = Formats(&[Format { glance: |_| None, read: describe::read, ..FORMAT }]);

pub const RESOURCES: Formats = Formats(&[Format { glance: |_| None, read: describe_resources::read, ..FORMAT }]);

const DESCRIBE: &str = "aws ec2 describe-instances --include-managed-resources --output json";
const LOOK_UP: &str = "aws cloudtrail lookup-events --output json";
