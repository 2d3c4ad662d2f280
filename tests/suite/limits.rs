//! Each limit, met by a process that the kernel allows little memory.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::harness::{Json, Ledger, Run, at};
use crate::sources::aws::{self, Instance, call};
use crate::sources::packing::{gzip, yaml, zip, zstd};

const MEBIBYTE: usize = 1 << 20;
const CAP_MIB: usize = 320;

fn capped(ledger: &Ledger, file: &str) -> Command {
    let mut shell = ledger.in_shell(&format!(r#"ulimit -d {} && exec "$@""#, CAP_MIB << 10), &format!("import {file}"));
    // Each thread's stack counts, and so does what the allocator merely reserves.
    shell.envs([("RAYON_NUM_THREADS", "2"), ("TOKIO_WORKER_THREADS", "2"), ("MIMALLOC_ARENA_RESERVE", "0")]);
    shell
}

#[track_caller]
fn assert_refused(content: impl AsRef<[u8]>, setting: &str) {
    let ledger = Ledger::new();
    ledger.write("input", content);
    let run = Run::of(&mut capped(&ledger, "input"));
    assert!(run.status == 1 && run.stderr.contains(&format!("`{setting}` under [limits]")), "{run:?}");
}

/// Compressed, `start` and then ten GiB of one byte.
fn bomb(compress: fn(Vec<u8>) -> Vec<u8>, start: &str, filler: u8) -> Vec<u8> {
    [compress(start.into()), compress(vec![filler; 8 * MEBIBYTE]).repeat(1280)].concat()
}

#[test]
fn a_compression_bomb_is_refused() {
    assert_refused(bomb(zstd, r#"{"Records": ["#, b' '), "expanded_size");
    assert_refused(zip(&[("inner.gz", &bomb(gzip, r#"{"Records": ["#, b' '))]), "expanded_size");
}

#[test]
fn a_record_without_end_is_refused_in_each_syntax() {
    for start in [r#"{"Records": [{"a": ""#, "items:\n- a: ", "<a><b>", "eventtime,eventname\n\""] {
        assert_refused(bomb(zstd, start, b'x'), "record_size");
    }
}

#[test]
fn deep_nesting_is_refused_in_each_syntax() {
    for (start, level) in [("", "["), ("", r#"{"a":"#), ("items:\n", "- "), ("a: ", "["), ("", "<a>")] {
        assert_refused(format!("{start}{}", level.repeat(100_000)), "nesting");
    }
}

#[test]
fn yaml_aliases_that_multiply_are_refused() {
    let level = |number: usize| format!("a{number}: &a{number} [{}]\n", format!("*a{}, ", number - 1).repeat(9));
    assert_refused(format!("a0: &a0 [x]\n{}", (1..20).map(level).collect::<String>()), "record_size");
}

#[test]
fn wrappings_within_wrappings_are_refused() {
    let launch = Instance::new("i-1", at("08:00")).launch().to_string();
    assert_refused((0..9).fold(launch.clone().into(), |inner: Vec<u8>, _| gzip(inner)), "archive_depth");
    assert_refused(
        (0..9).fold(launch, |inner, _| json!({"TopicArn": "t", "Message": inner}).to_string()),
        "archive_depth",
    );
}

#[test]
fn each_limit_is_as_configured() {
    let launch = Instance::new("i-1", at("08:00")).launch();
    for (limits, content) in [
        ("record_size = '200 B'", launch.to_string().into_bytes()),
        ("record_size = '200 B'", yaml(&launch).into_bytes()),
        ("nesting = 2", launch.to_string().into_bytes()),
        ("archive_depth = 1", gzip(gzip(launch.to_string()))),
        ("expanded_size = '1 KiB'\nexpansion_ratio = 2", gzip(launch.to_string().repeat(500))),
    ] {
        let ledger = Ledger::configured(&format!("[limits]\n{limits}"));
        ledger.write("input", content);
        assert!(ledger.refusal("import input").contains(limits.split(' ').next().unwrap()), "{limits}");
        ledger.write("vmledger.toml", "");
        ledger.text("import input");
    }
}

#[test]
fn a_document_far_larger_than_the_memory_streams() {
    let unrelated =
        format!("{},", call("PutObject", at("08:00")).to_string().replace("us-west-2", &"x".repeat(MEBIBYTE / 16)));
    let ledger = Ledger::new();
    let mut import = capped(&ledger, "-").stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let mut input = import.stdin.take().unwrap();
    write!(input, r#"{{"Records": ["#).unwrap();
    (0..2 * CAP_MIB * 16).for_each(|_| input.write_all(unrelated.as_bytes()).unwrap());
    write!(input, "{}]}}", Instance::new("i-1", at("08:00")).launch()).unwrap();
    drop(input);
    assert!(import.wait().unwrap().success());
    assert_eq!(ledger.vm("i-1")["alive"], true);
}

#[test]
fn a_repeated_yaml_key_is_no_limit_whatever_it_is_called() {
    let ledger = Ledger::new();
    ledger.write("input", "kind: Pod\nresources:\n  limits: {}\n  limits: {}\n");
    let refusal = ledger.refusal("import input");
    assert!(refusal.contains("not valid YAML") && refusal.contains("duplicate"), "{refusal}");
}

#[test]
fn an_archive_whose_index_has_no_end_is_refused() {
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(tar::EntryType::GNULongName);
    header.set_size(1 << 32);
    header.set_cksum();
    let ledger = Ledger::new();
    ledger.write("input", [zstd(header.as_bytes()), zstd(vec![b'x'; 8 * MEBIBYTE]).repeat(30)].concat());
    assert!(Run::of(&mut capped(&ledger, "input")).stderr.contains("its index of files is larger than 32"));
}

#[test]
fn a_history_of_one_vm_that_has_no_end_is_refused() {
    let ledger = Ledger::configured("[limits]\nhistory_size = '16 KiB'");
    let (busy, quiet) = (Instance::new("i-busy", at("08:00")), Instance::new("i-quiet", at("08:00")));
    let mut records = vec![busy.launch(); 50];
    records.push(quiet.launch());
    ledger.write("input", json!({"Records": records}).to_string());
    let refusal = ledger.refusal("import input");
    assert_eq!(refusal.matches("the events of aws:i-busy would take over 16").count(), 1, "{refusal}");
    assert_eq!(ledger.alive(), ["aws:i-busy", "aws:i-quiet"]);
}

#[test]
fn a_listing_that_outgrows_its_memory_is_partial() {
    let ledger = Ledger::configured("[limits]\nlistings_size = '4 KiB'");
    let vms: Vec<_> = (0..20).map(|number| Instance::new(&format!("i-{number}"), at("08:00"))).collect();
    ledger.write("input", aws::describe(&Vec::from_iter(&vms)).to_string());
    let refusal = ledger.refusal(&format!("import input --complete --observed-at {}", at("09:00")));
    assert_eq!(refusal.matches("`listings_size` under [limits]").count(), 1, "{refusal}");
    assert_eq!(ledger.json("sources").column("completeness"), ["partial"]);
}
