//! CloudTrail as CSV: the console's event history, and Athena's results. Each row is made a record again.

use formats::memory::OBJECT;
use formats::{Cause, Context, Lenient, Limit, Sheet, Verdict, local_time};
use serde_json::{Value, json};

use super::cloudtrail;
use crate::aws::ids::vm;

pub const SHEETS: &[Sheet] = &[
    Sheet::new(&["eventtime", "eventname"], read),
    Sheet::new(&["timestamp", "message"], |row, context| context.nested(row.text("message").as_bytes())),
];

fn read(row: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    let cell = |column: &str| Some(row.text(column)).filter(|&text| !matches!(text, "null" | "-")).unwrap_or_default();
    let name = cell("eventname");
    if name.is_empty() {
        return Err(row.unexpected("eventname", "the name of a call"));
    }
    let source = if row.has("eventsource") { cell("eventsource") } else { "ec2.amazonaws.com" };
    if cloudtrail::call(source, name).is_none() || !cell("errorcode").is_empty() {
        return Ok(Verdict::Unrelated);
    }

    let json = |column: &'static str| match cell(column) {
        "" => Ok(Value::Null),
        text => context.parse(text).map_err(|cause| match cause {
            Cause::PastLimit(_) => cause,
            _ => row.unexpected(column, "JSON; a spreadsheet cuts long cells short"),
        }),
    };
    let (request, response) = (json("requestparameters")?, json("responseelements")?);
    if response.is_null() && !row.has("errorcode") {
        return Err(row.unexpected("errorcode", "that column, without which a failed call looks like any other"));
    }
    let identity = cell("useridentity");
    let mut record = json!({
    "eventID": cell("eventid"),
    "sharedEventID": cell("sharedeventid"),
    "eventTime": local_time::of_cell(cell("eventtime"), context.options.date_order, context.options.utc_offset)?,
    "eventSource": source,
    "eventName": name,
    "awsRegion": cell("awsregion"),
    "userAgent": cell("useragent"),
    "sourceIPAddress": cell("sourceipaddress"),
    "requestID": cell("requestid"),
    "recipientAccountId": match response.text("ownerId") {
        "" => account(cell("recipientaccountid"))?,
        owner => owner,
    },
    "userIdentity": context.parse(identity).unwrap_or_else(|_| json!({
        "arn": if identity.is_empty() { cell("arn") } else { member(identity, "arn") },
        "accountId": member(identity, "accountid"),
        "invokedBy": member(identity, "invokedby"),
        "userName": cell("username"),
    })),
    });
    record["requestParameters"] = request;
    record["responseElements"] = response;
    record["serviceEventDetails"] = json("serviceeventdetails")?;
    if !row.has("requestparameters")
        && !row.has("responseelements")
        && !from_resources(&mut record, cell("resources"), context)?
    {
        return Ok(Verdict::Unrelated);
    }
    cloudtrail::read(&record, "", context).unwrap_or(Ok(Verdict::Unrelated))
}

/// A spreadsheet takes an account's id for a number, and drops its leading zeros or rounds it.
fn account(cell: &str) -> Result<&str, Cause> {
    let id = cell.trim_start_matches(['\'', '=']).trim_matches('"');
    let is_whole = id.len() == 12 && id.bytes().all(|byte| byte.is_ascii_digit()) && !id.ends_with("000000");
    if is_whole || id.is_empty() { Ok(id) } else { Err(Cause::MangledAccount(cell.into())) }
}

/// The first member of this name in Athena's `{type=IAMUser, arn=…, invokedby=null}`.
fn member<'a>(structure: &'a str, name: &str) -> &'a str {
    let mut members = structure.split(['{', '}']).flat_map(|part| part.split(", "));
    let value = members.find_map(|member| member.strip_prefix(name)?.strip_prefix('='));
    value.filter(|&value| value != "null").unwrap_or_default()
}

/// The console leaves out the request and the response, and only names the resources. That says nothing of tags.
fn from_resources(record: &mut Value, resources: &str, context: &Context) -> Result<bool, Limit> {
    let words = resources.split(|c: char| !(c.is_alphanumeric() || matches!(c, '-' | '_' | '.')));
    let ids: Vec<&str> = words.filter(|word| vm(word).is_some()).collect();
    context.budget.spend(2 * OBJECT * ids.len())?;
    let items: Value = ids.iter().map(|id| json!({"instanceId": id})).collect();
    match record.text("eventName") {
        "RunInstances" | "TerminateInstances" | "StopInstances" | "StartInstances" => {
            record["responseElements"] = json!({"instancesSet": items});
        }
        "CreateFleet" => {
            record["responseElements"] = json!({"CreateFleetResponse": {"fleetInstanceSet": {"instanceIds": ids}}})
        }
        "BidEvictedEvent" => record["serviceEventDetails"] = json!({"instanceIdSet": ids}),
        _ => return Ok(false),
    }
    Ok(true)
}
