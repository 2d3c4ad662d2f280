//! Files as people have them. Each form gives what the clean file does.

use std::fs::File;

use serde_json::{Value, json};

use crate::findings::Worker;
use crate::harness::{Embedded, Json, Ledger, Run, at};
use crate::juju::{CORE, started};
use crate::sources::juju::{self, Model};
use crate::sources::openstack::{self, Cluster, server, uuid};
use crate::sources::packing::{gzip, tar, yaml, zip, zstd};
use crate::sources::{aws, kubernetes, maas};

/// A listing of two things, with the key of the array that holds them, if it has one.
pub struct Sample {
    pub document: Value,
    pub list: Option<&'static str>,
}

pub const FLAGS: &str = "cluster=prod&complete=true";

pub fn listings() -> Vec<Sample> {
    let workers = [1, 2].map(|number| Worker::new(number, "07:00"));
    let vms = workers.each_ref().map(|worker| worker.vm.clone().tag("Name", "café"));
    let cluster = |stack| Cluster { name: "analytics", stack };
    let sample = |document, list| Sample { document, list };
    vec![
        sample(aws::describe(&vms.each_ref()), Some("Reservations")),
        sample(kubernetes::list(&workers.each_ref().map(|worker| &worker.node)), Some("items")),
        sample(CORE.status(&[started(0, "aaaaaa"), started(1, "bbbbbb")]), None),
        sample(juju::models(&[CORE, Model::new("edge", 2)]), Some("models")),
        sample(json!([maas::deployed("aaaaaa", &CORE.tags(0)), maas::deployed("bbbbbb", &CORE.tags(1))]), Some("")),
        sample(openstack::servers(&[&server(1, at("07:00")), &server(2, at("07:00"))]), Some("servers")),
        sample(cluster(1).resources(&[(0, at("07:00"), &uuid(1)), (1, at("07:00"), &uuid(2))]), Some("resources")),
        sample(openstack::clusters(&[&cluster(1), &cluster(2)]), Some("clusters")),
    ]
}

pub fn logs() -> Vec<Sample> {
    let worker = Worker::new(1, "07:00");
    let audit = [&worker.claim, &worker.node].map(|object| kubernetes::audit("create", at("07:00"), object));
    let notified = |action, state| openstack::notification(action, at("07:00"), &server(1, at("07:00")), state);
    let changes =
        [(1, "Allocated"), (2, "Deployed")].map(|(id, status)| maas::status_change(id, "aaaaaa", at("07:00"), status));
    let sample = |document, list| Sample { document, list: Some(list) };
    vec![
        sample(json!({"Records": [worker.vm.launch(), worker.vm.termination(at("07:30"))]}), "Records"),
        sample(json!({"apiVersion": "audit.k8s.io/v1", "kind": "EventList", "items": audit}), "items"),
        sample(maas::events(&changes), "events"),
        sample(json!([notified("create.start", "building"), notified("create.end", "active")]), ""),
    ]
}

impl Sample {
    pub fn pretty(&self) -> String {
        format!("{:#}\n", self.document)
    }

    fn records(&self) -> Option<&[Value]> {
        self.list.map(|key| if key.is_empty() { self.document.items() } else { self.document[key].items() })
    }
}

/// The ids of the events that a file gives. They are hashes of all that the events say, a listing's completeness too.
async fn events_of(content: Vec<u8>) -> Result<Vec<String>, String> {
    let ledger = Embedded::new().await;
    let report = ledger.import(content, &format!("{FLAGS}&observed_at={}", at("08:00"))).await;
    let mut ids: Vec<String> = ledger.events().await.iter().map(model::event::content_id).collect();
    ids.sort();
    ids.dedup();
    if report.errors.is_empty() && !ids.is_empty() { Ok(ids) } else { Err(format!("{report:?}")) }
}

async fn assert_same_as_clean<T: Into<Vec<u8>>>(forms: impl Fn(&Sample) -> Vec<T>) {
    for sample in listings().into_iter().chain(logs()) {
        let clean = events_of(sample.document.to_string().into()).await.unwrap();
        for form in forms(&sample).into_iter().map(Into::into) {
            assert_eq!(events_of(form.clone()).await, Ok(clean.clone()), "{}", String::from_utf8_lossy(&form));
        }
    }
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(bytes).collect()
}

#[tokio::test]
async fn encodings_and_line_ends() {
    let forms = |text: String| {
        let texts =
            [format!("\u{feff}{text}"), text.replace('\n', "\r\n"), format!("\n\n{}", text.replace('\n', "\n\n"))];
        texts.map(Vec::from).into_iter().chain([utf16(&text, u16::to_le_bytes), utf16(&text, u16::to_be_bytes)])
    };
    assert_same_as_clean(|sample| forms(sample.pretty()).chain(forms(yaml(&sample.document))).collect()).await;
}

#[tokio::test]
async fn colour_codes() {
    let coloured = |text: String| format!("\u{1b}[0m{}", text.replace(": ", "\u{1b}[0m: \u{1b}[38;5;2m"));
    assert_same_as_clean(|sample| vec![coloured(sample.pretty()), coloured(yaml(&sample.document))]).await;
}

#[tokio::test]
async fn prompts_and_warnings() {
    let around = |text: String| {
        [
            format!("[me@jump ~]$ get-it --format json | jq '{{\"a\": 1}}'\n{text}[me@jump ~]$ "),
            format!("PS C:\\Users\\me> get-it\nWarning: v1 is deprecated: use v2\n{text}"),
            format!("W0210 08:00:00.1 7 loader.go:222] Config not found\nWARNING some of it\n\n{text}me@jump:~$ \n"),
            format!("Success.\nMachine-readable output follows:\n{text}"),
        ]
    };
    assert_same_as_clean(|sample| [around(sample.pretty()), around(yaml(&sample.document))].concat()).await;
}

#[tokio::test]
async fn records_without_their_envelope() {
    assert_same_as_clean(|sample| {
        let Some(records) = sample.records() else { return Vec::new() };
        let each = |form: fn(&Value) -> String| records.iter().map(form).collect::<String>();
        vec![
            each(|record| format!("{record}\n")),
            each(|record| format!("{record}")),
            each(|record| format!("{record:#}\n")),
            each(|record| format!("---\n{}", yaml(record))),
            json!(records).to_string(),
            json!(records.iter().map(|record| [record]).collect::<Vec<_>>()).to_string(),
        ]
    })
    .await;
}

#[tokio::test]
async fn several_pages_in_one_file() {
    assert_same_as_clean(|sample| {
        let (Some(key), Some([first, rest @ ..])) = (sample.list, sample.records()) else { return Vec::new() };
        let page =
            |records: Value| if key.is_empty() { records } else { sample.document.clone().with(json!({key: records})) };
        let token = match key {
            "Reservations" => json!({"NextToken": "more"}),
            "items" => json!({"metadata": {"continue": "more"}}),
            "servers" => json!({"servers_links": [{"rel": "next"}]}),
            _ => page(json!([first])),
        };
        let (first, last) = (page(json!([first])).with(token), page(json!(rest)));
        vec![format!("{first:#}\n$ next page\n{last:#}"), format!("{}{}", yaml(&first), yaml(&last))]
    })
    .await;
}

#[tokio::test]
async fn compressed_and_archived_within_each_other() {
    assert_same_as_clean(|sample| {
        let text = sample.pretty().into_bytes();
        let (head, tail) = text.split_at(text.len() / 2);
        let tarred = tar(&[("README", b"Hello."), ("dump/data.txt", &zstd(&text))]);
        vec![[gzip(head), gzip(tail)].concat(), zstd(gzip(&text)), zip(&[("a.bin", &gzip(&tarred))]), tarred]
    })
    .await;
}

#[tokio::test]
async fn a_long_yaml_list_is_read_in_parts() {
    let padding = json!({"metadata": {"annotations": {"note": "x".repeat(4096)}}});
    let nodes: Vec<_> = (0..200).map(|number| Worker::new(number, "07:00").node.with(padding.clone())).collect();
    let list = kubernetes::list(&nodes.iter().collect::<Vec<_>>());
    assert_eq!(events_of(yaml(&list).into()).await.unwrap(), events_of(list.to_string().into()).await.unwrap());
}

#[tokio::test]
async fn a_cluster_info_dump_has_logs_between_its_lists() {
    let nodes = listings().remove(1).pretty();
    let logs = "==== START logs for container a of pod b/c ====\nERROR {\"half\n==== END logs for container a of pod b/c ====\n";
    assert_eq!(events_of(format!("{nodes}{logs}").into()).await.unwrap(), events_of(nodes.into()).await.unwrap());
}

#[test]
fn standard_input() {
    let (piped, named) = (Ledger::new(), Ledger::new());
    let listing = listings().remove(0).document;
    named.list("08:00", &listing);
    piped.write("packed", gzip(listing.to_string()));
    let mut import = piped.command(&format!("import - --complete --observed-at {}", at("08:00")));
    assert_eq!(Run::of(import.stdin(File::open(piped.path("packed")).unwrap())).status, 0);
    assert_eq!(piped.conclusions(), named.conclusions());
}

#[test]
fn output_for_people_is_refused_with_the_command_to_run() {
    let ledger = Ledger::new();
    for (screen, command) in [
        (
            "$ kubectl get nodes\nNAME  STATUS  ROLES  AGE  VERSION\na  Ready  <none>  1d  v1.31",
            "kubectl get nodes -o json",
        ),
        ("Name:   a\nRoles:  worker\nLabels: a=b\n        c=d", "kubectl get nodes -o json"),
        ("Model  Controller  Cloud/Region  Version\ncore   main        lab           3.6", "juju status --format json"),
        (
            "Controller: main\n\nModel  Cloud/Region  Type  Status\ncore*  lab  maas  available",
            "juju models --all --format json",
        ),
        (
            "---------------------\n| DescribeInstances |\n+-------------------+",
            "aws ec2 describe-instances --include-managed-resources --output json",
        ),
        (
            "RESERVATIONS\t011122223333\tr-1\nINSTANCES\t0\tx86_64",
            "aws ec2 describe-instances --include-managed-resources --output json",
        ),
        (
            "+----+------+\n| ID | Name | Status | Networks |\n+----+------+",
            "openstack server list --long --limit -1 -f json",
        ),
    ] {
        ledger.write("screen.txt", screen);
        let refusal = ledger.refusal("import screen.txt");
        assert!(refusal.trim_end().ends_with(&format!("import the output of: {command}")), "{refusal}");
    }
}

#[tokio::test]
async fn an_error_beside_the_data_or_a_lost_beginning_leaves_the_listing_partial() {
    let nodes = listings().remove(1);
    let lines: String = nodes.records().unwrap().iter().cycle().take(3).map(|record| format!("{record}\n")).collect();
    for (content, cause) in [
        (format!("Error from server (Forbidden): machines\n{}", nodes.pretty()), "Forbidden"),
        (format!("{}error: the server has gone\n", yaml(&nodes.document)), "the server has gone"),
        (lines[20..].to_owned(), "its beginning is missing"),
    ] {
        let ledger = Embedded::new().await;
        let report = ledger.import(content, &format!("{FLAGS}&observed_at={}", at("08:00"))).await;
        assert!(report.errors[0].message.contains(cause), "{report:?}");
        assert_eq!(ledger.get("/v1/sources").await.column("completeness"), ["partial"]);
        assert_eq!(ledger.get("/v1/claims").await.items().len(), 2);
    }
}
