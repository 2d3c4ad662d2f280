//! `vmledger sql`, on PostgreSQL.

use serde_json::{Value, json};

use super::{Peers, Site, launch};
use crate::harness::{Json, Ledger, Server, at};
use crate::incidents::Incident;
use crate::sources::aws::Instance;
use crate::sql::{VIEWS, assert_only_reads, questions_of_the_manual};

/// In order, and with SQLite's spelling of what it has no type for.
fn comparable(rows: &Value) -> Vec<String> {
    let cell = |value: &Value| match value {
        Value::Bool(flag) => json!(u8::from(*flag)),
        Value::String(text) if text.starts_with(['[', '{']) => serde_json::from_str(text).unwrap_or(value.clone()),
        other => other.clone(),
    };
    let row = |row: &Value| {
        Value::from_iter(row.as_object().unwrap().iter().map(|(name, value)| (name.clone(), cell(value))))
    };
    let mut rows: Vec<String> = rows.items().iter().map(|it| row(it).to_string()).collect();
    rows.sort();
    rows
}

#[test]
fn the_views_have_the_same_rows_in_both_modes_also_after_a_rebuild() {
    let Some(peers) = Peers::shared() else { return };
    let incident = Incident::named("machineset-launch-storm");
    let [embedded, cluster] = [Ledger::new(), Site::on(peers).ledger("")].map(|ledger| {
        let server = Server::start(&ledger, "serve");
        let client = Ledger::new().with_env([("VMLEDGER_SERVER", &server.url)]);
        incident.import(&client, incident.imports.iter());
        let tags = json!({"a\"b\\": "NULL", "{x,y}": "", "nul": "\0"});
        server.post("/v1/events?wait=true", &launch("i-odd").with(json!({"allocated": {"tags": tags}}))).ok();

        let queries = VIEWS.map(|view| format!("SELECT * FROM {view}")).into_iter().chain(questions_of_the_manual());
        let answers = || Vec::from_iter(queries.clone().map(|query| comparable(&ledger.sql(&query))));
        let before = answers();
        ledger.text("rebuild");
        assert_eq!(answers(), before);
        before
    });
    for (embedded, cluster) in embedded.iter().zip(&cluster) {
        assert!(!embedded.is_empty());
        assert_eq!(embedded, cluster);
    }
}

#[test]
fn even_a_superuser_can_neither_write_nor_read_a_file() {
    let Some(peers) = Peers::shared() else { return };
    let ledger = Site::on(peers).ledger("");
    ledger.import(Instance::new("i-1", at("08:00")).launch(), "");
    let attempts = [
        "DELETE FROM vmledger.vm_spans",
        "WITH gone AS (DELETE FROM vmledger.vm_spans RETURNING 1) SELECT * FROM gone",
        "SELECT 1; DELETE FROM vmledger.vm_spans",
        "SELECT 1) AS one, (SELECT 2",
        "SELECT pg_read_file('PG_VERSION')",
        "SELECT set_config('role', 'none', true), pg_read_file('PG_VERSION')",
        "SELECT lo_import('PG_VERSION')",
        "COPY (SELECT 1) TO PROGRAM 'true'",
        "SELECT * FROM no_such_view",
    ];
    assert_only_reads(&ledger, &attempts.map(String::from));
    assert_eq!(ledger.sql("SELECT vm FROM vms -- all of them"), json!([{"vm": "aws:i-1"}]));
}
