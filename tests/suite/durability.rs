//! Imports that are killed, and commands that run at the same time.

use std::fs::File;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::harness::{Json, Ledger, Server, at};
use crate::sources::aws::{self, Instance};

const FILES: usize = 10;
const VMS_IN_EACH: usize = 300;

fn import(folder: &str) -> String {
    format!("import {folder} --complete --observed-at {}", at("12:00"))
}

/// Writes launches, terminations and a listing, which are several blocks of the log.
fn with_files(ledger: Ledger) -> Ledger {
    let vms: Vec<_> =
        (0..FILES * VMS_IN_EACH).map(|number| Instance::new(&format!("i-{number}"), at("08:00"))).collect();
    for (file, vms) in vms.chunks(VMS_IN_EACH).enumerate() {
        let ends = vms.iter().step_by(3).map(|vm| vm.termination(at("09:00")));
        let records: Vec<_> = vms.iter().map(Instance::launch).chain(ends).collect();
        ledger.write(&format!("files/{}/{file}.json", file % 2), json!({"Records": records}).to_string());
    }
    let listed: Vec<_> = vms.iter().skip(1).step_by(3).collect();
    ledger.write("files/0/instances.json", aws::describe(&listed).to_string());
    ledger
}

fn unbroken() -> (serde_json::Value, Duration) {
    let (ledger, start) = (with_files(Ledger::on_disk()), Instant::now());
    ledger.text(&import("files"));
    let took = start.elapsed();
    assert_eq!(ledger.json("leaks")["balance"]["unowned"], FILES * VMS_IN_EACH / 3);
    (ledger.conclusions(), took)
}

#[test]
fn an_import_that_is_killed_at_any_point_can_be_run_again() {
    let (expected, whole) = unbroken();
    let mut interrupted = 0;
    for percent in [0, 1, 2, 4, 10, 25, 40, 60, 85] {
        let ledger = with_files(Ledger::on_disk());
        let mut process = ledger.command(&import("files")).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole * percent / 100);
        process.kill().unwrap();
        interrupted += usize::from(process.wait().unwrap().code().is_none());

        assert_eq!(ledger.json("verify")["ok"], true, "killed at {percent}%");
        ledger.text(&import("files"));
        assert!(ledger.conclusions() == expected, "killed at {percent}%");
    }
    assert!(interrupted > 0);
}

#[test]
fn two_imports_at_once_both_count() {
    let ledger = with_files(Ledger::on_disk());
    std::thread::scope(|threads| {
        for folder in ["files/0", "files/1", "files/1"] {
            threads.spawn(|| ledger.text(&import(folder)));
        }
    });
    assert!(ledger.conclusions() == unbroken().0);
}

#[tokio::test]
async fn serve_sees_an_import_beside_it_and_answers_through_a_rebuild() {
    let ledger = with_files(Ledger::on_disk());
    let server = Server::start(&ledger, "serve");
    let balance = async || server.get("/v1/leaks").await["balance"]["unowned"].take();
    assert_eq!(balance().await, 0);
    ledger.text(&import("files"));
    assert_eq!(balance().await, FILES * VMS_IN_EACH / 3);

    let mut rebuild = ledger.command("rebuild").stdout(Stdio::null()).spawn().unwrap();
    while rebuild.try_wait().unwrap().is_none() {
        assert_eq!(balance().await, FILES * VMS_IN_EACH / 3);
    }
    assert!(rebuild.wait().unwrap().success());
}

#[test]
fn a_query_waits_a_little_for_whoever_is_folding_and_then_says_what_it_lacks() {
    let ledger = Ledger::on_disk();
    let server = Server::start(&ledger, "serve");
    let folding = File::create(ledger.store_files()[0].with_extension("projector")).unwrap();
    folding.lock().unwrap();
    server.post("/v1/import", &json!({"Records": [Instance::new("i-1", at("08:00")).launch()]})).ok();
    assert!(ledger.json("leaks")["coverage"]["gaps"].column("kind").contains(&"behind"));

    std::thread::scope(|threads| {
        let query = threads.spawn(|| server.ask("/v1/vms").ok());
        std::thread::sleep(Duration::from_millis(300));
        folding.unlock().unwrap();
        assert_eq!(query.join().unwrap().column("id"), ["aws:i-1"]);
    });
}

#[test]
fn the_store_can_be_deleted() {
    let ledger = Ledger::on_disk();
    ledger.trail(&[Instance::new("i-1", at("08:00")).launch()]);
    let store = ledger.store_files();
    assert!(!store.is_empty());
    store.iter().for_each(|file| std::fs::remove_file(file).unwrap());
    assert_eq!(ledger.json("vms").column("id"), ["aws:i-1"]);
}
