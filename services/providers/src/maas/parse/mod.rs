//! Machines, their power parameters, and the event log.

mod event;
mod machine;
mod power;

use formats::{Format, Formats, Lenient, Screen, Verdict};

use super::ids::NAME;

pub const FORMAT: Format = Format {
    lists: &["events"],
    read: |record, context| {
        // A VM host does not list its VMs. Each of them names it.
        let is_host = record.get("capabilities").is_some() && record.has("host") && record.has("total");
        machine::read(record, context)
            .or_else(|| event::read(record, context))
            .or_else(|| power::read(record, context))
            .or(is_host.then_some(Ok(Verdict::Unrelated)))
    },
    screens: &[Screen { words: &["HOSTNAME", "POWER", "STATUS"], command: "maas PROFILE machines read" }],
    vm_scope_prefix: Some(NAME),
    ..Format::NONE
};

/// Machines, and the controllers that some of those have become.
pub const NODES: Formats = Formats(&[Format { read: machine::read_with_controllers, ..FORMAT }]);
pub const EVENTS: Formats = Formats(&[Format { read: event::read, ..FORMAT }]);

pub const POWER: Formats =
    Formats(&[Format { read: |record, context| Some(power::read_all(record, context)), ..FORMAT }]);
