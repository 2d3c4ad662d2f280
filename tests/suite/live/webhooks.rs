//! Each webhook's authentication, handshake and limits.

use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Answer, Fake, Json, Ledger, NOTHING, Reply, Server, at};
use crate::sources::aws::{self, Instance, event_bridge};
use crate::sources::kubernetes::{audit, node};
use crate::sources::packing::gzip;

fn launch(id: &str) -> Value {
    event_bridge("AWS API Call via CloudTrail", at("08:00"), Instance::new(id, at("08:00")).launch())
}

fn audit_batch(name: &str) -> Value {
    json!({"apiVersion": "audit.k8s.io/v1", "kind": "EventList", "items": [audit("create", at("08:00"), &node(name, at("08:00"), ""))]})
}

#[test]
fn a_token_is_good_for_its_own_source_alone() {
    let tokens = [
        ("events", "ingest", "source = 'events'"),
        ("east", "ingest", "source = 'east'"),
        ("west", "ingest", "source = 'west'"),
        ("reader", "read", ""),
        ("any", "ingest", ""),
    ];
    let mut toml: String = tokens
        .iter()
        .map(|(name, scope, rest)| {
            format!("[[token]]\nname = '{name}'\nscopes = ['{scope}']\nenv = '{name}'\n{rest}\n")
        })
        .collect();
    toml += "[[source]]\ntype = 'eventbridge'\nname = 'events'\n";
    toml.extend(
        ["east", "west"]
            .map(|name| format!("[[source]]\ntype = 'kubernetes-audit'\nname = '{name}'\ncluster = '{name}'\n")),
    );
    let secret = |name: &str| format!("the-secret-of-the-{name}-token");
    let ledger = Ledger::configured(&toml).and_env(tokens.map(|(name, ..)| (name, secret(name))));
    let server = Server::start(&ledger, "serve");
    assert_eq!(ledger.ailments(), NOTHING);

    let native = json!({"subject": "aws:i-9", "occurred_at": at("08:00"), "terminated": {}});
    for (name, ..) in tokens {
        for (path, body, allowed) in [
            ("webhooks/eventbridge", launch("i-1"), "events any"),
            ("webhooks/kubernetes-audit?timeout=30s", audit_batch(name), "east west"),
            ("webhooks/eventbridge", audit_batch("forged"), ""),
            ("webhooks/eventbridge", aws::describe(&[&Instance::new("i-2", at("08:00"))]), ""),
            ("events", native.clone(), "any"),
        ] {
            let request = || server.request(Method::POST, &format!("/v1/{path}")).json(&body);
            assert!(Answer::to(request()).is(401, "needs a token"), "{path}");
            assert!(Answer::to(request().bearer_auth(secret(name) + "x")).is(401, "does not know"), "{path}");
            let expected = if allowed.contains(name) { 200 } else { 403 };
            assert_eq!(Answer::to(request().bearer_auth(secret(name))).status, expected, "{name}: {path} {body}");
        }
    }
    let basic = |path| {
        Answer::to(server.request(Method::POST, path).json(&launch("i-3")).basic_auth("aws", Some(secret("any"))))
            .status
    };
    assert_eq!(["/v1/webhooks/eventbridge", "/v1/import"].map(basic), [200, 401]);
    assert_eq!(ledger.alive(), ["aws:i-1", "aws:i-3"]);
    let claims = ledger.json("claims");
    assert_eq!([claims.column("name"), claims.column("cluster")], [["east", "west"]; 2]);
}

#[test]
fn size_expansion_and_rate_are_limited_and_a_bad_record_holds_up_no_other() {
    let ledger = Ledger::configured("[[source]]\ntype = 'kubernetes-audit'\nrate = 0");
    let server = Server::start(&ledger, "serve");
    let post = |body: Vec<u8>| Answer::to(server.request(Method::POST, "/v1/webhooks/eventbridge").body(body));
    let padded = |id, spaces| (launch(id).to_string() + &" ".repeat(spaces)).into_bytes();
    assert!(post(padded("i-1", 2 << 20)).is(413, "at most 2 MiB"));
    assert!(post(gzip([b"[", &b"[],".repeat(4 << 20)[..]].concat())).is(400, "it expands to over 2"));
    assert!(post(b"{\"detail-type\": ".into()).is(400, "cut off"));
    post(gzip(padded("i-2", 100))).ok();
    assert_eq!(post(event_bridge("Something Else", at("08:00"), json!({})).to_string().into()).ok()["skipped"], 1);
    let batch = json!([launch("i-3"), launch("i-4").with(json!({"detail": {"eventTime": "n/a"}}))]);
    assert_eq!(post(batch.to_string().into()).ok()["errors"][0]["record"], 2);
    assert_eq!(ledger.alive(), ["aws:i-2", "aws:i-3"]);
    assert!(server.post("/v1/webhooks/kubernetes-audit", &audit_batch("a")).is(429, "its `rate`"));
}

const TOPIC: &str = "arn:aws:sns:us-west-2:011122223333:events";

/// Its keys are in the order in which SNS signs them.
fn signed(keys: &Ledger, sns: &str, version: &str, message: Value) -> Value {
    let message = json!({"MessageId": "m-1", "Timestamp": at("08:00"), "TopicArn": TOPIC}).with(message);
    let mut fields: Vec<_> =
        message.as_object().unwrap().iter().map(|(name, value)| format!("{name}\n{}\n", value.text())).collect();
    fields.sort();
    keys.write("text", fields.concat());
    let digest = if version == "1" { "-sha1" } else { "-sha256" };
    let signature =
        Command::new("openssl").args(["dgst", digest, "-sign", "key", "text"]).current_dir(keys.path("")).output();
    let signature = STANDARD.encode(signature.unwrap().stdout);
    message.with(
        json!({"SignatureVersion": version, "Signature": signature, "SigningCertURL": format!("{sns}/signing.pem")}),
    )
}

#[test]
fn sns_is_confirmed_and_believed_only_with_its_signature_and_a_listed_topic() {
    let keys = Ledger::new();
    keys.certify();
    let certificate = std::fs::read_to_string(keys.path("certificate")).unwrap();
    let serve = || {
        Fake::start((certificate.clone(), Vec::new()), |(certificate, asked): &mut (String, Vec<String>), request| {
            asked.push(format!("{}{}", request.path, request.param("Token")));
            Reply::new(if request.path == "/busy.pem" { 503 } else { 200 }, certificate)
        })
    };
    let (sns, stranger) = (serve(), serve());
    let toml = format!(
        "[[source]]\ntype = 'sns'\ntopics = ['{TOPIC}']\nendpoint = '{}'\n[[token]]\nname = 'a'\nscopes = ['admin']\nenv = 'TOKEN'",
        sns.url
    );
    let ledger = Ledger::configured(&toml).and_env([("TOKEN", "a-token-that-sns-lacks")]);
    let server = Server::start(&ledger, "serve");
    let post = |message: &Value| {
        Answer::to(
            server
                .request(Method::POST, "/v1/webhooks/sns")
                .header("content-type", "text/plain; charset=UTF-8")
                .body(message.to_string()),
        )
    };
    let sign = |version, message| signed(&keys, &sns.url, version, message);
    let notice = |id| json!({"Type": "Notification", "Message": launch(id).to_string()});
    let confirmation = |url: &str| json!({"Type": "SubscriptionConfirmation", "Message": "", "Token": "t", "SubscribeURL": format!("{url}/?Token=t")});

    post(&sign("1", confirmation(&sns.url))).ok();
    post(&sign("1", notice("i-1"))).ok();
    post(&sign("2", notice("i-2").with(json!({"Subject": "A launch"})))).ok();
    post(&sign("2", notice("i-2")).with(json!({"Records": [Instance::new("i-unsigned", at("08:00")).launch()]}))).ok();
    assert_eq!(sns.state().1, ["/signing.pem", "/t"]);

    for (message, status, words) in [
        (sign("2", notice("i-3")).with(notice("i-4")), 403, "its signature is wrong"),
        (sign("2", notice("i-3")).with(json!({"SignatureVersion": "1"})), 403, "its signature is wrong"),
        (sign("2", notice("i-3").with(json!({"TopicArn": TOPIC.replace("0111", "9999")}))), 403, "among its `topics`"),
        (signed(&keys, &stranger.url, "2", notice("i-3")), 403, "its SigningCertURL is not on the host"),
        (sign("2", confirmation(&stranger.url)), 403, "its SubscribeURL is not on the host"),
        (
            sign("2", notice("i-3")).with(json!({"SigningCertURL": format!("{}/busy.pem", sns.url)})),
            503,
            "SNS answered 503",
        ),
        (launch("i-3"), 403, "raw message delivery"),
    ] {
        assert!(post(&message).is(status, words), "{words}");
    }
    assert_eq!(stranger.state().1, NOTHING);
    assert_eq!(ledger.alive(), ["aws:i-1", "aws:i-2"]);
}

#[test]
fn what_is_refused_is_a_blind_spot_until_it_is_read_or_dismissed() {
    let ledger = Ledger::configured("[limits]\nnesting = 3");
    let server = Server::start(&ledger, "serve");
    let post = |server: &Server, body: &Value| server.post("/v1/webhooks/eventbridge", body).status;
    let bad = |id| launch(id).with(json!({"detail": {"eventTime": "n/a"}}));
    assert_eq!([post(&server, &launch("i-1")), post(&server, &launch("i-1"))], [400; 2]);
    let gaps = ledger.gaps("unreadable");
    assert!(gaps.len() == 1 && gaps[0]["message"].text().contains("nested more than 3 deep"), "{gaps:?}");

    drop(server);
    ledger.write("vmledger.toml", "");
    let server = Server::start(&ledger, "serve");
    assert_eq!((post(&server, &launch("i-1")), ledger.gaps("unreadable").len()), (200, 0));

    let too_large = json!("x".repeat(2 << 20));
    let bodies = [json!([launch("i-2"), bad("i-3")]), bad("i-4"), audit_batch("a"), too_large];
    assert_eq!(bodies.each_ref().map(|body| post(&server, body)), [200, 400, 403, 413]);
    ledger.text("rebuild");
    ledger.text(&format!("retract {}", ledger.gaps("unreadable")[0]["subject"]));
    assert_eq!(ledger.gaps("unreadable").len(), 3);
    ledger.text("retract refused:eventbridge");
    assert_eq!((post(&server, &bodies[1]), ledger.gaps("unreadable").len()), (400, 0));
}

#[test]
fn one_accounts_webhook_cannot_speak_for_another_accounts_vms() {
    let source = |name: &str, keys: &str| format!("[[source]]\ntype = 'eventbridge'\nname = '{name}'\n{keys}\n");
    let unbounded = Ledger::configured(&(source("ours", "") + &source("theirs", "")));
    assert!(unbounded.refusal("sources").contains("its own `accounts`"));

    let ledger = Ledger::configured(&source("ours", &format!("accounts = ['{}']", aws::ACCOUNT)));
    let theirs = Instance { account: "444455556666", ..Instance::new("i-theirs", at("07:00")) };
    ledger.trail(&[theirs.launch()]);
    let server = Server::start(&ledger, "serve");
    let post = |record| server.post("/v1/webhooks/eventbridge", &record);
    assert!(post(theirs.termination(at("08:00"))).is(403, "not in one of this source's `accounts`"));
    assert!(post(Instance::new("i-theirs", at("07:00")).termination(at("08:00"))).is(403, "another source's"));
    post(launch("i-ours")).ok();
    assert_eq!(ledger.alive(), ["aws:i-ours", "aws:i-theirs"]);
}

#[test]
fn one_clusters_audit_log_cannot_speak_for_another_clusters_objects() {
    let source = |name: &str, keys: &str| format!("[[source]]\ntype = 'kubernetes-audit'\nname = '{name}'\n{keys}\n");
    let ledger = Ledger::configured(&source("ours", "cluster = 'ours'"));
    let theirs = node("theirs", at("07:00"), "");
    ledger.list_cluster("07:30", &[&theirs]);
    let server = Server::start(&ledger, "serve");
    let post = |verb, object: &Value| server.post("/v1/webhooks/kubernetes-audit", &audit(verb, at("08:00"), object));
    assert!(post("delete", &theirs).is(403, "another source's"));
    let ours = node("ours", at("07:00"), "");
    assert_eq!([post("create", &ours).status, post("update", &ours).status], [200; 2]);
    assert_eq!(ledger.json("claims").items().len(), 2);

    let unbounded = Ledger::configured(&(source("ours", "") + &source("theirs", "")));
    assert!(unbounded.refusal("sources").contains("its own `cluster`"));
}

#[test]
fn a_prompt_is_passed_over_only_in_a_file() {
    let (ledger, saved) = (Ledger::new(), format!("$ cat launch.json\n{}", launch("i-1")));
    let server = Server::start(&ledger, "serve");
    let report = Answer::to(server.request(Method::POST, "/v1/webhooks/eventbridge").body(saved.clone())).ok();
    assert!(report["errors"][0]["message"].text().contains("not valid JSON"));
    assert_eq!(ledger.import(saved, "")["errors"], json!([]));
}
