//! What keeps a nightly check green when nothing is wrong: keeping, acknowledging and forgetting.

use serde_json::json;

use super::{with_orphans, with_these};
use crate::findings::Worker;
use crate::harness::{Json, Ledger, NOTHING, at};
use crate::sources::aws::{ACCOUNT, Instance, SCOPE, describe};

#[test]
fn a_kept_vm_counts_as_acknowledged_wherever_that_is_asked() {
    let orphan = |id| Instance::of_karpenter(id, at("08:00"));
    let vms = [
        orphan("i-1").tag("purpose", "forensics"),
        orphan("i-2").tag("vmledger-keep", "yes"),
        orphan("i-3").tag("vmledger-keep", "2026-02-10"),
    ];
    let ledger =
        with_these("[[keep]]\nmatch = [{ tags = { purpose = 'foren*' } }]\nreason = 'for the security team'", &vms)
            .without_config();
    assert_eq!(ledger.findings(), ["confirmed orphan (never-claimed): i-3"]);
    assert_eq!(ledger.findings_with(&format!("--at {}", at("23:59"))), NOTHING);

    let plan = ledger.json("plan --max-age 100y");
    let why = |id: &str| plan.items().iter().find(|step| step["vm"] == id).unwrap()["why"].clone();
    assert_eq!([why("aws:i-1"), why("aws:i-3")], [json!("it is kept: for the security team"), json!(null)]);
    let kept = ledger.json("sql 'SELECT vms FROM findings WHERE acknowledged ORDER BY 1'");
    assert_eq!(kept.column("vms"), [r#"["aws:i-1"]"#, r#"["aws:i-2"]"#]);
    let finding = ledger.json("show i-2")["findings"][0]["id"].take();
    assert!(ledger.refusal(&format!("unack {}", finding.text())).contains("take away that rule or tag"));

    ledger.trail(&[vms[1].tagging("DeleteTags", at("09:00"), json!([{"key": "vmledger-keep"}]))]);
    assert_eq!(ledger.findings().len(), 2);
    assert!(Ledger::configured("[[keep]]\nmatch = [{}]\nreason = 'all'").refusal("leaks").contains("every VM"));
}

#[test]
fn a_vm_a_selector_or_a_cause_is_acknowledged_at_once() {
    let orphan = |id, team| Instance::of_karpenter(id, at("08:00")).tag("team", team);
    let ledger =
        with_these("", &[orphan("i-1", "web"), orphan("i-2", "web"), orphan("i-3", "data"), orphan("i-4", "data")]);
    let open = || Vec::from_iter(ledger.findings().iter().map(|brief| brief.rsplit(' ').next().unwrap().to_owned()));
    let cause = ledger.json("leaks --team data")["items"][0]["cause"].text().to_owned();

    ledger.text("ack i-1 --reason first");
    assert_eq!(open(), ["i-2", "i-3", "i-4"]);
    let both = ledger.json("ack -l team=web --reason second");
    let mut reasons = Vec::from_iter(both.items().iter().map(|finding| finding["acknowledgement"]["reason"].text()));
    reasons.sort_unstable();
    assert_eq!(reasons, ["first", "second"]);
    assert_eq!(ledger.json(&format!("plan {cause}")).items().len(), 2);
    ledger.text(&format!("ack {cause} --reason third"));
    assert!(ledger.text("leaks").starts_with("No new leaks in what the ledger can see; 4 acknowledged"));

    ledger.text("unack -l team=web");
    assert_eq!(open(), ["i-1", "i-2"]);
    assert!(ledger.refusal("ack i-0 --reason healthy").contains("has no open finding"));
    assert!(ledger.refusal("ack nothing --reason none").contains("no finding, cause, blind spot, VM or resource"));
}

#[test]
fn a_scope_that_is_forgotten_is_not_missed_until_it_is_read_again() {
    let (ledger, mistyped) = (Ledger::new(), format!("aws:{ACCOUNT}/us-wets-2"));
    let list =
        |scope: &str, time| ledger.import(describe(&[]), &format!("--complete --scope {scope} --observed-at {time}"));
    list(SCOPE, "now");
    list(&mistyped, "3h");
    assert_eq!(ledger.run("leaks --check").status, 4);
    assert!(ledger.text("leaks").contains(&format!("vmledger forget {mistyped}")));

    assert!(ledger.refusal("forget us-wets").contains("no scope or poller"));
    let receipt = ledger.json("forget us-wets-2");
    assert_eq!(receipt["forgotten"], json!([mistyped]));
    assert_eq!(ledger.text("leaks --check --quiet"), "");
    ledger.text(&format!("retract {}", receipt["batch"].text()));
    assert_eq!(ledger.run("leaks --check").status, 4);

    ledger.text(&format!("forget {mistyped}"));
    list(&mistyped, "now");
    assert!(ledger.json("sources").items().iter().all(|source| source["forgotten"] == false));
}

#[test]
fn forgetting_a_cluster_does_not_end_it() {
    let worker = Worker::new(1, "07:00");
    let ledger = worker.ledger();
    ledger.text("forget prod");
    ledger.import(describe(&[&worker.vm]), "--complete --observed-at now");
    assert_eq!(ledger.text("leaks --check --quiet"), "");
    assert_eq!(ledger.vm("i-1")["standing"], "claimed");
}

#[test]
fn a_blind_spot_is_acknowledged_by_its_id_for_a_while() {
    let ledger = Ledger::new();
    assert!(ledger.refusal(&format!("ack {} --reason no", ledger.gaps("empty")[0]["id"].text())).contains("trusted"));
    ledger.import(describe(&[&Instance::of_karpenter("i-1", at("08:00"))]), "--complete --observed-at now");
    let id = ledger.gaps("never-read")[0]["id"].text().to_owned();
    assert!(ledger.text("sources").contains(&id) && ledger.text("leaks").contains("vmledger retire prod"));

    let gap = ledger.json(&format!("ack {id} --reason 'another team reads it'"))["gaps"][0].take();
    assert!(gap["acknowledgement"]["until"].is_string());
    assert!(ledger.text("leaks --check").contains("Acknowledged: 1 blind spot"));
    ledger.text(&format!("unack {id}"));
    assert_eq!(ledger.run("leaks --check").status, 4);
}

#[test]
fn any_cause_with_many_findings_is_one_row() {
    let (ledger, workers) = (Ledger::new(), Vec::from_iter((0..40).map(|number| Worker::new(number, "07:00"))));
    let claims = Vec::from_iter(workers.iter().map(|worker| &worker.claim));
    ledger.list_vms("07:30", &Vec::from_iter(workers.iter().map(|worker| &worker.vm)));
    ledger.list_vms("08:00", &[&workers[0].vm]);
    ledger.list_cluster("09:00", &claims);

    let leaks = ledger.json("leaks --kind ghost");
    let (cause, table) = (leaks["items"][0]["cause"].text(), ledger.text("leaks --kind ghost"));
    assert_eq!(leaks.column("cause"), [cause; 39]);
    assert!(
        table.contains(&format!("And 38 more like it: vmledger show {cause}")) && table.lines().count() < 15,
        "{table}"
    );
    assert_eq!(ledger.json(&format!("show {}", &cause[..6]))["findings"].items().len(), 39);
}

#[test]
fn an_export_that_is_named_like_a_table_says_what_it_is() {
    let ledger = with_orphans("", 1);
    assert!(ledger.run("export out.csv").stderr.contains("vmledger vms -o csv"));
    assert!(!ledger.run("export out.export").stderr.contains("csv"));
}
