//! Senders that are slow, idle, many or large.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;
use std::time::Duration;

use reqwest::Method;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;

use crate::harness::{Answer, Ledger, Server, at};
use crate::sources::aws::Instance;
use crate::sources::packing::gzip;

const HASTY: &str = "[http]\nread_timeout = '1s'\nidle_timeout = '1s'";
const MEBIBYTE: usize = 1 << 20;

/// A read from it fails the test, if the service leaves it open for good.
fn connect(server: &Server, start: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(Duration::from_mins(1))).unwrap();
    stream.write_all(start.as_bytes()).unwrap();
    stream
}

fn upload(server: &Server) -> TcpStream {
    connect(server, "POST /v1/import HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100000\r\n\r\n[")
}

fn status_line(stream: &TcpStream) -> String {
    BufReader::new(stream).lines().next().unwrap().unwrap()
}

#[test]
fn uploads_that_stall_or_trickle_give_up_their_places() {
    let ledger = Ledger::configured(HASTY);
    let server = Server::start(&ledger, "serve");
    let uploads = [(); 4].map(|()| upload(&server));
    let mut trickle = uploads[0].try_clone().unwrap();
    std::thread::spawn(move || {
        while trickle.write_all(b" ").is_ok() {
            std::thread::sleep(Duration::from_millis(200));
        }
    });
    assert_eq!(uploads.each_ref().map(status_line), ["HTTP/1.1 408 Request Timeout"; 4]);
    server.post("/v1/import", &Instance::new("i-1", at("08:00")).launch()).ok();
}

#[test]
fn a_connection_that_asks_nothing_more_is_closed() {
    let ledger = Ledger::configured(HASTY);
    let server = Server::start(&ledger, "serve");
    let starts = ["", "GET /healthz HTTP/1.1\r\nHo", "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"];
    let answers =
        starts.map(|start| connect(&server, start)).map(|mut stream| stream.read_to_end(&mut Vec::new()).unwrap());
    assert_eq!(answers.map(|length| length > 0), [false, false, true]);
}

#[test]
fn a_command_that_is_slow_to_fill_its_pipe_is_no_slow_sender() {
    let (ledger, client) = (Ledger::configured(HASTY), Ledger::new());
    let server = Server::start(&ledger, "serve");
    let mut import = client.command(&format!("import - --server {}", server.url));
    let mut import = import.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    std::thread::sleep(Duration::from_secs(2));
    write!(import.stdin.take().unwrap(), "{}", Instance::new("i-1", at("08:00")).launch()).unwrap();
    assert!(import.wait().unwrap().success());
    assert_eq!(ledger.alive(), ["aws:i-1"]);
}

#[test]
fn more_idle_connections_than_it_may_have_files_keep_nobody_out() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
    let ledger = Ledger::new();
    let server =
        Server::of(&ledger, &mut ledger.in_shell(r#"ulimit -n 1024; exec "$@""#, "serve --listen 127.0.0.1:0"));
    let _idle: Vec<_> = (0..1050).map(|_| connect(&server, "")).collect();
    assert_eq!(status_line(&connect(&server, "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")), "HTTP/1.1 200 OK");
    server.post("/v1/import?wait=true", &Instance::new("i-1", at("08:00")).launch()).ok();
}

/// About so many mebibytes of one part.
fn filled(start: &str, part: &str, mebibytes: usize, end: &str) -> Vec<u8> {
    [start, &part.repeat(mebibytes * MEBIBYTE / part.len() - 100), end].concat().into()
}

/// Each route, with a body that would take gigabytes as a tree.
fn large_bodies() -> Vec<(&'static str, Vec<u8>)> {
    let audit = r#"{"apiVersion": "audit.k8s.io/v1", "kind": "EventList", "items": [{"a": ["#;
    let event = json!({"subject": "aws:i-1", "occurred_at": at("08:00"), "allocated": {}});
    vec![
        ("import", gzip(filled(r#"{"x": ["#, r#"{"a":0},"#, 60, "0]}"))),
        ("import", gzip(filled("x:\n", "- a: 0\n", 60, ""))),
        ("import", gzip(filled("<x>", "<a><b/></a>", 60, "</x>"))),
        ("import", gzip(filled("eventtime,eventname\n", ",", 60, "\n"))),
        ("import", gzip(filled(r#"{"id": "/subscriptions/"#, "/", 60, r#""}"#))),
        ("events", filled(r#"{"subject": ["#, r#"{"a":0},"#, 16, "0]}")),
        ("events", filled("[", &format!("{event},"), 16, "{}]")),
        ("webhooks/kubernetes-audit", gzip(filled(audit, r#"{"a":0},"#, 32, "0]}]}"))),
        ("webhooks/sns", filled(r#"{"x": ["#, r#"{"a":0},"#, 2, "0]}")),
    ]
}

fn send(server: &Server, (route, body): &(&str, Vec<u8>)) -> Answer {
    Answer::to(server.request(Method::POST, &format!("/v1/{route}")).body(body.clone()))
}

#[test]
fn no_body_takes_over_512_mib_and_many_at_once_stay_within_the_manifests_limit() {
    let (ledger, bodies) = (Ledger::new(), large_bodies());
    for body in &bodies {
        let server = Server::start(&ledger, "serve");
        let answer = send(&server, body);
        let is_refused = (400..500).contains(&answer.status) || answer.body["errors"][0]["message"].is_string();
        assert!(is_refused && server.process.peak_mib() < 512, "{} MiB: {answer:?}", server.process.peak_mib());
    }

    let server = Server::start(&ledger, "serve");
    std::thread::scope(|threads| {
        for body in bodies.iter().cycle().take(6 * bodies.len()) {
            // One that is turned away may not be read to its end.
            let request = server.request(Method::POST, &format!("/v1/{}", body.0)).body(body.1.clone());
            threads.spawn(|| drop(crate::harness::block_on(async { request.send().await })));
        }
    });
    assert!(server.process.peak_mib() < 1024, "{} MiB", server.process.peak_mib());
    server.post("/v1/import", &Instance::new("i-1", at("08:00")).launch()).ok();
}

#[test]
fn a_vm_that_gains_thousands_of_tags_one_by_one_stays_within_512_mib() {
    let ledger = Ledger::new();
    let server = Server::start(&ledger, "serve");
    let tagged = |time, tags| json!({"subject": "aws:i-1", "occurred_at": at(time), "tagged": {"tags": tags}});
    let mut events = vec![tagged("08:00", json!({"Name": "n".repeat(100_000)}))];
    events.extend((0..6000).map(|number| tagged("08:01", json!({format!("aws:{number}"): "x"}))));
    server.post("/v1/events?wait=true", &json!({"events": events})).ok();

    let shown = server.ask("/v1/vms/aws:i-1").ok();
    assert_eq!(shown["vm"]["tags"].as_object().map(|tags| tags.len()), Some(6001));
    assert!(server.process.peak_mib() < 512, "{} MiB", server.process.peak_mib());
}
