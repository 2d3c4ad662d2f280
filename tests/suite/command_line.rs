//! What a person sees: tables, CSV, help, errors and exit statuses.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use crate::findings::Worker;
use crate::harness::{Json, Ledger, Run, at};
use crate::sources::aws::Instance;
use crate::sources::kubernetes::{machine, node, tainted};

/// A Machine whose controller launched twice.
fn with_duplicate() -> Ledger {
    let name = "prod-worker-x7k2p";
    let vm =
        |id, clock, address: &str| Instance { address: address.into(), ..Instance::of_machine(id, at(clock), name) };
    let (lost, kept) = (vm("i-1", "08:00", "10.0.0.1").tag("team", "web"), vm("i-2", "08:01", "10.0.0.2"));
    let ledger = Ledger::configured("[[team]]\nname = 'web'\nselector = 'team=web'");
    ledger.trail(&[lost.launch(), kept.launch()]);
    ledger.list_vms("08:30", &[&lost, &kept]);
    let node = tainted(&node("node-2", at("08:03"), &kept.provider_id()), "dedicated");
    ledger.list_cluster("08:31", &[&machine(name, at("08:00"), &kept.provider_id()), &node]);
    ledger
}

#[test]
fn tables_read_as_reviewed() {
    let ledger = with_duplicate();
    let finding = format!("show {}", &ledger.json("leaks")["items"][0]["id"].text()[..8]);
    let commands =
        ["leaks", "leaks -o csv", "vms", "vms -o csv", "claims", "show node-2", &finding, "show prod-worker"];
    let transcript: String = commands
        .into_iter()
        .chain(["events --subject i-1"])
        .map(|command| format!("$ vmledger {command}\n{}\n", ledger.text(&format!("{command} --at {}", at("08:32")))))
        .collect();
    insta::assert_snapshot!(transcript);
}

#[test]
fn lists_are_narrowed_by_each_filter() {
    let ledger = with_duplicate();
    for (flags, expected) in [
        ("--standing orphaned", "aws:i-1"),
        ("--team web", "aws:i-1"),
        ("-l 'team in (web,ml)'", "aws:i-1"),
        ("-l '!team'", "aws:i-2"),
        ("--search 0.0.2", "aws:i-2"),
        ("--cluster prod --provider aws --account 011122223333 --alive --state running", "aws:i-1 aws:i-2"),
        ("--cluster test", ""),
        ("--provider maas", ""),
        ("--account 1", ""),
        ("--state stopped", ""),
    ] {
        assert_eq!(ledger.json(&format!("vms {flags}")).column("id").join(" "), expected, "{flags}");
    }
}

#[test]
fn each_piece_of_evidence_can_be_looked_up() {
    let ledger = with_duplicate();
    let evidence = ledger.json("leaks")["items"][0]["evidence"].take();
    let kind = |id: &serde_json::Value| ledger.json(&format!("events --id {}", id.text())).column("kind").concat();
    assert_eq!(evidence.items().iter().map(kind).collect::<Vec<_>>(), ["allocated", "listing", "listing"]);
}

#[test]
fn check_tells_leaks_from_blindness_from_health() {
    let check = |ledger: &Ledger, clock| ledger.run(&format!("leaks --check --at {}", at(clock))).status;
    let healthy = Worker::new(1, "07:00").ledger();
    assert_eq!(check(&healthy, "07:31"), 0);
    assert_eq!(check(&healthy, "12:00"), 4);
    assert_eq!(check(&Ledger::new(), "12:00"), 4);
    assert_eq!(check(&with_duplicate(), "12:00"), 3);
    assert_eq!(healthy.run("leaks --kind leak").status, 2);
}

#[test]
fn an_empty_ledger_says_what_to_run() {
    for command in ["leaks", "vms", "claims", "sources", "events"] {
        let Run { status, stdout, stderr } = Ledger::new().run(command);
        assert!(status == 0 && (stdout + &stderr).contains("| vmledger import -"), "{command}");
    }
}

#[test]
fn foreign_text_stays_text() {
    let name = "=cmd|' /C calc'!A0\u{1b}]0;title\u{7}\u{9b}2J\u{202e}\n";
    let ledger = Ledger::new();
    ledger.list_vms("08:00", &[&Instance::new("i-1", at("07:00")).tag("Name", name)]);
    ledger.list_cluster("08:00", &[&tainted(&node("$(reboot)", at("07:00"), ""), "karpenter.sh/unregistered")]);

    for command in ["vms", "show i-1", "vms -o csv", "vms -o json", "events -o json"] {
        let output = ledger.text(command);
        assert!(!output.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']), "{command}: {output}");
    }
    assert_eq!(ledger.vm("i-1")["name"], name);
    assert!(ledger.text("vms -o csv").contains(",'=cmd|"));
    assert!(ledger.text("leaks").contains("kubectl describe 'nodes/$(reboot)'"));
    assert_eq!(ledger.json("vms --cluster \"' OR 1=1 --\"").items().len(), 0);
}

#[test]
fn a_flag_outranks_the_environment_which_outranks_the_file() {
    let ledger = Ledger::configured("output = 'csv'");
    let first = |command: &mut std::process::Command| Run::of(command).stdout.chars().next().unwrap();
    assert_eq!(first(&mut ledger.command("leaks")), 'i');
    assert_eq!(first(ledger.command("leaks").env("VMLEDGER_OUTPUT", "json")), '{');
    assert_eq!(first(ledger.command("leaks -o table").env("VMLEDGER_OUTPUT", "json")), 'T');
}

#[test]
fn a_bad_configuration_is_refused_with_its_line() {
    for (toml, cause) in [
        ("[grace]\norhpan = '1h'", "line 2: unknown field `orhpan`"),
        ("[grace]\norphan = 'soon'", "line 2: invalid value"),
        ("[[team]]\nname = 'a'\nselector = 'a in (b'", "line 3"),
        ("[[owner]]\nname = 'all'\nmatch = [{}]", "would take in every VM"),
    ] {
        let refusal = Ledger::configured(toml).refusal("leaks");
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn import_refuses_what_it_cannot_read_and_keeps_the_rest() {
    let launch = |id| Instance::new(id, at("08:00")).launch();
    let ledger = Ledger::new();
    let records = [launch("i-1"), launch("i-2").with(json!({"eventTime": "n/a"})), launch("i-3")];
    ledger.write("trail/0412.json", json!({"Records": records}).to_string());
    ledger.write("trail/README", "Our trail.");
    ledger.write("notes.txt", "Our notes.");
    insta::assert_snapshot!(ledger.refusal("import trail notes.txt missing.json"));
    assert_eq!(ledger.json("vms").column("id"), ["aws:i-1", "aws:i-3"]);
}

#[test]
fn import_can_be_narrowed_in_time_or_only_tried() {
    let launches =
        [("i-1", "08:00"), ("i-2", "09:00"), ("i-3", "10:00")].map(|(id, clock)| Instance::new(id, at(clock)).launch());
    let ledger = Ledger::new();
    assert_eq!(ledger.import(json!(launches), "--dry-run")["events"], 3);
    ledger.import(json!(launches), &format!("--from {} --to {}", at("08:30"), at("09:00")));
    assert_eq!(ledger.json("vms").column("id"), ["aws:i-2"]);
}

#[test]
fn events_can_be_followed() {
    let ledger = Ledger::new();
    ledger.trail(&[Instance::new("i-1", at("08:00")).launch()]);
    let mut follower = ledger.command("events --follow -o json").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    let first = lines.next();
    ledger.trail(&[Instance::new("i-2", at("07:00")).launch()]);
    let second = lines.next();
    follower.kill().and_then(|()| follower.wait()).unwrap();
    assert!(first.unwrap().contains("aws:i-1") && second.unwrap().contains("aws:i-2"));
}
