//! Tokens and scopes, back-pressure, and stopping.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use reqwest::Method;
use reqwest::redirect::Policy;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Answer, Json, Ledger, Server, at, block_on, eventually};
use crate::sources::aws::{self, Instance};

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
    Answer::to(server.request(Method::POST, "/v1/events").json(&launch).bearer_auth(secret("bound"))).ok();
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

#[test]
fn a_bound_token_speaks_for_its_own_vms_alone() {
    let (ledger, server) = guarded();
    ledger.list_vms("07:00", &[&Instance::new("i-listed", at("06:00"))]);
    let send = |name, event: &Value| {
        Answer::to(server.request(Method::POST, "/v1/events").json(event).bearer_auth(secret(name)))
    };
    send("ingest", &event("aws:i-sent", "allocated")).ok();
    send("bound", &event("aws:i-own", "allocated")).ok();
    send("ingest", &event("aws:i-own", "tagged")).ok();

    for other in ["aws:i-listed", "aws:i-sent"] {
        assert!(send("bound", &event(other, "terminated")).is(403, &format!("{other} is another source's")));
    }
    assert!(
        send("bound", &event("claim:new", "released").with(json!({"scope": aws::SCOPE}))).is(403, "another source's")
    );
    send("bound", &event("aws:i-own", "terminated")).ok();
    assert_eq!(ledger.alive(), ["aws:i-listed", "aws:i-sent"]);
}

#[test]
fn an_acknowledgement_has_the_tokens_name_whatever_its_sender_claims() {
    let (ledger, server) = guarded();
    let word = event("f-1", "acknowledged").with(json!({"actor": {"principal": "the director"}}));
    Answer::to(server.request(Method::POST, "/v1/events").json(&word).bearer_auth(secret("ack"))).ok();
    assert_eq!(ledger.json("events").column("actor"), ["ack"]);
}

#[test]
fn signing_out_ends_every_copy_of_the_session_in_every_process() {
    let (ledger, server) = guarded();
    let browser = reqwest::Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none()).build().unwrap();
    let submit = |path: &str, cookie: &str| {
        let request = browser.post(format!("{}{path}", server.url)).header("sec-fetch-site", "same-origin");
        let request = request.header("cookie", cookie).header("content-type", "application/x-www-form-urlencoded");
        let response = block_on(async { request.body(format!("token={}", secret("read"))).send().await.unwrap() });
        response.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned()
    };
    let status =
        |server: &Server, cookie: &str| Answer::to(server.request(Method::GET, "/").header("cookie", cookie)).status;

    let ended = submit("/sign-in", "");
    assert_eq!(status(&server, &ended), 200);
    submit("/sign-out", &ended);
    submit("/sign-out", "vmledger_session=1.forged");
    let (new, another_process) = (submit("/sign-in", ""), Server::start(&ledger, "serve"));
    assert_eq!([status(&server, &ended), status(&another_process, &ended), status(&server, &new)], [401, 401, 200]);
    let events = ledger.json("events");
    assert!(events.column("kind") == ["signed_out"] && !events.to_string().contains(ended.rsplit('.').next().unwrap()));
}
