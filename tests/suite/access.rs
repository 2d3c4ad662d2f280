//! Tokens and scopes, back-pressure, and stopping.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use reqwest::Method;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Answer, Json, Ledger, Server, at, eventually};
use crate::sources::aws::Instance;

const TOKENS: [&str; 5] = ["read", "ack", "ingest", "admin", "bound"];

fn secret(name: &str) -> String {
    format!("the-secret-of-the-{name}-token")
}

fn guarded() -> (Ledger, Server) {
    let entry = |name| match name {
        "bound" => format!("[[token]]\nname = '{name}'\nscopes = ['ingest']\nsource = 'ci'\nfile = 'secret'\n"),
        _ => format!("[[token]]\nname = '{name}'\nscopes = ['{name}']\nenv = '{name}'\n"),
    };
    let ledger = Ledger::configured(&TOKENS.map(entry).concat()).with_env(TOKENS.map(|name| (name, secret(name))));
    let ledger = ledger.with_env([("VMLEDGER_DATA_DIR", "data"), ("VMLEDGER_LOG", "trace")]);
    ledger.write("secret", secret("bound") + "\n");
    let server = Server::start(&ledger, "serve");
    (ledger, server)
}

fn event(subject: &str, change: &str) -> Value {
    json!({"subject": subject, "occurred_at": at("08:00"), change: {}})
}

#[test]
fn each_route_and_event_needs_its_scope() {
    let (ledger, server) = guarded();
    let launch = event("aws:i-1", "allocated");
    for (method, path, body, allowed) in [
        (Method::GET, "/v1/leaks", json!(null), "read admin"),
        (Method::GET, "/v1/events", json!(null), "read admin"),
        (Method::POST, "/v1/import", Instance::new("i-2", at("08:00")).launch(), "ingest admin"),
        (Method::POST, "/v1/events", launch.clone(), "ingest admin bound"),
        (Method::POST, "/v1/events", launch.clone().with(json!({"source": "cloudtrail"})), "ingest admin"),
        (Method::POST, "/v1/events", event("f-1", "acknowledged"), "ack admin"),
        (Method::POST, "/v1/events", json!([launch, event("cluster:prod", "retired")]), "admin"),
        (Method::POST, "/v1/events", event("batch:b-1", "retracted"), "admin"),
        (Method::POST, "/v1/rebuild", json!(null), "admin"),
        (Method::POST, "/v1/verify", json!(null), "admin"),
    ] {
        let request = || server.request(method.clone(), path).json(&body);
        assert!(Answer::to(request()).is(401, "needs a token"), "{path}");
        assert!(Answer::to(request().bearer_auth(secret("admin") + "x")).is(401, "does not know"), "{path}");
        for name in TOKENS {
            let expected = if allowed.contains(name) { 200 } else { 403 };
            assert_eq!(Answer::to(request().bearer_auth(secret(name))).status, expected, "{name}: {path} {body}");
        }
    }
    assert_eq!(
        ["/healthz", "/readyz", "/openapi.json", "/v2"].map(|path| server.ask(path).status),
        [200, 200, 200, 401]
    );

    let events = ledger.json("events");
    assert!(events.column("source").contains(&"ci"));
    assert_eq!(events.column("kind").iter().filter(|&&kind| kind == "retired").count(), 1);
    assert!(!(server.process.output() + &events.to_string()).contains("the-secret"));
}

#[test]
fn every_route_that_names_a_scope_refuses_a_caller_without_it() {
    let (_ledger, server) = guarded();
    let (description, mut open) = (server.ask("/openapi.json").ok(), Vec::new());
    for (path, item) in description["paths"].as_object().unwrap() {
        for (method, operation) in item.as_object().unwrap() {
            let scopes: Vec<&str> =
                operation["security"].as_array().into_iter().flatten().map(|it| it["token"][0].text()).collect();
            if scopes.is_empty() {
                open.push(path.as_str());
                continue;
            }
            let request = || server.request(method.to_uppercase().parse().unwrap(), path);
            assert!(Answer::to(request()).is(401, "needs a token"), "{path}");
            assert!(Answer::to(request().bearer_auth("a-token-of-another-service")).is(401, "does not know"), "{path}");
            for name in ["read", "ack", "ingest"].into_iter().filter(|name| !scopes.contains(name)) {
                assert!(Answer::to(request().bearer_auth(secret(name))).is(403, "lacks the scope"), "{name}: {path}");
            }
        }
    }
    assert_eq!(open, ["/healthz", "/readyz", "/v1/webhooks/event-grid", "/v1/webhooks/pubsub", "/v1/webhooks/sns"]);
}

#[test]
fn a_command_sends_its_token_and_the_log_has_who_corrected_it() {
    let (ledger, server) = guarded();
    let client =
        |name| Ledger::new().with_env([("VMLEDGER_SERVER", server.url.clone()), ("VMLEDGER_TOKEN", secret(name))]);
    assert!(Ledger::new().refusal(&format!("vms --server {}", server.url)).contains("VMLEDGER_TOKEN"));
    let retract = format!("retract {}", client("ingest").trail(&[Instance::new("i-1", at("08:00")).launch()])["batch"]);
    assert!(client("read").refusal(&retract).contains(r#"the token "read" lacks the scope `admin`"#));
    client("admin").text(&retract);
    assert_eq!(ledger.json("events").column("actor").last(), Some(&"admin"));

    // A service with tokens may well have a name.
    let named = server.request(Method::GET, "/v1/vms").header("host", "ledger.example.com").bearer_auth(secret("read"));
    assert_eq!(Answer::to(named).status, 200);
}

#[test]
fn a_token_that_would_guard_nothing_is_refused_at_the_start() {
    for (rest, words) in [
        ("env = 'UNSET'", "the variable UNSET is not set"),
        ("env = 'SHORT'", "at least 16 characters"),
        ("file = 'absent'", "cannot read the file absent"),
        ("", "give either `env` or `file`"),
        ("secret = 'written-into-the-file'", "unknown field `secret`"),
    ] {
        let ledger = Ledger::configured(&format!("[[token]]\nname = 'a'\nscopes = ['admin']\n{rest}"));
        let refusal = ledger.with_env([("SHORT", "short")]).refusal("serve --listen 127.0.0.1:0 --data-dir data");
        assert!(refusal.contains(words) && !refusal.contains("written-into"), "{refusal}");
    }
}

/// An import that the server has begun to read, and whose body is still to come.
fn upload(server: &Server, length: usize) -> BufReader<TcpStream> {
    let mut stream = BufReader::new(TcpStream::connect(server.url.trim_start_matches("http://")).unwrap());
    let head = format!(
        "POST /v1/import HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: {length}\r\n\r\n"
    );
    stream.get_mut().write_all(head.as_bytes()).unwrap();
    assert!(status_line(&mut stream).contains("100"));
    stream
}

fn status_line(stream: &mut impl BufRead) -> String {
    stream.lines().map(Result::unwrap).find(|line| !line.is_empty()).unwrap()
}

#[test]
fn too_many_imports_are_told_to_come_back() {
    let ledger = Ledger::new();
    let server = Server::start(&ledger, "serve");
    let (record, uploads) = (Instance::new("i-1", at("08:00")).launch(), [(); 4].map(|()| upload(&server, 100)));
    assert!(server.post("/v1/import", &record).is(429, "try again"));
    server.ask("/v1/vms").ok();
    drop(uploads);
    eventually("there is room again", || (server.post("/v1/import", &record).status == 200).then_some(()));
}

#[test]
fn sigterm_lets_a_request_finish() {
    let ledger = Ledger::new();
    let mut server = Server::start(&ledger, "serve");
    let record = Instance::new("i-1", at("08:00")).launch().to_string();
    let mut stream = upload(&server, record.len());
    server.process.signal(Signal::TERM);
    eventually("it takes no more", || TcpStream::connect(server.url.trim_start_matches("http://")).err());
    stream.get_mut().write_all(record.as_bytes()).unwrap();
    assert!(status_line(&mut stream).contains("200"));
    assert!(server.process.stop(Signal::TERM).success());
    assert_eq!(ledger.json("vms").column("id"), ["aws:i-1"]);
}
