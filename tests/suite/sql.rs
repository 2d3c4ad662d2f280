//! `vmledger sql`, on an embedded ledger. The cluster's tests hold PostgreSQL's views against these.

use serde_json::{Value, json};

use crate::forensics::with_orphans;
use crate::harness::{Json, Ledger, at, repository};
use crate::incidents::Incident;
use crate::sources::aws::Instance;

pub const VIEWS: [&str; 9] = ["vms", "tags", "lives", "standings", "claims", "findings", "lineage", "lanes", "events"];

impl Ledger {
    #[track_caller]
    pub fn sql(&self, query: &str) -> Value {
        self.json(&format!("sql {}", shlex::try_quote(query).unwrap()))["items"].take()
    }
}

pub fn questions_of_the_manual() -> Vec<String> {
    let manual = std::fs::read_to_string(repository().join("docs/sql.md")).unwrap();
    manual.split("```sql\n").skip(1).map(|block| block.split("```").next().unwrap().into()).collect()
}

/// Each is refused, and the ledger is as it was.
pub fn assert_only_reads(ledger: &Ledger, attempts: &[String]) {
    let before = ledger.conclusions();
    for attempt in attempts {
        let refusal = ledger.refusal(&format!("sql {}", shlex::try_quote(attempt).unwrap()));
        assert!(refusal.contains("cannot run the query"), "{attempt}: {refusal}");
    }
    assert_eq!((ledger.conclusions(), ledger.json("verify")["ok"].take()), (before, true.into()));
}

#[test]
fn the_views_agree_with_the_commands_and_follow_the_ledger() {
    let ledger = with_orphans("", 6);
    let agree = || {
        let (vms, leaks) = (ledger.json("vms"), ledger.json("leaks --all"));
        let fields = |items: &Value, names: &[&str]| {
            Value::from_iter(
                items.items().iter().map(|item| Value::from_iter(names.iter().map(|&name| item[name].clone()))),
            )
        };
        let of_vms = ["id", "name", "state", "standing", "region", "launched_at", "launched_by", "ended_at"];
        assert_eq!(fields(&ledger.sql("SELECT vm AS id, * FROM vms ORDER BY vm"), &of_vms), fields(&vms, &of_vms));
        let of_findings =
            ["id", "kind", "reason", "confidence", "since", "closed_at", "parent", "summary", "next_step"];
        assert_eq!(
            fields(&ledger.sql("SELECT * FROM vmledger_v1.findings ORDER BY opened_at, id;"), &of_findings),
            fields(&leaks, &of_findings)
        );
    };
    agree();
    let storm =
        ledger.sql("SELECT id, json_array_length(vms) AS vms FROM findings WHERE kind = 'launch-storm'")[0].take();
    assert_eq!(storm["vms"], 6);

    let vm = Instance::of_karpenter("i-1", at("08:00"));
    let mistake = ledger.trail(&[
        vm.tagging("CreateTags", at("08:40"), json!([{"key": "team", "value": "web"}])),
        vm.termination(at("09:00")),
    ]);
    ledger.text(&format!("ack {} --reason known", storm["id"].text()));
    agree();
    assert_eq!(ledger.sql("SELECT vm, value FROM tags WHERE key = 'team'"), json!([{"vm": "aws:i-1", "value": "web"}]));
    assert_eq!(ledger.sql("SELECT sum(acknowledged) AS silenced FROM findings"), json!([{"silenced": 6}]));

    ledger.text(&format!("retract {}", mistake["batch"].text()));
    ledger.text("rebuild");
    agree();
    assert_eq!(ledger.sql("SELECT * FROM tags WHERE key = 'team'"), json!([]));
}

#[test]
fn the_manuals_questions_have_answers() {
    let (ledger, incident) = (Ledger::new(), Incident::named("machineset-launch-storm"));
    incident.import(&ledger, incident.imports.iter());
    let questions = questions_of_the_manual();
    assert_eq!(questions.len(), 5);
    for question in questions {
        assert!(!ledger.sql(&question).items().is_empty(), "{question}");
    }
}

#[test]
fn it_can_neither_write_nor_attach_nor_read_a_file() {
    let ledger = with_orphans("", 1);
    let [log, new] = ["data/log.sqlite", "new.sqlite"].map(|name| ledger.path(name).display().to_string());
    let fixed = [
        "DELETE FROM vm_spans",
        "UPDATE progress SET fold = 0 RETURNING fold",
        "SELECT 1; DELETE FROM vm_spans",
        "CREATE TEMP TABLE copy AS SELECT 1",
        "PRAGMA query_only = 0",
        "SELECT load_extension('x')",
        "SELECT readfile('vmledger.toml')",
        "SELECT * FROM no_such_view",
        "WITH RECURSIVE endless (n) AS (SELECT 1 UNION ALL SELECT n FROM endless) SELECT n FROM endless",
        "",
    ];
    let on_files = [format!("ATTACH '{log}' AS log"), format!("VACUUM vmledger_v1 INTO '{new}'")];
    assert_only_reads(&ledger, &[&fixed.map(String::from)[..], &on_files].concat());
    assert!(!ledger.path("new.sqlite").exists());
    assert_eq!(ledger.run("sql 'SELECT 1' --server http://127.0.0.1:1").status, 2);
}

#[test]
fn text_stays_text_in_each_format() {
    let ledger = Ledger::new();
    ledger.trail(&[Instance::new("i-1", at("08:00")).tag("note", "=cmd()\u{1b}[2J").launch()]);
    let query = "sql \"SELECT value, -1 AS value FROM tags WHERE key = 'note'\"";
    assert_eq!(
        ledger.json(query),
        json!({"columns": ["value", "value_2"], "items": [{"value": "=cmd()\u{1b}[2J", "value_2": -1}]})
    );
    let (table, csv) = (ledger.text(query), ledger.text(&format!("{query} -o csv")));
    assert!(table.starts_with("VALUE") && !table.contains('\u{1b}') && !csv.contains('\u{1b}'), "{table}{csv}");
    assert!(csv.starts_with("value,value\n'=cmd()") && csv.ends_with(",-1\n"), "{csv}");
}
