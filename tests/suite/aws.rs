//! AWS's formats.

use base64::Engine;
use serde_json::{Value, json};

use crate::harness::{Json, Ledger, NOTHING, at};
use crate::sources::aws::{self, ACCOUNT, CALLER, Instance, call, event_bridge};
use crate::sources::packing::gzip;

fn vm() -> Instance {
    Instance::new("i-1", at("08:00")).tag("Name", "web")
}

fn states(ledger: &Ledger) -> Vec<String> {
    ledger.json("vms").items().iter().map(|vm| format!("{} {}", vm["id"].text(), vm["state"].text())).collect()
}

#[test]
fn a_record_is_one_event_however_it_comes() {
    let record = vm().launch();
    let (text, bridged) =
        (record.to_string(), event_bridge("AWS API Call via CloudTrail", at("08:01"), record.clone()));
    let notice =
        json!({"Type": "Notification", "TopicArn": "arn:aws:sns:us-west-2:1:t", "Message": bridged.to_string()});
    let log_events =
        json!({"messageType": "DATA_MESSAGE", "logEvents": [{"id": "1", "timestamp": 1, "message": text}]});
    let for_lambda = base64::engine::general_purpose::STANDARD.encode(gzip(log_events.to_string()));

    let ledger = Ledger::new();
    assert_eq!(ledger.trail(std::slice::from_ref(&record))["events"], 1);
    for form in [
        record.clone(),
        json!([record]),
        json!({"Events": [{"EventName": "RunInstances", "CloudTrailEvent": text}]}),
        json!([text]),
        bridged,
        json!({"Records": [{"EventSource": "aws:sns", "Sns": notice}]}),
        json!({"Messages": [{"MessageId": "1", "Body": notice.to_string()}]}),
        notice,
        log_events,
        json!({"awslogs": {"data": for_lambda}}),
        json!({"events": [{"timestamp": 1, "message": text}]}),
    ]
    .map(|form| form.to_string())
    .into_iter()
    .chain([format!("2026-02-10T08:01:00.000Z {text}\n")])
    {
        let report = ledger.import(&form, "");
        assert_eq!([&report["events"], &report["duplicates"]], [0, 1], "{form}");
    }
    let vm = ledger.vm("web");
    assert_eq!([&vm["launched_by"], &vm["account"], &vm["region"]], [CALLER, ACCOUNT, "us-west-2"]);
}

#[test]
fn a_bucket_is_read_with_its_digests_and_strangers_counted() {
    let ledger = Ledger::new();
    let trail = json!({"Records": [call("DescribeInstances", at("08:00")), vm().launch()]});
    ledger.write("AWSLogs/CloudTrail/2026/a.json.gz", gzip(trail.to_string()));
    ledger.write("AWSLogs/CloudTrail-Digest/a.json.gz", gzip(json!({"digestStartTime": at("08:00")}).to_string()));
    ledger.write("AWSLogs/aws-logs-write-test", "Permission Check Successful");
    let report = ledger.json("import AWSLogs");
    assert_eq!(["files", "records", "events", "skipped", "unknown_files"].map(|field| &report[field]), [3, 3, 1, 2, 1]);
}

#[test]
fn failed_and_dry_run_calls_and_other_services_change_nothing() {
    let ledger = Ledger::new();
    let report = ledger.trail(&[
        vm().launch().with(json!({"errorCode": "Client.DryRunOperation"})),
        vm().termination(at("09:00")).with(json!({"errorCode": "Client.UnauthorizedOperation"})),
        vm().launch().with(json!({"eventSource": "gamelift.amazonaws.com"})),
        event_bridge("EC2 Spot Instance Interruption Warning", at("09:00"), json!({"instance-id": "i-1"})),
    ]);
    assert_eq!(report["skipped"], 4);
    assert_eq!(states(&ledger), NOTHING);
}

#[test]
fn a_call_whose_response_was_cut_off_is_reported_or_read_from_its_request() {
    let omitted = json!({"responseElements": {"omitted": "true", "originalSize": "149893"}});
    let request = json!({"requestParameters": {"instancesSet": {"items": [{"instanceId": "i-1"}]}}});
    let ledger = Ledger::new();
    let records = [call("RunInstances", at("08:00")), call("TerminateInstances", at("09:00")).with(request)];
    ledger.write("trail.json", json!(records.map(|record| record.with(omitted.clone()))).to_string());
    assert!(
        ledger.refusal("import trail.json").contains("trail.json: record 1: this accepted RunInstances call names no")
    );
    assert_eq!(states(&ledger), ["aws:i-1 terminating"]);
}

#[test]
fn a_fleet_names_one_instance_or_many_and_tags_only_those() {
    let fleet = |clock, launched: Value| {
        let tags =
            ["instance", "volume"].map(|it| json!({"ResourceType": it, "Tag": {"Key": "for", "Value": it, "tag": 1}}));
        call("CreateFleet", at(clock)).with(json!({
            "requestParameters": {"CreateFleetRequest": {"Type": "instant", "TagSpecification": tags}},
            "responseElements": {"CreateFleetResponse": {"fleetInstanceSet": launched}},
        }))
    };
    let ledger = Ledger::new();
    ledger.trail(&[
        fleet("08:00", json!({"item": {"instanceIds": {"item": "i-1"}}})),
        fleet("08:01", json!({"item": [{"instanceIds": {"item": ["i-2", "i-3"]}}]})),
        fleet("08:02", json!("")),
    ]);
    assert_eq!(ledger.json("vms --alive -l for=instance").column("id"), ["aws:i-1", "aws:i-2", "aws:i-3"]);
}

#[test]
fn each_way_to_end_holds_until_the_provider_lists_the_vm_alive_well_after() {
    let scaled_in = json!({"EC2InstanceId": "i-1", "AutoScalingGroupName": "web", "ActivityId": "a"});
    for end in [
        vm().termination(at("09:00")),
        vm().eviction(at("09:00")),
        event_bridge(
            "EC2 Instance State-change Notification",
            at("09:00"),
            json!({"instance-id": "i-1", "state": "terminated"}),
        ),
        event_bridge("EC2 Instance Terminate Successful", at("09:00"), scaled_in.clone()),
        scaled_in.clone().with(json!({"Event": "autoscaling:EC2_INSTANCE_TERMINATE", "Time": at("09:00")})),
    ] {
        let ledger = Ledger::new();
        let retried = vm().launch().with(json!({"eventID": "retry", "eventTime": at("09:05")}));
        ledger.import(json!([vm().launch(), end, retried]), "");
        for (clock, expected) in [("09:04", json!([false, at("09:00")])), ("09:10", json!([true, null]))] {
            ledger.list_vms(clock, &[&vm()]);
            let vm = ledger.vm("i-1");
            assert_eq!(json!([vm["alive"], vm["ended_at"]]), expected, "{clock}: {end}");
        }
    }
}

#[test]
fn tags_are_added_and_removed_as_ec2_does() {
    let vm = vm().tag("env", "dev").tag("aws:ec2:fleet-id", "f");
    let delete = |tags| vm.tagging("DeleteTags", at("09:00"), tags);
    let replace = event_bridge(
        "Tag Change on Resource",
        at("09:00"),
        json!({"service": "ec2", "resource-type": "instance", "tags": {"a": "b"}}),
    )
    .with(json!({"resources": ["arn:aws:ec2:us-west-2:011122223333:instance/i-1"]}));
    for (change, keys) in [
        (vm.tagging("CreateTags", at("09:00"), json!([{"key": "a"}])), "Name a aws:ec2:fleet-id env"),
        (delete(json!([{"key": "env"}])), "Name aws:ec2:fleet-id"),
        (delete(json!([{"key": "env", "value": "prod"}])), "Name aws:ec2:fleet-id env"),
        (delete(json!([])), "aws:ec2:fleet-id"),
        (replace, "a aws:ec2:fleet-id"),
    ] {
        let ledger = Ledger::new();
        ledger.import(json!([change, vm.launch()]), "");
        let tags = ledger.vm("i-1")["tags"].take();
        assert_eq!(tags.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" "), keys);
    }
}

#[test]
fn a_listing_reads_the_same_as_xml() {
    let xml = r#"<?xml version="1.0"?>
        <DescribeInstancesResponse xmlns="http://ec2.amazonaws.com/doc/2016-11-15/"><reservationSet><item>
          <ownerId>011122223333</ownerId>
          <instancesSet><item>
            <instanceId>i-1</instanceId><instanceType>m5.large</instanceType>
            <launchTime>2026-02-10T08:00:00.000Z</launchTime>
            <instanceState><code>16</code><name>running</name></instanceState>
            <placement><availabilityZone>us-west-2a</availabilityZone></placement>
            <tagSet><item><key>Name</key><value>w&#101;b</value></item></tagSet>
          </item></instancesSet>
        </item></reservationSet></DescribeInstancesResponse>"#;
    let (from_xml, from_json) = (Ledger::new(), Ledger::new());
    from_xml.import(xml, &format!("--complete --observed-at {}", at("09:00")));
    from_json.list_vms("09:00", &[&vm()]);
    assert_eq!(from_xml.conclusions(), from_json.conclusions());
}

#[test]
fn absence_ends_a_vm_only_in_a_complete_dated_listing_of_its_own_scope() {
    let other = Instance::new("i-2", at("08:00"));
    let (complete, listing) = (format!("--complete --observed-at {}", at("09:00")), aws::describe(&[&other]));
    for (listing, flags, is_alive) in [
        (listing.clone(), complete.clone(), false),
        (listing.clone(), "--complete".into(), true),
        (listing.clone(), format!("--observed-at {}", at("09:00")), true),
        (listing.clone(), format!("--complete --observed-at {}", at("08:01")), true),
        (listing.clone().with(json!({"NextToken": "more"})), complete.clone(), true),
        (aws::describe(&[&Instance { account: "444455556666", ..other.clone() }]), complete.clone(), true),
    ] {
        let ledger = Ledger::new();
        ledger.trail(&[vm().launch()]);
        ledger.import(&listing, &flags);
        assert_eq!(ledger.vm("i-1")["alive"], is_alive, "{flags} {listing}");
    }
    let ledger = Ledger::new();
    ledger.write("empty.json", aws::describe(&[]).to_string());
    assert!(ledger.refusal(&format!("import empty.json {complete}")).contains("--scope aws:ACCOUNT/REGION"));
}

#[test]
fn evidence_is_kept_and_secrets_are_not() {
    let secrets = json!({
        "userIdentity": {"accessKeyId": "SECRET"},
        "requestParameters": {"userData": "SECRET"},
        "responseElements": {"credentials": {"sessionToken": "SECRET"}},
    });
    let ledger = Ledger::new();
    ledger.trail(&[vm().launch().with(secrets.clone()), call("AssumeRole", at("08:00")).with(secrets)]);
    let events = ledger.json("events");
    assert!(events["items"][0]["evidence"].text().contains("aws-sdk-go/1.55"));
    assert!(!events.to_string().contains("SECRET"), "{events}");
}
