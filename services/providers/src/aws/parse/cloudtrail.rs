//! The CloudTrail record: which calls matter, whether each was accepted, and who made it.

use std::sync::LazyLock;

use formats::{Cause, Context, Excerpt, Glance, Lenient, Stamp, Verdict};
use memchr::memmem::Finder;
use proto::{Actor, Place};
use serde_json::Value;

use super::calls::{ApiCall, CALLS, Effect};

pub const SOURCE: &str = "cloudtrail";

/// What is kept of every record. The caller's key and the request's user data are not.
const EVIDENCE: &[&str] = &[
    "eventID",
    "eventTime",
    "eventSource",
    "eventName",
    "awsRegion",
    "recipientAccountId",
    "requestID",
    "sourceIPAddress",
    "userAgent",
    "userIdentity.type",
    "userIdentity.arn",
    "userIdentity.invokedBy",
    "userIdentity.sessionContext.sourceIdentity",
];

/// Nineteen records in twenty are other calls. Their bytes tell so for far less than parsing costs.
///
/// CloudTrail begins each record with its version. Further in, those words may be anything's label or tag.
pub fn glance(record: &[u8]) -> Option<Glance> {
    static NAME: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""eventName""#));
    record.trim_ascii_start().strip_prefix(b"{")?.trim_ascii_start().strip_prefix(br#""eventVersion""#)?;
    let names = NAME.find_iter(record).map(|at| record[at + NAME.needle().len()..].split(|&byte| byte == b'"').nth(1));
    let mut names = names.peekable();
    let is_call = |name: Option<&[u8]>| CALLS.iter().any(|call| name == Some(call.name.as_bytes()));
    names.peek()?;
    let known = Glance::Known { is_unread: is_bulk, read: |record, context| read_call(record, "", context) };
    Some(if names.any(is_call) { known } else { Glance::Unrelated })
}

/// The usual parts of a call that say nothing of a VM's life.
fn is_bulk(key: &str) -> bool {
    matches!(
        key,
        "accessKeyId"
            | "amiLaunchIndex"
            | "architecture"
            | "attachmentId"
            | "attributes"
            | "capacityReservationSpecification"
            | "cpuOptions"
            | "ebsOptimized"
            | "enaSupport"
            | "enclaveOptions"
            | "eventCategory"
            | "eventType"
            | "groupSet"
            | "hypervisor"
            | "interfaceType"
            | "ipv6AddressesSet"
            | "macAddress"
            | "maintenanceOptions"
            | "managementEvent"
            | "metadataOptions"
            | "monitoring"
            | "privateDnsNameOptions"
            | "productCodes"
            | "readOnly"
            | "rootDeviceName"
            | "rootDeviceType"
            | "sessionIssuer"
            | "sourceDestCheck"
            | "stateReason"
            | "tlsDetails"
            | "userData"
            | "virtualizationType"
            | "webIdFederationData"
    )
}

/// `account` is that of the envelope, for old records that do not name their own.
pub fn read(record: &Value, account: &str, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    let is_record =
        record.get("eventVersion").is_some() || (record.has("eventName") && record["eventSource"].is_string());
    is_record.then(|| read_call(record, account, context))
}

/// `None` for a call that says nothing about VMs or their resources.
pub fn call(source: &str, name: &str) -> Option<&'static ApiCall> {
    CALLS.iter().find(|call| call.name == name && source.strip_suffix(".amazonaws.com") == Some(call.service))
}

fn read_call(record: &impl Lenient, account: &str, context: &mut Context) -> Result<Verdict, Cause> {
    let Some(call) = call(record.text("eventSource"), record.text("eventName")) else {
        return Ok(Verdict::Unrelated);
    };
    // A dry run that would have worked is logged as an error too.
    if !record.text("errorCode").is_empty() {
        return Ok(Verdict::Unrelated);
    }
    if record.scalar("eventVersion").split('.').next().is_some_and(|major| !matches!(major, "" | "1")) {
        return Err(record.unexpected("eventVersion", "1.x"));
    }

    let accounts = [
        record.scalar("responseElements.ownerId"),
        record.scalar("recipientAccountId"),
        account.into(),
        record.scalar("userIdentity.accountId"),
    ];
    let account = accounts.into_iter().find(|account| !account.is_empty()).unwrap_or_default();
    let place = Place { account, region: record.text("awsRegion").into(), network: String::new() };
    let mut stamp = Stamp {
        source: SOURCE,
        // Each account that is involved logs its own copy, under its own `eventID`.
        id: record.first_text(&["sharedEventID", "eventID"]).into(),
        at: Some(record.required_time("eventTime")?),
        actor: Some(actor(record)),
        place: Some(place.clone()),
        ..Stamp::default()
    };

    let mut verdict = Verdict::Unrelated;
    for Effect { subject, change, network, detail } in call.read(record, &place)? {
        verdict = Verdict::Used;
        stamp.place.get_or_insert_default().network = network;
        context.emit(stamp.event(subject, change), &Excerpt::of(record, EVIDENCE).and("detail", detail));
    }
    Ok(verdict)
}

fn actor(record: &impl Lenient) -> Actor {
    let identity = record.at("userIdentity");
    // The console is a person, not a service that acts for one.
    let service = Some(identity.text("invokedBy")).filter(|&service| service != "signin.amazonaws.com");
    Actor {
        principal: identity.first_text(&["arn", "invokedBy", "userName", "onBehalfOf.userId", "principalId"]).into(),
        user_agent: record.text("userAgent").into(),
        invoked_by: service.unwrap_or_default().into(),
    }
}
