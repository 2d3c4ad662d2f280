//! Pub/Sub's push and Event Grid: their handshakes, and their tokens, signed here with a real key.

use std::process::Command;

use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Answer, Fake, Json, Ledger, NOTHING, Reply, Server, at, block_on, now};
use crate::sources::named::{Cloud, Vm};
use crate::sources::{azure, gcp};

const SECRET: &str = "a-secret-in-the-address";
const ADMIN: &str = "[[token]]\nname = 'a'\nscopes = ['admin']\nenv = 'SECRET'\n";

fn key() -> EncodingKey {
    let mut command = Command::new("sh");
    command.args(["-c", "openssl genrsa 2048 | openssl rsa -traditional -outform DER"]);
    EncodingKey::from_rsa_der(&command.output().unwrap().stdout)
}

fn signed(key: &EncodingKey, id: &str, claims: &Value) -> String {
    jsonwebtoken::encode(&Header { kid: Some(id.into()), ..Header::new(Algorithm::RS256) }, claims, key).unwrap()
}

/// Its route, and a delivery that tells of a VM.
fn delivery(vm: &Vm) -> (&'static str, Value) {
    match vm.cloud {
        Cloud::Gcp => ("/v1/webhooks/pubsub", gcp::pushed(&vm.launch()[0])),
        Cloud::Azure => ("/v1/webhooks/event-grid", json!([azure::grid_event(vm, "write", vm.launched_at)])),
    }
}

#[test]
fn only_the_senders_own_token_for_this_audience_is_believed() {
    let (key, strangers) = (key(), key());
    let public = json!(Jwk::from_encoding_key(&key, Algorithm::RS256).unwrap()).with(json!({"kid": "k"}));
    let issuer = Fake::start((public, 0), |(public, asked): &mut (Value, u32), _| {
        *asked += 1;
        Reply::new(200, json!({"keys": [public]}))
    });
    let oidc = format!("audience = 'ledger', keys_url = '{}'", issuer.url);
    let ledger = Ledger::configured(&format!(
        "[[source]]\ntype = 'pubsub'\noidc = {{ {oidc}, service_account = 'push@example.com' }}\n\
         [[source]]\ntype = 'event-grid'\noidc = {{ {oidc}, tenant = 't' }}\n{ADMIN}"
    ))
    .and_env([("SECRET", SECRET)]);
    let server = Server::start(&ledger, "serve");

    let of_google = json!({"iss": "https://accounts.google.com", "email": "push@example.com", "email_verified": true});
    let of_entra = json!({"iss": "https://sts.windows.net/t/", "roles": ["AzureEventGridSecureWebhookSubscriber"]});
    for (cloud, claims) in Cloud::BOTH.into_iter().zip([of_google, of_entra]) {
        let claims = claims.with(json!({"aud": "ledger", "exp": now().millis() / 1000 + 3600}));
        let with = |patch| signed(&key, "k", &claims.clone().with(patch));
        let request = |name| {
            let (path, body) = delivery(&Vm::new(cloud, name, at("08:00")));
            server.request(Method::POST, path).json(&body)
        };
        Answer::to(request("true").bearer_auth(with(json!({})))).ok();
        assert!(Answer::to(request("forged")).is(401, "it has no token"));
        let shared = Header { kid: Some("k".into()), ..Header::default() };
        for (token, status, words) in [
            (SECRET.into(), 401, "not a signed one"),
            (signed(&strangers, "k", &claims), 401, "not valid"),
            (
                jsonwebtoken::encode(&shared, &claims, &EncodingKey::from_secret(b"k").unwrap()).unwrap(),
                401,
                "not valid",
            ),
            (with(json!({"aud": "another"})), 401, "for another audience"),
            (with(json!({"aud": null})), 401, "not valid"),
            (with(json!({"iss": "https://example.com"})), 401, "from another issuer"),
            (with(json!({"exp": 1})), 401, "has expired"),
            (with(json!({"email": "other@example.com", "roles": []})), 403, "another sender's"),
        ] {
            let answer = Answer::to(request("forged").bearer_auth(token));
            assert!(answer.is(status, words), "{cloud:?}: {words}: {answer:?}");
        }
    }
    assert_eq!(issuer.state().1, 2);
    let (path, body) = delivery(&Vm::new(Cloud::Gcp, "forged", at("08:00")));
    let of_other_key =
        server.request(Method::POST, path).json(&body).bearer_auth(signed(&strangers, "new", &json!({})));
    assert!(Answer::to(of_other_key).is(401, "an unknown key"));
    assert_eq!(ledger.json("vms").column("name"), ["true"; 2]);
    assert_eq!(ledger.ailments(), NOTHING);
}

#[test]
fn a_secret_in_the_address_serves_too_and_is_never_logged() {
    let source = |kind, name| format!("[[source]]\ntype = '{kind}'\nname = '{name}'\nsecret = {{ env = '{name}' }}\n");
    let toml = source("pubsub", "SECRET") + &source("event-grid", "EAST") + &source("event-grid", "WEST") + ADMIN;
    let ledger =
        Ledger::configured(&toml).and_env([("SECRET", SECRET), ("EAST", "the-secret-of-the-east"), ("WEST", SECRET)]);
    let server = Server::start(&ledger, "serve");
    for (cloud, source) in Cloud::BOTH.into_iter().zip(["SECRET", "WEST"]) {
        let (path, body) = delivery(&Vm::new(cloud, "web-1", at("08:00")));
        assert!(server.post(&format!("{path}?source={source}"), &body).is(401, "has no `secret`"));
        assert!(server.post(&format!("{path}?source={source}&secret={SECRET}x"), &body).is(401, "`secret` is wrong"));
        server.post(&format!("{path}?source={source}&secret={SECRET}"), &body).ok();
    }
    let (_, of_azure) = delivery(&Vm::new(Cloud::Azure, "forged", at("08:00")));
    assert!(
        server.post(&format!("/v1/webhooks/pubsub?secret={SECRET}"), &of_azure).is(403, "takes no records of azure")
    );
    assert_eq!(ledger.alive().len(), 2);
    assert!(!ledger.keeps(SECRET) && !server.process.output().contains(SECRET));
}

#[test]
fn a_service_with_tokens_takes_nothing_from_a_sender_that_is_not_configured() {
    let ledger = Ledger::configured(ADMIN).and_env([("SECRET", SECRET)]);
    let server = Server::start(&ledger, "serve");
    for cloud in Cloud::BOTH {
        let (path, body) = delivery(&Vm::new(cloud, "web-1", at("08:00")));
        assert!(server.post(path, &body).is(403, "needs a `secret` or an `oidc`"));
    }
}

#[test]
fn event_grid_gets_its_handshake_in_both_schemas_once_it_has_proved_itself() {
    let ledger = Ledger::configured("[[source]]\ntype = 'event-grid'\nsecret = { env = 'SECRET' }")
        .and_env([("SECRET", SECRET)]);
    let server = Server::start(&ledger, "serve");
    let (stranger, grid) = ("/v1/webhooks/event-grid", &format!("/v1/webhooks/event-grid?secret={SECRET}"));
    let validation =
        json!([{"eventType": "Microsoft.EventGrid.SubscriptionValidationEvent", "data": {"validationCode": "512d"}}]);
    assert_eq!(server.post(grid, &validation).ok()["validationResponse"], "512d");
    assert_eq!(server.post(stranger, &validation).status, 401);

    let allowed_origin = |path| {
        let request = server.request(Method::OPTIONS, path).header("WebHook-Request-Origin", "eventgrid.azure.net");
        block_on(async { request.send().await.unwrap().headers().get("WebHook-Allowed-Origin").cloned() })
    };
    assert_eq!([grid, stranger].map(allowed_origin), [Some("eventgrid.azure.net".parse().unwrap()), None]);
    let vm = Vm::new(Cloud::Azure, "web-1", at("08:00"));
    server.post(grid, &azure::cloud_event(&vm, "write", at("08:00"))).ok();
    assert_eq!(ledger.alive(), [vm.id()]);
}

#[test]
fn pubsub_is_told_of_success_for_what_it_would_send_again_for_days() {
    let ledger = Ledger::new();
    let server = Server::start(&ledger, "serve");
    let entry = gcp::entry(&Vm::new(Cloud::Gcp, "web-1", at("08:00")), "start", at("08:00"));
    let report =
        server.post("/v1/webhooks/pubsub", &gcp::pushed(&entry.clone().with(json!({"timestamp": "n/a"})))).ok();
    assert!(report["errors"][0]["message"].text().contains("`timestamp`"));
    assert!(ledger.gaps("unreadable")[0]["message"].text().starts_with("pubsub refused message 1 at"));
    server.post("/v1/webhooks/pubsub", &entry).ok();
    assert_eq!(ledger.alive().len(), 1);
}
