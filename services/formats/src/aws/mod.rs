//! AWS: CloudTrail, EventBridge and DescribeInstances, the envelopes that they come in, and EC2's tags.

mod calls;
mod cloudtrail;
mod describe;
mod envelope;
mod eventbridge;
mod instance;
mod sheet;
mod tags;

use ledger::Subject;
use ledger::vocabulary::{Disposal, Provider};
use proto::Place;

use crate::shell::{command, flag};
use crate::source::{Screen, Source};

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
    provider: Some(Provider { end, is_reserved_tag: |key| key.starts_with("aws:"), ..Provider::named(PROVIDER) }),
    provider_id: |scheme, parts, _| match (scheme, parts) {
        ("aws" | "", [.., id]) if !id.starts_with("i-placeholder") => vm(id),
        _ => None,
    },
    origin: |vm, origin| if vm.vm.prefix() == PROVIDER { tags::origin(vm) } else { origin },
    scope: |_, place| scope(place),
    ..Source::SILENT
};

const DESCRIBE: &str = "aws ec2 describe-instances --output json";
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

fn end(&Disposal { vm, place, group }: &Disposal) -> Option<String> {
    let call = match group {
        None => vec!["aws", "ec2", "terminate-instances", "--instance-ids", vm.local()],
        Some(_) => {
            let terminate = "terminate-instance-in-auto-scaling-group";
            vec!["aws", "autoscaling", terminate, "--instance-id", vm.local(), "--no-should-decrement-desired-capacity"]
        }
    };
    Some(command(&[call, flag("--region", &place.region)].concat()))
}

/// One call of DescribeInstances covers one account in one region.
fn scope(place: &Place) -> Option<String> {
    let Place { account, region, .. } = place;
    (!account.is_empty() && !region.is_empty()).then(|| format!("{PROVIDER}:{account}/{region}"))
}
