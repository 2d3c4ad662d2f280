//! CloudTrail as CSV, also after a spreadsheet has saved it.

use serde_json::{Value, json};

use crate::harness::{Json, Ledger, NOTHING, at};
use crate::sources::aws::{ACCOUNT, CALLER, Instance};

fn vm() -> Instance {
    Instance::new("i-1", at("08:00")).tag("Name", "web")
}

fn sheet(delimiter: u8, rows: &[Vec<String>]) -> String {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    rows.iter().for_each(|row| writer.write_record(row).unwrap());
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

fn table(header: &str, row: impl Fn(&Value) -> Vec<String>, records: &[Value]) -> Vec<Vec<String>> {
    [header.split(',').map(String::from).collect()].into_iter().chain(records.iter().map(row)).collect()
}

fn of_console(records: &[Value]) -> Vec<Vec<String>> {
    let resources = json!([{"resourceType": "AWS::EC2::Ami", "resourceName": "ami-1"}, {"resourceType": "AWS::EC2::Instance", "resourceName": "i-1"}]);
    let row = |record: &Value| {
        let fields =
            ["eventTime", "eventSource", "eventName", "awsRegion", "errorCode", "eventID", "recipientAccountId"];
        let fields = fields.map(|field| record[field].as_str().unwrap_or_default().to_owned());
        fields.into_iter().chain(["deployer".into(), resources.to_string()]).collect()
    };
    table(
        "Event time,Event source,Event name,AWS region,Error code,Event ID,Recipient Account Id,User name,Resources",
        row,
        records,
    )
}

fn of_athena(records: &[Value]) -> Vec<Vec<String>> {
    let identity =
        format!("{{type=IAMUser, arn={CALLER}, invokedby=null, sessioncontext={{sessionissuer={{arn=other}}}}}}");
    let row = |record: &Value| {
        let fields =
            ["eventTime", "eventSource", "eventName", "awsRegion", "eventID", "recipientAccountId", "userAgent"];
        let json = ["errorCode", "requestParameters", "responseElements"].map(|field| record[field].to_string());
        fields.map(|field| record[field].text().to_owned()).into_iter().chain(json).chain([identity.clone()]).collect()
    };
    let header = "eventtime,eventsource,eventname,awsregion,eventid,recipientaccountid,useragent,errorcode,requestparameters,responseelements,useridentity";
    table(header, row, records)
}

fn history() -> Vec<Value> {
    vec![
        vm().launch(),
        vm().termination(at("08:30")).with(json!({"errorCode": "Client.UnauthorizedOperation"})),
        vm().tagging("DeleteTags", at("08:40"), json!([{"key": "other"}])),
        vm().termination(at("09:00")),
    ]
}

/// The sheet as it was downloaded, and as spreadsheets save it.
fn forms(rows: &[Vec<String>]) -> [String; 5] {
    let shouting = [vec![rows[0].iter().map(|header| header.to_uppercase()).collect()], rows[1..].to_vec()].concat();
    [
        sheet(b',', rows),
        format!("\u{feff}sep=;\r\nOur incident;;\r\n;;\r\n{};;;\r\n", sheet(b';', rows).replace('\n', "\r\n")),
        sheet(b'\t', &shouting),
        sheet(b',', rows).repeat(2),
        format!("\"Note\": old line ends\r{}", sheet(b',', rows).replace('\n', "\r")),
    ]
}

#[test]
fn athenas_csv_gives_what_the_trail_does() {
    let clean = Ledger::new();
    clean.trail(&history());
    for form in forms(&of_athena(&history())) {
        let ledger = Ledger::new();
        ledger.import(&form, "");
        assert_eq!(ledger.conclusions(), clean.conclusions(), "{form}");
    }
}

#[test]
fn the_consoles_csv_gives_the_same_events_with_less_in_them() {
    for form in forms(&of_console(&history())) {
        let ledger = Ledger::new();
        ledger.import(&form, "");
        let vm = ledger.vm("i-1");
        let fields = ["launched_at", "ended_at", "ended_by", "account"].map(|field| &vm[field]);
        assert_eq!(json!(fields), json!([at("08:00"), at("09:00"), "deployer", ACCOUNT]), "{form}");

        assert_eq!(ledger.trail(&history())["duplicates"], 2);
        assert_eq!([&ledger.vm("i-1")["name"], &ledger.vm("i-1")["ended_by"]], ["web", CALLER]);
    }
}

#[test]
fn a_mangled_account_is_reported_and_never_guessed() {
    for mangled in ["11122223333", "1.11222E+10", "1,11222E+10", "111222000000"] {
        let ledger = Ledger::new();
        ledger.write("history.csv", sheet(b';', &of_console(&[vm().launch()])).replace(ACCOUNT, mangled));
        assert!(ledger.refusal("import history.csv").contains(&format!("record 1: the account id \"{mangled}\"")));
        assert_eq!(ledger.json("vms").column("id"), NOTHING);
    }
}

#[test]
fn a_date_is_read_unless_it_can_be_read_two_ways() {
    for (written, flags, expected) in [
        ("2026-02-10 08:00:00.000", "", Some("2026-02-10T08:00:00Z")),
        ("10.02.2026 08:00", "", Some("2026-02-10T08:00:00Z")),
        ("2/13/26 8:00:00 PM", "", Some("2026-02-13T20:00:00Z")),
        ("13/02/2026 08:00", "--utc-offset +02:00", Some("2026-02-13T06:00:00Z")),
        ("02/02/2026 08:00", "", Some("2026-02-02T08:00:00Z")),
        ("2/10/2026 8:00", "--date-order mdy", Some("2026-02-10T08:00:00Z")),
        ("2/10/2026 8:00", "--date-order dmy", Some("2026-10-02T08:00:00Z")),
        ("2/10/2026 8:00", "", None),
    ] {
        let ledger = Ledger::new();
        ledger.write("history.csv", sheet(b',', &of_console(&[vm().launch().with(json!({"eventTime": written}))])));
        let run = ledger.run(&format!("import history.csv {flags}"));
        assert_eq!(ledger.json("vms")["items"][0]["launched_at"].as_str(), expected, "{written}");
        assert_eq!(run.stderr.contains("--date-order"), expected.is_none(), "{run:?}");
    }
}

#[test]
fn without_the_error_column_a_call_with_no_response_ends_nothing() {
    let request = json!({"instancesSet": {"items": [{"instanceId": "i-1"}]}}).to_string();
    let row = |_: &Value| vec![at("09:00").to_string(), "TerminateInstances".into(), request.clone()];
    let ledger = Ledger::new();
    ledger.write("athena.csv", sheet(b',', &table("eventtime,eventname,requestparameters", row, &[Value::Null])));
    assert!(ledger.refusal("import athena.csv").contains("`errorcode` is missing"));
}
