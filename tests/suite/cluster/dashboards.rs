//! Runs every query of the dashboards as Grafana would, on real Prometheus and PostgreSQL that hold the demo's data.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Column, Connection, Executor, PgConnection, SqlSafeStr, Statement, TypeInfo};

use super::Site;
use super::peers::Peers;
use super::prometheus::Prometheus;
use crate::harness::{Json, Ledger, Run, Server, at, block_on, installed, repository};
use crate::sources::aws::Instance;

const TOKEN: &str = "a-token-of-this-test";
const BOARDS: [&str; 4] = ["leaks", "lineage", "replay", "health"];
const STORM: [&str; 2] = ["2021-11-22T09:50:00Z", "2021-11-22T13:05:00Z"];
const TAINT: [&str; 2] = ["2019-11-26T08:00:00Z", "2019-11-26T10:00:00Z"];
const TAINTED: &str = "openstack:61837271-6fe5-4a90-b026-359eeba2d1ac";

fn folder() -> PathBuf {
    repository().join("deploy/grafana")
}

#[test]
fn they_are_what_the_foundation_sdk_builds() {
    let Some(programs) = installed("python") else { return };
    let built = tempfile::tempdir().unwrap();
    let run = Run::of(Command::new(programs.join("python")).arg("-B").arg(folder().join("build.py")).arg(built.path()));
    assert_eq!(run.status, 0, "{}", run.stderr);
    for board in BOARDS.map(|board| format!("{board}.json")) {
        let [kept, built] =
            [&folder().join("dashboards"), built.path()].map(|it| fs::read_to_string(it.join(&board)).unwrap());
        assert!(kept == built, "run: python deploy/grafana/build.py deploy/grafana/dashboards");
    }
}

struct Grafana {
    database_url: String,
    prometheus: Prometheus,
}

impl Grafana {
    /// The type of each column, and the rows.
    fn sql(&self, text: &str, [from, to]: [&str; 2]) -> Result<(BTreeMap<String, String>, Value), sqlx::Error> {
        let mut text = text.to_owned();
        for (name, expansion) in [
            ("${vm:sqlstring}", format!("'{TAINTED}'")),
            ("${search:sqlstring}", "'3AB-Master'".into()),
            ("${cluster:sqlstring}", "'quay-k7x2m'".into()),
            ("$__timeFrom()", format!("'{from}'")),
            ("$__timeTo()", format!("'{to}'")),
            ("$__timeFilter(at)", format!("at BETWEEN '{from}' AND '{to}'")),
            ("$__timeFilter(began_at)", format!("began_at BETWEEN '{from}' AND '{to}'")),
            ("$__timeGroupAlias(at, $__interval)", r#"floor(extract(epoch from at)/60)*60 AS "time""#.into()),
        ] {
            text = text.replace(name, &expansion);
        }
        block_on(async {
            let mut connection =
                PgConnection::connect(&format!("{}?options=-c TimeZone=UTC", self.database_url)).await?;
            let statement = connection.prepare(AssertSqlSafe(text.clone()).into_sql_str()).await?;
            let types = statement.columns().iter().map(|it| (it.name().into(), it.type_info().name().into())).collect();
            let rows = AssertSqlSafe(format!("SELECT coalesce(json_agg(rows), '[]')::text FROM ({text}) AS rows"));
            Ok((
                types,
                serde_json::from_str(&sqlx::query_scalar::<_, String>(rows).fetch_one(&mut connection).await?).unwrap(),
            ))
        })
    }

    /// By the title of each panel, variable and annotation, and the name of its query.
    fn answers(&self, board: &str, range: [&str; 2]) -> BTreeMap<String, Value> {
        let board: Value =
            serde_json::from_slice(&fs::read(folder().join(format!("dashboards/{board}.json"))).unwrap()).unwrap();
        let listed = |list: &Value| list.as_array().cloned().unwrap_or_default();
        let variables = listed(&board["templating"]["list"]).into_iter().filter(|it| it["type"] == "query");
        let variables = variables.map(|it| json!({"title": format!("${}", it["name"].text()), "type": "variable", "targets": [{"refId": "A", "rawSql": it["query"], "datasource": it["datasource"]}]}));
        let annotations = listed(&board["annotations"]["list"]).into_iter();
        let annotations =
            annotations.map(|it| json!({"title": "annotations", "type": "annotation", "targets": [it["target"]]}));

        let provisioned = fs::read_to_string(folder().join("provisioning/datasources/vmledger.yml")).unwrap();
        let mut answers = BTreeMap::new();
        for panel in listed(&board["panels"]).into_iter().chain(variables).chain(annotations) {
            for target in panel["targets"].items() {
                let name = format!("{} {}", panel["title"].text(), target["refId"].text()).replace(" A", "");
                let source = &target["datasource"];
                assert!(
                    provisioned.contains(&format!(
                        "uid: {}\n    type: {}\n",
                        source["uid"].text(),
                        source["type"].text()
                    )),
                    "{name}"
                );
                let answer = match target["expr"].as_str() {
                    Some(expression) => self.series(
                        &panel,
                        &expression.replace("$__rate_interval", "1m"),
                        target["legendFormat"].text(),
                    ),
                    None => {
                        let (types, rows) =
                            self.sql(target["rawSql"].text(), range).unwrap_or_else(|error| panic!("{name}: {error}"));
                        assert!(
                            has_its_columns(&panel, target, &types) && !rows.items().is_empty(),
                            "{name}: {types:?} {rows}"
                        );
                        rows
                    }
                };
                answers.insert(name, answer);
            }
        }
        answers
    }

    /// Each value, by its legend.
    fn series(&self, panel: &Value, expression: &str, legend: &str) -> Value {
        let series = self.prometheus.query(expression);
        assert!(panel["type"] != "stat" || series.items().len() == 1, "{expression}");
        let named = |it: &Value| {
            let label = |part: &str| {
                part.split_once("}}").map_or(part.into(), |(label, rest)| {
                    format!("{}{rest}", it["metric"][label].as_str().unwrap_or("-"))
                })
            };
            (String::from_iter(legend.split("{{").map(label)), json!(it["value"][1].text().parse::<f64>().unwrap()))
        };
        Value::Object(series.items().iter().map(named).collect())
    }
}

/// Whether a query gives what Grafana needs to draw that kind of panel, and each column that a link names.
fn has_its_columns(panel: &Value, target: &Value, types: &BTreeMap<String, String>) -> bool {
    let has = |columns: &[&str], kinds: &[&str]| {
        columns.iter().all(|&it| types.get(it).is_some_and(|it| kinds.contains(&it.as_str())))
    };
    let links = panel["fieldConfig"]["overrides"].as_array().into_iter().flatten();
    links.into_iter().all(|link| has(&[link["matcher"]["options"].text()], &["TEXT"]))
        && match (panel["type"].text(), target["refId"].text()) {
            ("nodeGraph", "nodes") => has(&["id", "title", "subtitle"], &["TEXT"]),
            ("nodeGraph", "edges") => has(&["id", "source", "target"], &["TEXT"]),
            ("state-timeline", _) => has(&["time"], &["TIMESTAMPTZ"]) && has(&["lane", "state"], &["TEXT"]),
            ("annotation", _) => has(&["time", "timeend"], &["TIMESTAMPTZ"]) && has(&["text", "tags"], &["TEXT"]),
            ("timeseries", _) => {
                let values: Vec<&str> = types.keys().map(String::as_str).filter(|&it| it != "time").collect();
                target["format"] == "time_series"
                    && has(&["time"], &["TIMESTAMPTZ", "NUMERIC"])
                    && has(&values, &["INT8", "NUMERIC"])
            }
            ("variable", _) => types.len() == 1 || has(&["__text", "__value"], &["TEXT"]),
            (kind, _) => kind == "table",
        }
}

fn with_the_demos_data(site: &Site) -> Ledger {
    let source = Ledger::new();
    fs::create_dir(source.path("tmp")).unwrap();
    let _demo = Server::of(
        &source,
        source.command("demo --original-dates --listen 127.0.0.1:0").env("TMPDIR", source.path("tmp")),
    );
    let data = fs::read_dir(source.path("tmp")).unwrap().next().unwrap().unwrap().path();
    source.text(&format!("export demo.export --data-dir {}", data.display()));

    let configuration = fs::read_to_string(repository().join("tests/incidents/demo.toml")).unwrap();
    let ledger = site
        .ledger(&format!("{configuration}[[token]]\nname = 'p'\nscopes = ['read']\nenv = 'TOKEN'"))
        .and_env([("TOKEN", TOKEN)]);
    ledger.text(&format!("restore {}", source.path("demo.export").display()));
    ledger
}

fn project(rows: &Value, columns: &[&str]) -> Value {
    rows.items().iter().map(|row| Value::from_iter(columns.iter().map(|&column| row[column].clone()))).collect()
}

#[test]
fn every_query_gives_the_demos_values() {
    let Some(peers) = Peers::shared() else { return };
    let site = Site::on(peers);
    let ledger = with_the_demos_data(&site);
    peers.postgres.add_reader(&site.name);
    let acknowledged = ledger.json("leaks --cluster ml --kind launch-storm")["items"][0]["id"].take();
    ledger.text(&format!("ack {acknowledged} --reason known --until 1d"));
    let server = Server::start(&ledger, "serve");
    server.until_projector();
    let Some(prometheus) = Prometheus::scraping(&server, TOKEN, &ledger) else { return };
    let grafana = Grafana { database_url: site.database_url.replace("postgres:@", "grafana:@"), prometheus };

    let (open, leaks) = (ledger.json("leaks"), grafana.answers("leaks", STORM));
    let mut causes: Vec<&str> =
        open.items().iter().filter(|it| it["parent"].is_null()).map(|it| it["id"].text()).collect();
    let mut listed = leaks["Findings"].column("id");
    causes.sort();
    listed.sort();
    assert_eq!(listed, causes);
    let figures = ["Open findings", "Orphaned VMs", "Alive VMs"].map(|name| leaks[name]["__auto"].as_f64().unwrap());
    assert_eq!(figures, [causes.len() as f64, 75.0, 142.0]);
    assert_eq!(
        leaks["Balance"],
        json!({"claimed": 50.0, "orphaned": 75.0, "pending": 0.0, "uncovered": 14.0, "unowned": 3.0})
    );
    assert_eq!(leaks["Open findings by kind"]["launch-storm"], 1.0);
    assert_eq!(leaks["Wasted in the day before"]["registry USD"], 144.0);
    assert_eq!(leaks["What open findings cost in a month"]["registry USD"], 4380.0);
    assert_eq!(leaks["What unowned and uncovered VMs cost in a month"]["USD"], 146.0);
    assert_eq!(
        project(&leaks["Waste by team"], &["team", "vms", "vm_hours"]),
        json!([["platform", 40, 130.0], ["registry", 30, 92.1]])
    );

    let (shown, lineage) = (ledger.json(&format!("show {TAINTED}")), grafana.answers("lineage", TAINT));
    assert_eq!(lineage["$vm"].column("__value"), [TAINTED]);
    assert_eq!(
        project(&lineage["VM"], &["state", "standing", "cluster"]),
        json!([["running", "claimed", "analytics"]])
    );
    assert_eq!(lineage["Lineage nodes"].column("title"), shown["lineage"].column("name"));
    let (nodes, edges) = (lineage["Lineage nodes"].column("id"), &lineage["Lineage edges"]);
    assert_eq!((edges.column("source"), edges.column("target")), (nodes[..5].to_vec(), nodes[1..].to_vec()));
    let states = ["CREATE_COMPLETE", "provisioning", "running", "holds it", "NoSchedule", "NoSchedule"];
    assert_eq!(lineage["States, claims and taints"].column("state"), states);
    assert_eq!(lineage["Findings"].column("kind"), ["stuck-taint"]);
    assert_eq!(lineage["Events"].column("text"), shown["timeline"].column("text")[..6]);

    let replay = grafana.answers("replay", STORM);
    assert!(["(all)", "quay-k7x2m"].iter().all(|it| replay["$cluster"].column("cluster").contains(it)));
    assert_eq!(project(&replay["Launches against claims"], &["launches", "claims"]), json!([[20, 0], [11, 1]]));
    let headcount = project(&replay["Wanted, alive and claimed"], &["wanted", "alive", "claimed"]);
    assert_eq!([&headcount[0], headcount.items().last().unwrap()], [&json!([5, 5, 5]), &json!([5, 35, 5])]);
    assert!(headcount.items().contains(&json!([6, 36, 6])));
    assert_eq!(
        project(&replay["annotations"], &["time", "tags"]),
        json!([["2021-11-22T10:20:00+00:00", "launch-storm"]])
    );
    assert_eq!((project(&replay["Findings"], &["vms"]), replay["Launches"].items().len()), (json!([[30]]), 31));

    let health = grafana.answers("health", STORM);
    for name in ["Processes down", "Processes without the store", "Projectors missing", "Pollers failing"] {
        assert_eq!(health[name]["__auto"], 0.0, "{name}");
    }
    assert!(
        health["Age of each source's last read"]["maas:lab vms"].as_f64() > Some(1e8)
            && health["Requests"]["200"].is_number()
    );
    assert_eq!([&health["Events not yet folded"]["events"], &health["Blind spots"]["never-read"]], [0.0, 4.0]);
    let alerts = grafana.prometheus.query(r#"ALERTS{alertname="VmledgerLaunchStorm", alertstate="firing"}"#);
    assert_eq!(Vec::from_iter(alerts.items().iter().map(|it| &it["metric"]["team"])), ["registry"]);

    assert!(
        grafana.sql("SELECT * FROM vmledger.entities", STORM).unwrap_err().to_string().contains("permission denied")
    );
    let writable = "SELECT table_name::text FROM information_schema.table_privileges
        WHERE grantee = 'grafana' AND privilege_type <> 'SELECT'";
    assert_eq!(grafana.sql(writable, STORM).unwrap().1, json!([]));
    ledger.trail(&[Instance::new("i-1", at("08:00")).tag("Name", "a\0b").tag("c", r"\u0000").launch()]);
    assert_eq!(
        grafana.sql("SELECT name FROM vmledger_v1.vms WHERE vm = 'aws:i-1'", STORM).unwrap().1.column("name"),
        ["a\u{fffd}b"]
    );
}
