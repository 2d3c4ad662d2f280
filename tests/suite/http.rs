//! The HTTP API, and commands that are sent to it.

use prost::Message;
use proto::Events;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::findings::Worker;
use crate::harness::{Json, Ledger, Server, at};
use crate::sources::aws::{self, Instance};
use crate::sources::kubernetes;

fn native_events() -> Value {
    let event = |clock, subject, change| json!({"subject": subject, "occurred_at": at(clock)}).with(change);
    json!({"events": [
        event("08:00", "aws:i-1", json!({"allocated": {"instance_type": "m5.large"}, "actor": {"principal": "ci"}})),
        event("08:01", "aws:i-1", json!({"tagged": {"tags": {"team": "web"}}})),
        event("08:02", "claim:n1", json!({"claimed": {"kind": "Node", "name": "node-1", "provider_id": "aws:i-1"}})),
        event("08:03", "claim:n1", json!({"tainted": {"key": "dedicated", "effect": "NoSchedule"}})),
        event("08:04", "aws:i-1", json!({"tainted": {"key": "suspect", "effect": "NoExecute"}})),
        event("08:05", "aws:i-1", json!({"terminated": {}, "actor": {"principal": "reaper"}})),
    ]})
}

/// The status and the detail of a refusal.
async fn problem(request: RequestBuilder) -> (u16, String) {
    let response = request.send().await.unwrap();
    assert_eq!(response.headers()["content-type"], "application/problem+json");
    (response.status().as_u16(), response.json::<Value>().await.unwrap()["detail"].text().into())
}

#[tokio::test]
async fn native_events_appear_in_show_as_json_and_as_protobuf() {
    let protobuf = serde_json::from_value::<Events>(native_events()).unwrap().encode_to_vec();
    for (media_type, body) in
        [("application/json", native_events().to_string().into()), ("application/x-protobuf", protobuf)]
    {
        let ledger = Ledger::new();
        let server = Server::start(&ledger, "serve");
        let post = server.request(Method::POST, "/v1/events?wait=true").header("content-type", media_type).body(body);
        let report: Value = post.send().await.unwrap().json().await.unwrap();
        assert_eq!(report["events"], 6, "{report}");

        let shown = ledger.json("show i-1");
        let kinds = ["allocated", "tagged", "claimed", "tainted", "tainted", "terminated"];
        assert_eq!(shown["timeline"].column("kind"), kinds);
        assert_eq!(shown["claims"][0]["taints"].column("key"), ["dedicated"]);
        let vm = &shown["vm"];
        assert_eq!([&vm["launched_by"], &vm["tags"]["team"], &vm["ended_by"]], ["ci", "web", "reaper"]);
    }
}

#[tokio::test]
async fn one_bad_event_refuses_the_request_and_is_named() {
    let ledger = Ledger::new();
    let server = Server::start(&ledger, "serve");
    for (bad, cause) in [
        (json!({"subject": "aws:i-2", "allocated": {}}), "event 2: `occurred_at` is missing"),
        (
            json!({"subject": "i-2", "occurred_at": at("08:00"), "terminated": {}}),
            "event 2: the subject of `terminated`",
        ),
        (
            json!({"subject": "aws:i-2", "occurred_at": at("08:00"), "alocated": {}}),
            "event 2: unknown field `alocated`",
        ),
    ] {
        let body = json!([native_events()["events"][0], bad]);
        let (status, detail) = problem(server.request(Method::POST, "/v1/events").json(&body)).await;
        assert!(status == 400 && detail.starts_with(cause), "{status} {detail}");
    }
    assert_eq!(server.get("/v1/events").await.items().len(), 0);
}

#[tokio::test]
async fn a_foreign_host_or_origin_is_refused() {
    let ledger = Ledger::new();
    let server = Server::start(&ledger, "serve");
    for (header, value) in [
        ("host", "ledger.example.com"),
        ("host", "127.0.0.1.example.com:8470"),
        ("origin", "https://example.com"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
    ] {
        for (method, path) in [(Method::GET, "/v1/leaks"), (Method::POST, "/v1/rebuild")] {
            assert_eq!(problem(server.request(method, path).header(header, value)).await.0, 403, "{header}: {value}");
        }
    }
    for (header, value) in [("host", "localhost:8470"), ("host", "[::1]"), ("origin", &server.url)] {
        let response = server.request(Method::GET, "/healthz").header(header, value).send().await.unwrap();
        assert_eq!(response.status(), 200, "{header}: {value}");
    }
}

#[tokio::test]
async fn every_error_is_a_problem_that_names_its_cause() {
    let ledger = Ledger::new();
    let server = Server::start(&ledger, "serve");
    for (path, expected, words) in [
        ("/v1/vms?at=yesterday", 400, "\"yesterday\" is not a time"),
        ("/v1/vms?clutser=prod", 400, "unknown parameter \"clutser\""),
        ("/v1/vms?cursor=x", 400, "`cursor` must be"),
        ("/v1/vms/i-0", 404, "\"i-0\""),
        ("/v1/leaks/f-0", 404, "\"f-0\""),
        ("/v2/vms", 404, "/openapi.json"),
        ("/v1/rebuild", 405, "/openapi.json"),
    ] {
        let (status, detail) = problem(server.request(Method::GET, path)).await;
        assert!(status == expected && detail.contains(words), "{path}: {status} {detail}");
    }
}

#[tokio::test]
async fn pages_hold_each_item_once() {
    let workers: Vec<_> = (1..=7).map(|number| Worker::new(number, "07:00")).collect();
    let ledger = Ledger::new();
    ledger.list_vms("08:00", &workers.iter().map(|worker| &worker.vm).collect::<Vec<_>>());
    ledger.list_cluster("08:00", &workers.iter().map(|worker| &worker.node).collect::<Vec<_>>());
    let server = Server::start(&ledger, "serve");

    for route in ["vms", "claims", "leaks", "events"] {
        let (mut items, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(parameter) = cursor {
            let page = server.get(&format!("/v1/{route}?limit=3{parameter}")).await;
            assert!(page.items().len() <= 3);
            items.extend(page.items().to_vec());
            cursor = page["next"].as_str().map(|next| format!("&cursor={next}"));
        }
        assert!(items.len() >= 7, "{route}");
        assert_eq!(items, server.get(&format!("/v1/{route}")).await.items(), "{route}");
    }
}

#[tokio::test]
async fn import_takes_a_body_and_its_flags() {
    let ledger = Ledger::new();
    let server = Server::start(&ledger, "serve");
    let listing = aws::describe(&[&Instance::new("i-1", at("07:00"))]);
    let path = format!("/v1/import?wait=true&complete=true&observed_at={}", at("08:00"));
    let report: Value = server.request(Method::POST, &path).json(&listing).send().await.unwrap().json().await.unwrap();
    assert_eq!([&report["files"], &report["records"]], [1, 1]);
    assert_eq!(server.get("/v1/sources").await.column("completeness"), ["complete"]);
    assert_eq!(server.get("/v1/vms/aws%3Ai-1").await["vm"]["state"], "running");
    assert_eq!(server.get("/readyz").await["lag"], 0);
}

#[test]
fn commands_print_the_same_through_a_server() {
    let (worker, stray) = (Worker::new(1, "07:00"), Instance::of_karpenter("i-2", at("07:00")));
    let (service, client) = (Ledger::new(), Ledger::new());
    let server = Server::start(&service, "serve");
    let remote = |command: &str| client.text(&format!("{command} --server {}", server.url));
    client.write("dump/instances.json", aws::describe(&[&worker.vm, &stray]).to_string());
    client.write("cluster.json", kubernetes::list(&[&worker.claim, &worker.node]).to_string());
    remote(&format!("import dump cluster.json --cluster prod --complete --observed-at {}", at("08:00")));
    assert_eq!(service.findings(), ["confirmed orphan (never-claimed): i-2"]);

    for command in ["leaks", "vms", "claims", "show i-2", "sources", "events"] {
        for format in ["table", "json", "csv"] {
            let command = format!("{command} --at {} -o {format}", at("09:00"));
            assert_eq!(remote(&command), service.text(&command), "{command}");
        }
    }
    assert!(remote("rebuild").starts_with("Rebuilt") && remote("verify").starts_with("The store equals"));
    assert!(client.refusal(&format!("import missing.json --server {}", server.url)).contains("missing.json"));
    assert!(!client.path("data").exists());
}

#[tokio::test]
async fn the_openapi_document_is_as_reviewed() {
    let ledger = Ledger::new();
    insta::assert_json_snapshot!(Server::start(&ledger, "serve").get("/openapi.json").await);
}
