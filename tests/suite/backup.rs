//! `export` and `restore`.

use std::fs::{self, File};

use serde_json::json;

use crate::harness::{Json, Ledger, Run, at};
use crate::incidents::Incident;
use crate::sources::aws::{self, Instance};

fn exported() -> (Ledger, Vec<u8>) {
    let (ledger, incident) = (Ledger::new(), Incident::named("machineset-launch-storm"));
    incident.import(&ledger, incident.imports.iter());
    ledger.text(&format!("retract {}", ledger.trail(&[Instance::new("i-0", at("08:00")).launch()])["batch"]));
    let export = ledger.command("export -").output().unwrap().stdout;
    (ledger, export)
}

#[test]
fn a_restored_ledger_has_every_event_with_both_clocks() {
    let ((original, export), copy) = (exported(), Ledger::new());
    copy.write("export", &export);
    let restore = Run::of(copy.command("restore -").stdin(File::open(copy.path("export")).unwrap()));
    assert!(restore.stdout.starts_with("Restored"), "{restore:?}");

    let midway = original.json("sources")["imports"][3]["recorded_at"].take();
    for query in ["events", &format!("leaks --known-at {midway}"), "vms"] {
        assert_eq!(copy.json(query), original.json(query), "{query}");
    }
    copy.text("export again");
    assert!(fs::read(copy.path("again")).unwrap() == export);

    assert!(copy.refusal("restore export").contains("--merge"));
    copy.text("restore export --merge");
    assert!(copy.conclusions() == original.conclusions());
}

#[test]
fn an_export_that_is_cut_off_or_damaged_restores_nothing() {
    let ((_, export), ledger) = (exported(), Ledger::new());
    let inside = zstd::decode_all(export.as_slice()).unwrap();
    let repacked = |inside: &[u8]| zstd::encode_all(inside, 0).unwrap();
    let flipped = |index: usize| [&export[..index], &[export[index] ^ 0x10], &export[index + 1..]].concat();

    let mut cases = vec![
        (Vec::new(), "not a file that `vmledger export` wrote"),
        (b"{}".to_vec(), "not a file that `vmledger export` wrote"),
        (repacked(b"vmledger-export 99\n"), "format version 99"),
        (repacked(&inside[..inside.len() - 12]), "cut off after event"),
        (export.repeat(2), "damaged after event"),
    ];
    for index in (9..export.len()).step_by(export.len() / 12).chain([export.len() - 1]) {
        cases.extend([(export[..index].to_vec(), "cut off after event"), (flipped(index), "after event")]);
    }
    for (bytes, words) in cases {
        ledger.write("backup", &bytes);
        let refusal = ledger.refusal("restore backup");
        assert!(refusal.contains("cannot restore backup") && refusal.contains(words), "{}: {refusal}", bytes.len());
    }
    assert_eq!(ledger.json("events").items().len(), 0);
}

#[test]
fn a_record_that_no_log_could_hold_is_refused_alone_and_ends_nothing() {
    let ledger = Ledger::new();
    let [small, large] = ["i-1", "i-2"].map(|id| Instance::new(id, at("07:00")));
    ledger.list_vms("07:30", &[&small, &large]);
    let large = large.tag("notes", &"x".repeat(800 << 10));
    for (content, flags) in [
        (json!({"Records": [small.launch(), large.launch()]}), String::new()),
        (aws::describe(&[&small, &large]), format!("--complete --observed-at {}", at("09:00"))),
    ] {
        ledger.write("input", content.to_string());
        let refusal = ledger.refusal(&format!("import input {flags}"));
        assert!(refusal.contains("input: record 2: as an event it is larger than 768 KiB"), "{refusal}");
    }
    assert_eq!(ledger.json("vms --alive").column("launched_by"), [aws::CALLER, "-"]);
}
