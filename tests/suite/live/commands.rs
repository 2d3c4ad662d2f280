//! `scan`, `doctor` and the configuration of sources.

use serde_json::json;

use crate::harness::{Fake, Json, Ledger, Reply, Server, eventually, free_port};
use crate::sources::maas::deployed;

#[test]
fn with_no_login_they_say_what_they_looked_for() {
    let ledger = Ledger::new();
    assert!(ledger.refusal("scan").contains("found no AWS profile, kubeconfig or other login"));
    assert!(ledger.ailments()[0].starts_with("sources: found no AWS profile"));
    assert_eq!(ledger.run("scan --server http://127.0.0.1:1").status, 2);

    let run = ledger.run("scan --region us-west-2 --context prod");
    assert_eq!(run.status, 1);
    insta::assert_snapshot!(ledger.run("doctor --region us-west-2").stdout);
    assert!(
        run.stdout.contains("found no AWS login") && run.stdout.contains("cannot use the kubeconfig"),
        "{}",
        run.stdout
    );
}

#[test]
fn a_source_that_is_wrongly_written_is_named() {
    let maas = "type = 'maas'\nurl = ''\napi_key = { env = 'KEY' }";
    for (source, words) in [
        ("type = 'gopher'", "must be one of aws, aws-trail"),
        ("type = 'aws'\nregion = 'a'", "unknown field `region`"),
        ("type = 'aws'\nevery = '0s'", "from 1s to 24h"),
        ("type = 'aws-trail'\nurl = 'trail'", "such as s3://BUCKET"),
        ("type = 'maas'\nurl = ''\napi_key = 'a:b:hush'", "a secret must be given as"),
        (&format!("{maas}\n[[source]]\nname = 'b'\n{maas}"), "give the source \"b\" its own `site`"),
        ("type = 'juju'\n[[source]]\ntype = 'juju'", "two sources are called \"juju\""),
    ] {
        let refusal = Ledger::configured(&format!("[[source]]\n{source}")).refusal("scan");
        assert!(refusal.contains(words) && !refusal.contains("hush"), "{refusal}");
    }
}

#[test]
fn a_source_that_is_down_stops_no_other_and_is_forgotten_once_it_is_removed() {
    let maas = Fake::start((), |(), request| match request.path.as_str() {
        "/api/2.0/machines/" => Reply::new(200, json!([deployed("aaaaaa", &json!({}))])),
        _ => Reply::new(200, json!({"is_superuser": true})),
    });
    let source = |name, url: &str| {
        format!(
            "[[source]]\ntype = 'maas'\nname = '{name}'\nsite = '{name}'\nurl = '{url}'\napi_key = {{ env = 'KEY' }}\nevery = '1s'\n"
        )
    };
    let toml = source("down", &format!("http://127.0.0.1:{}", free_port())) + &source("up", &maas.url);
    let ledger = Ledger::configured(&toml).and_env([("KEY", "a:b:c")]);
    let server = Server::start(&ledger, "serve");
    eventually("both have failed", || {
        ledger.failures().starts_with("down/events and down/machines failed: no answer from").then_some(())
    });
    assert_eq!(ledger.alive(), ["maas:up/aaaaaa"]);
    assert_eq!(
        ledger.json("sources")["pollers"].column("name"),
        ["down/events", "down/machines", "up/events", "up/machines"]
    );
    let check = ledger.run("leaks --check --quiet");
    assert!(check.status == 4 && check.stdout.contains("Connection refused"));

    drop(server);
    ledger.write("vmledger.toml", "stale_after = '1s'");
    eventually("it is forgotten", || ledger.failures().is_empty().then_some(()));
}
