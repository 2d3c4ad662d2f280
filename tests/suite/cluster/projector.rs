//! Roles, and who folds by which policy.

use rustix::process::Signal;
use serde_json::json;
use sqlx::{Connection, PgConnection};

use super::{Peers, Site, encoded, launch};
use crate::harness::{Json, Server, block_on, eventually};

#[test]
fn each_role_serves_its_own_routes_and_answers_tell_of_lag() {
    let Some(peers) = Peers::shared() else { return };
    let ledger = Site::on(peers).ledger("");
    let [ingest, api] = ["ingest", "api"].map(|role| Server::start(&ledger, &format!("serve --role {role}")));
    assert!(ingest.ask("/v1/vms").is(404, "the role `api`"));
    assert!(api.post("/v1/events", &launch("i-1")).is(404, "the role `ingest`"));

    ingest.post("/v1/events", &json!([launch("i-1"), launch("i-2")])).ok();
    assert!(eventually("it is behind", || api.gap("behind")).contains("the latest 2 events"));
    assert_eq!([&api.ask("/readyz").ok()["lag"], &api.ask("/v1/leaks").ok()["coverage"]["lag"]], [2, 2]);
    assert_eq!(api.ask("/v1/vms").ok()["lag"], 2);
    assert_eq!(api.vms(), [""; 0]);

    let mut first = Server::start(&ledger, "serve --role project");
    ingest.post("/v1/events?wait=true", &launch("i-3")).ok();
    eventually("it has caught up", || (api.vms().len() == 3 && api.gap("behind").is_none()).then_some(()));

    let second = Server::start(&ledger, "serve --role project");
    assert!(first.is_projector() && !second.is_projector());
    assert!(first.process.stop(Signal::TERM).success());
    second.until_projector();
}

#[test]
fn a_projector_that_has_been_replaced_unawares_writes_nothing() {
    let Some(peers) = Peers::shared() else { return };
    let site = Site::on(peers);
    let ledger = site.ledger("");
    let server = Server::start(&ledger, "serve");
    server.until_projector();
    let epoch = peers.postgres.run(&site.name, "UPDATE vmledger.progress SET epoch = epoch + 1 RETURNING epoch")[0];

    // It can fold this only by being elected anew.
    server.post("/v1/events?wait=true", &launch("i-1")).ok();
    assert_eq!(peers.postgres.run(&site.name, "SELECT epoch FROM vmledger.progress"), [epoch + 1]);
    assert!(server.process.output().contains("another process has taken over"));
}

#[test]
fn a_query_has_the_projectors_policy_or_its_own_and_a_new_one_applies_to_the_past() {
    let Some(peers) = Peers::shared() else { return };
    let site = Site::on(peers);
    let with_team = |name| site.ledger(&format!("[[team]]\nname = '{name}'\nselector = '!x'"));
    let (web, shop, plain) = (with_team("web"), with_team("shop"), site.ledger(""));
    let teams = |flags| plain.json(&format!("vms {flags}")).column("team").concat();

    let server = Server::start(&web, "serve");
    server.post("/v1/events?wait=true", &launch("i-1")).ok();
    assert_eq!([teams(""), teams("--known-at now"), shop.json("vms").column("team").concat()], ["web", "web", "shop"]);
    drop(server);
    assert_eq!(shop.json("vms --team shop").column("id"), ["aws:i-1"]);
    assert_eq!((shop.json("verify")["ok"].take(), teams("")), (true.into(), "web".into()));
    plain.text("rebuild");
    assert_eq!(teams("--team web"), "web");

    let server = Server::start(&shop, "serve");
    server.until_projector();
    assert_eq!(teams("--team shop"), "shop");
}

#[test]
fn new_events_show_while_the_tables_of_a_new_policy_are_built() {
    let Some(peers) = Peers::shared() else { return };
    let site = Site::on(peers);
    Server::start(&site.ledger(""), "serve").post("/v1/events?wait=true", &launch("i-1")).ok();
    let ledger = site.ledger("[[team]]\nname = 'web'\nselector = '!x'");
    let teams =
        |server: &Server| Vec::from_iter(server.ask("/v1/vms").ok().items().iter().map(|vm| vm["team"].clone()));

    let server = block_on(async {
        // The rebuild waits for this, as it would for another.
        let mut obstacle = PgConnection::connect(&site.database_url).await.unwrap();
        sqlx::raw_sql("BEGIN; CREATE SCHEMA vmledger_next").execute(&mut obstacle).await.unwrap();
        let meanwhile = || {
            let server = Server::start(&ledger, "serve");
            server.post("/v1/events?wait=true", &launch("i-2")).ok();
            assert_eq!(teams(&server), [json!(null), json!(null)]);
            server
        };
        std::thread::scope(|threads| threads.spawn(meanwhile).join().unwrap())
    });
    server.until_projector();
    assert_eq!(teams(&server), ["web", "web"]);
}

#[test]
fn a_damaged_store_is_folded_anew_with_its_blind_spots_and_an_export_needs_none() {
    let Some(peers) = Peers::shared() else { return };
    let site = Site::on(peers);
    let ledger = site.ledger("");
    let server = Server::start(&ledger, "serve");
    server.post("/v1/events?wait=true", &launch("i-1")).ok();
    assert_eq!(server.post("/v1/webhooks/eventbridge", &json!({"what": 1})).status, 400);
    let ahead = launch("i-2").with(json!({"occurred_at": "9000-01-01T00:00:00Z"}));
    peers.kafka.produce(&site.name, 0, &encoded(ahead), &[]);
    eventually("it has both", || server.gap("future").and(server.gap("unreadable")));

    peers.postgres.run(&site.name, "UPDATE vmledger.entities SET events = '\\x00000001ff'");
    assert_eq!(server.vms(), ["aws:i-1"]);
    assert!(server.gap("future").and(server.gap("unreadable")).is_some());
    assert_eq!(ledger.json("verify")["ok"], true);
    assert!(ledger.run("export all --database-url postgres://127.0.0.1:1").stderr.contains("Exported 3 events"));
}

#[test]
fn a_store_that_a_newer_version_folded_is_left_alone() {
    let Some(peers) = Peers::shared() else { return };
    let site = Site::on(peers);
    let ledger = site.ledger("");
    Server::start(&ledger, "serve").post("/v1/events?wait=true", &launch("i-1")).ok();
    peers.postgres.run(&site.name, "UPDATE vmledger.progress SET fold = fold + 1");
    for command in ["vms", "rebuild"] {
        assert!(ledger.refusal(command).contains("a newer vmledger"), "{command}");
    }
    peers.postgres.run(&site.name, "UPDATE vmledger.progress SET fold = fold - 2");
    eventually("an older one is folded anew", || (ledger.run("vms").status == 0).then_some(()));
    assert_eq!(ledger.json("vms").column("id"), ["aws:i-1"]);
}

#[test]
fn queries_and_ingest_go_on_through_a_rebuild() {
    let Some(peers) = Peers::shared() else { return };
    let site = Site::on(peers);
    let ledger = site.ledger("");
    let server = Server::start(&ledger, "serve");
    server.post("/v1/events?wait=true", &(0..3000).map(|number| launch(&format!("i-{number}"))).collect()).ok();
    let damage = "DELETE FROM vmledger.vm_spans USING vmledger.entities WHERE vm_spans.entity = entities.entity AND name = 'aws:i-7'";
    peers.postgres.run(&site.name, damage);
    assert!(ledger.run("verify").stdout.contains("vm_spans differs at aws:i-7"));

    let alive = || server.ask("/v1/leaks").ok()["balance"]["unowned"].as_u64().unwrap();
    let mut added = 0;
    std::thread::scope(|threads| {
        let rebuild = threads.spawn(|| ledger.text("rebuild"));
        while !rebuild.is_finished() {
            added += 1;
            server.post("/v1/events", &launch(&format!("i-new-{added}"))).ok();
            assert!(alive() >= 3000);
        }
    });
    assert_eq!(ledger.json("verify")["ok"], true);
    assert_eq!(alive(), 3000 + added);
}
