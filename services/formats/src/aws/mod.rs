//! AWS: CloudTrail, EventBridge and DescribeInstances, the envelopes that they come in, and EC2's tags.

mod calls;
mod cloudtrail;
mod commands;
mod describe;
mod envelope;
mod eventbridge;
mod instance;
mod sheet;
mod tags;

use ledger::Subject;
use ledger::vocabulary::Provider;
use proto::{Event, Place};

use crate::source::{Screen, Source};
pub use describe::read as read_instances;

pub const SOURCE: Source = Source {
    lists: &["Records", "Reservations", "Events", "events", "logEvents", "Messages"],
    glance: cloudtrail::glance,
    read: |record, context| {
        cloudtrail::read(record, "", context)
            .or_else(|| eventbridge::read(record, context))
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
    provider: Some(Provider {
        commands: commands::COMMANDS,
        is_reserved_tag: tags::is_reserved,
        is_uncopied_tag: tags::is_reserved,
        ..Provider::named(PROVIDER)
    }),
    provider_id: |scheme, parts, _| match (scheme, parts) {
        ("aws" | "", [.., id]) if !id.starts_with("i-placeholder") => vm(id),
        _ => None,
    },
    origin: |vm, origin| if vm.vm.prefix() == PROVIDER { tags::origin(vm) } else { origin },
    scope: |_, place| scope(place),
    ..Source::SILENT
};

const DESCRIBE: &str = "aws ec2 describe-instances --include-managed-resources --output json";
const LOOK_UP: &str = "aws cloudtrail lookup-events --output json";

const PROVIDER: &str = "aws";

/// Only the prefix is checked, because sanitised logs have ids such as `i-YOUR_INSTANCE_IDS`.
pub fn vm(id: &str) -> Option<Subject> {
    Subject::vm(PROVIDER, id).filter(|_| id.len() > 2 && id.starts_with("i-"))
}

/// The names of the calls that tell of VMs.
pub fn calls_read() -> impl Iterator<Item = &'static str> {
    calls::CALLS.iter().map(|call| call.name)
}

/// The only call of AWS's that ends a cluster is EKS's.
pub fn deleting_service(retirement: &Event) -> Option<&'static str> {
    (retirement.source == cloudtrail::SOURCE).then_some(tags::EKS)
}

/// One call of DescribeInstances covers one account in one region.
fn scope(place: &Place) -> Option<String> {
    let Place { account, region, .. } = place;
    (!account.is_empty() && !region.is_empty()).then(|| format!("{PROVIDER}:{account}/{region}"))
}
