//! What work costs, in rows of the store. A fleet ten times as large must not make any of it dearer.

use std::time::Duration;

use model::Time;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Json, Ledger, Server, at, block_on, now};
use crate::sources::aws::{self, Instance};
use crate::sources::kubernetes::{node, node_claim};

/// The service looks at its progress now and then, whatever it is asked.
const IDLE_ROWS: u64 = 60;

struct Fleet {
    ledger: Ledger,
    vms: Vec<Instance>,
}

impl Fleet {
    /// Healthy VMs that were launched ten minutes apart, the last at 06:00; and one orphan.
    fn of(size: u64) -> Self {
        let launch =
            |number| Instance::of_karpenter(&format!("i-{number}"), at("06:00") - Duration::from_mins(10 * number));
        let vms: Vec<Instance> = (0..size).map(launch).collect();
        let records =
            |vm: &Instance| [node_claim, node].map(|record| record(&vm.id, vm.launched_at, &vm.provider_id()));
        let objects: Vec<Value> = vms.iter().skip(1).flat_map(records).collect();

        let ledger = Ledger::new();
        ledger.trail(&Vec::from_iter(vms.iter().map(Instance::launch)));
        ledger.list_vms("07:00", &Vec::from_iter(&vms));
        ledger.list_cluster("07:00", &Vec::from_iter(&objects));
        ledger.list_vms("07:30", &Vec::from_iter(&vms));
        assert_eq!(ledger.findings(), ["confirmed orphan (never-claimed): i-0"]);
        Self { ledger, vms }
    }
}

/// The rows that the work reads and writes.
fn rows(server: &Server, work: impl FnOnce()) -> [u64; 2] {
    let counted = || {
        let metrics = page(server, "/metrics");
        ["read", "written"].map(|what| {
            let prefix = format!("vmledger_store_rows_{what}_total ");
            metrics.lines().find_map(|line| line.strip_prefix(&prefix)).unwrap().parse::<u64>().unwrap()
        })
    };
    let before = counted();
    work();
    let after = counted();
    [after[0] - before[0], after[1] - before[1]]
}

fn page(server: &Server, path: &str) -> String {
    block_on(async { server.request(Method::GET, path).send().await?.error_for_status()?.text().await }).unwrap()
}

fn import(server: &Server, content: &Value, query: &str) {
    server.post(&format!("/v1/import?wait=true&{query}"), content).ok();
}

#[test]
fn nothing_costs_more_in_a_larger_fleet() {
    let [small, large] = [100, 1000].map(|size| {
        let Fleet { ledger, vms } = Fleet::of(size);
        let server = Server::start(&ledger, "serve");
        let get = |path: &str| rows(&server, || drop(page(&server, path)));
        let tagging = vms[7].tagging("CreateTags", at("08:00"), json!([{"key": "Name", "value": "renamed"}]));
        let before = now();
        [
            ("a scrape", get("/metrics")),
            ("the overview", get(&format!("/?at={}", at("09:00")))),
            ("leaks", get("/v1/leaks")),
            ("a search", get("/v1/vms?search=no-such-name")),
            ("a replay of an earlier hour", get(&format!("/v1/replay?from={}&to={}", at("03:00"), at("04:00")))),
            ("one event", rows(&server, || import(&server, &json!({"Records": [tagging]}), ""))),
            ("leaks as they were known before that", get(&format!("/v1/leaks?known_at={before}"))),
            ("a VM as it was known", get(&format!("/v1/vms/i-7?known_at={before}"))),
        ]
    });
    for ((work, small), (_, large)) in small.into_iter().zip(large) {
        assert!(
            small.iter().zip(large).all(|(small, large)| large <= small + IDLE_ROWS),
            "{work}: {small:?}, {large:?}"
        );
    }
}

#[test]
fn a_poll_writes_only_what_it_changes() {
    let Fleet { ledger, mut vms } = Fleet::of(1000);
    let server = Server::start(&ledger, "serve");
    let poll = |vms: &[Instance], time: Time| {
        let query = format!("complete=true&scope={}&observed_at={time}", aws::SCOPE);
        let [_, written] = rows(&server, || import(&server, &aws::describe(&Vec::from_iter(vms)), &query));
        written
    };
    let unchanged = poll(&vms, at("08:00"));
    vms[7] = vms[7].now("stopped");
    let one_changed = poll(&vms, at("08:10"));
    assert!(unchanged < 20 && one_changed < 80, "{unchanged}, {one_changed}");
}

#[test]
fn cleaning_up_a_storm_costs_in_proportion_to_its_size() {
    let [small, large] = [50, 500].map(|size| {
        let Fleet { ledger, vms: healthy } = Fleet::of(3);
        let launch =
            |number| Instance::of_karpenter(&format!("i-storm-{number}"), at("08:00") + Duration::from_secs(number));
        let vms: Vec<Instance> = (0..size).map(launch).collect();
        ledger.trail(&Vec::from_iter(vms.iter().map(Instance::launch)));
        ledger.list_vms("09:00", &Vec::from_iter(vms.iter().chain(&healthy)));
        let claims = Vec::from_iter(healthy.iter().map(|vm| node_claim(&vm.id, vm.launched_at, &vm.provider_id())));
        ledger.list_cluster("09:00", &Vec::from_iter(&claims));
        assert_eq!(ledger.json("leaks --kind launch-storm").items()[0]["vms"].items().len(), vms.len());

        let server = Server::start(&ledger, "serve");
        let ends = Vec::from_iter(vms.iter().map(|vm| vm.termination(vm.launched_at + Duration::from_hours(2))));
        let rows = rows(&server, || import(&server, &json!({"Records": ends}), ""));
        drop(server);
        [rows[0], rows[1], ledger.store_files()[0].metadata().unwrap().len()]
    });
    assert!(small.iter().zip(large).all(|(small, large)| large <= 11 * small), "{small:?}, {large:?}");
}
