//! MAAS's API, against a fake.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::harness::{Fake, Json, Ledger, NOTHING, Reply, Request, Server, at, eventually};
use crate::sources::maas::{deployed, events, status_change};

#[derive(Default)]
struct Maas {
    machines: Vec<Value>,
    /// In order of their ids.
    events: Vec<Value>,
    controllers: Vec<Value>,
    power: Value,
    /// Up to 3.5, its events have local times.
    is_old: bool,
    is_admin: bool,
    is_busy: bool,
    fails_after: Option<u64>,
    nonces: HashSet<String>,
}

fn answer(maas: &mut Maas, request: &Request) -> Reply {
    let field = |name| request.header("authorization").split(&format!("oauth_{name}=\"")).nth(1)?.split('"').next();
    let is_known = ["consumer_key", "token", "signature"].map(field) == ["a", "b", "%26hush"].map(Some);
    if !is_known || !maas.nonces.insert(field("nonce").unwrap().into()) {
        return Reply::new(401, format!("Authorization Error: {}", request.header("authorization")));
    }
    let (after, limit) = (request.param("after").parse().ok(), request.param("limit").parse().unwrap_or(100));
    match (request.path.strip_prefix("/MAAS/api/2.0/").unwrap(), request.param("op")) {
        _ if std::mem::take(&mut maas.is_busy) => Reply::new(503, "").header("retry-after", 1),
        ("users/", "whoami") => Reply::new(200, json!({"username": "ledger", "is_superuser": maas.is_admin})),
        ("version/", "") => Reply::new(200, json!({"version": if maas.is_old { "3.5.4" } else { "3.10.0~beta1" }})),
        ("rackcontrollers/" | "regioncontrollers/", "") => Reply::new(200, json!(maas.controllers)),
        ("machines/", "power_parameters") => Reply::new(200, &maas.power),
        ("machines/", "") => Reply::new(200, json!(maas.machines)),
        ("events/", "query") if limit > 1000 || request.param("level") != "DEBUG" => Reply::new(400, ""),
        ("events/", "query") if after.is_some() && after == maas.fails_after => Reply::new(500, ""),
        ("events/", "query") => {
            let later: Vec<Value> = maas.events.iter().filter(|event| event["id"].as_u64() > after).cloned().collect();
            let page = if after.is_some() { later.chunks(limit).next() } else { later.rchunks(limit).next() };
            Reply::new(200, events(&page.unwrap_or_default().iter().rev().cloned().collect::<Vec<_>>()))
        }
        _ => Reply::new(404, ""),
    }
}

fn ledger<S>(maas: &Fake<S>, settings: &str) -> Ledger {
    let source =
        format!("[[source]]\ntype = 'maas'\nurl = '{}/MAAS/'\napi_key = {{ file = 'key' }}\nevery = '1s'", maas.url);
    let ledger = Ledger::configured(&format!("{source}\n{settings}"));
    ledger.write("key", "a:b:hush\n");
    ledger
}

#[test]
fn only_an_admins_listing_ends_a_machine() {
    let machines = ["aaaaaa", "bbbbbb"].map(|id| deployed(id, &json!({}))).into();
    let maas = Fake::start(Maas { machines, is_admin: true, is_busy: true, ..Maas::default() }, answer);
    let ledger = ledger(&maas, "");
    assert_eq!(ledger.text("scan --check --quiet"), "");

    maas.state().machines.pop();
    maas.state().is_admin = false;
    assert_eq!(ledger.run("scan --check").status, 4);
    assert_eq!(
        ledger.ailments(),
        ["maas/machines: the API key is not an admin's, so MAAS hides other users' machines"]
    );
    assert_eq!(ledger.alive().len(), 2);

    maas.state().is_admin = true;
    maas.state().machines.clear();
    ledger.text("scan");
    assert_eq!(ledger.alive(), NOTHING);

    ledger.write("key", "a:wrong:hush");
    ledger.refusal("scan");
    assert_eq!(ledger.failures(), "maas/events and maas/machines failed: MAAS does not accept the API key");
    assert!(!ledger.keeps("hush"));
}

#[test]
fn an_answer_that_would_take_too_much_memory_is_refused() {
    for (megabytes, words) in [(8, "would take over 192"), (100, "larger than 96 MiB")] {
        let body = format!("[{}0]", r#"{"a":0},"#.repeat(megabytes << 17));
        let maas = Fake::start(body, |body: &mut String, _| Reply::new(200, body));
        let ledger = ledger(&maas, "utc_offset = '+00:00'");
        ledger.refusal("scan");
        assert!(ledger.failures().contains(words), "{}", ledger.failures());
    }
}

#[test]
fn events_are_paged_from_a_checkpoint_and_one_that_shows_late_is_found() {
    let allocation = |id: u64| status_change(id, &format!("m{:05}", id / 100), at("08:00"), "Allocated");
    let events = (1..=1200).filter(|&id| id != 1190).map(allocation).collect();
    let maas = Fake::start(Maas { events, is_admin: true, fails_after: Some(1000), ..Maas::default() }, answer);
    let ledger = ledger(&maas, "");
    let logged = || ledger.json("events").column("source").iter().filter(|&&source| source == "maas-events").count();
    ledger.refusal("scan");
    assert_eq!(logged(), 1000);

    // It reads the last hundred again, and then repeats none however often it polls.
    let _server = Server::start(&ledger, "serve");
    eventually("it has the rest", || (logged() == 1199 + 100).then_some(()));
    maas.state().events.insert(1189, allocation(1190));
    eventually("it has the late one", || (logged() == 1200 + 100).then_some(()));
}

#[test]
fn a_machine_that_is_made_a_controller_lives_on() {
    let machines = ["aaaaaa", "bbbbbb"].map(|id| deployed(id, &json!({}))).into();
    let maas = Fake::start(Maas { machines, is_admin: true, ..Maas::default() }, answer);
    let ledger = ledger(&maas, "");
    ledger.text("scan");
    maas.state().machines.pop();
    maas.state().controllers.push(json!({"system_id": "bbbbbb", "hostname": "rack", "node_type": 2}));
    ledger.text("scan");
    assert_eq!(ledger.alive(), ["maas:aaaaaa", "maas:bbbbbb"]);
}

#[test]
fn events_with_local_times_are_read_only_once_their_zone_is_known() {
    let events = vec![status_change(1, "aaaaaa", at("08:00"), "Allocated")];
    let maas = Fake::start(Maas { events, is_admin: true, is_old: true, ..Maas::default() }, answer);
    let unaware = ledger(&maas, "");
    let said = unaware.run("scan").stderr;
    assert!(said.contains("give `utc_offset`"), "{said}");
    assert_eq!(unaware.json("vms").items().len(), 0);

    let aware = ledger(&maas, "utc_offset = '+02:00'");
    aware.text("scan");
    assert_eq!(aware.vm("maas:aaaaaa")["launched_at"], json!(at("06:00")));
}

#[test]
fn power_parameters_are_read_only_where_machines_are_a_hypervisors_vms() {
    let machines = ["aaaaaa", "bbbbbb"].map(|id| deployed(id, &json!({})));
    let same_vm = json!({"power_address": "pve1", "power_vm_name": "100", "power_pass": "hush"});
    let power = json!({"aaaaaa": same_vm, "bbbbbb": same_vm});
    let maas = Fake::start(Maas { machines: machines.to_vec(), power, is_admin: true, ..Maas::default() }, answer);
    let ledger = ledger(&maas, "");
    ledger.text("scan");
    assert!(!ledger.keeps("maas-power"));

    maas.state().machines = machines.map(|machine| machine.with(json!({"power_type": "proxmox"}))).into();
    ledger.text("scan");
    assert!(ledger.keeps("maas-power") && !ledger.keeps("hush"));
}
