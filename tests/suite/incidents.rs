//! Each folder of `tests/incidents` is a story in its sources' own formats, with the expected answers in `incident.json`.
//! Those of `tests/lookalikes` are of the same form, and tell of fleets that are easily misjudged.

use std::fs;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::harness::{Json, Ledger, Server, repository};

#[derive(Deserialize)]
pub struct Incident {
    #[serde(skip)]
    pub folder: PathBuf,
    config: Option<String>,
    pub imports: Vec<Step>,
    pub checks: Vec<Value>,
}

#[derive(Deserialize)]
pub struct Step {
    pub file: String,
    pub args: Vec<String>,
    #[serde(default)]
    may_fail: bool,
}

impl Incident {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::all_in("tests/incidents").chain(Self::all_in("tests/lookalikes"))
    }

    fn all_in(folder: &str) -> impl Iterator<Item = Self> {
        let entries = fs::read_dir(repository().join(folder)).unwrap().map(|entry| entry.unwrap().path());
        entries.filter(|path| path.is_dir()).map(Self::read)
    }

    pub fn named(name: &str) -> Self {
        Self::read(repository().join("tests/incidents").join(name))
    }

    fn read(folder: PathBuf) -> Self {
        let incident = serde_json::from_slice(&fs::read(folder.join("incident.json")).unwrap()).unwrap();
        Self { folder, ..incident }
    }

    pub fn configuration(&self) -> String {
        self.config.as_ref().map(|name| fs::read_to_string(self.folder.join(name)).unwrap()).unwrap_or_default()
    }

    fn play<'a>(&self, steps: impl Iterator<Item = &'a Step>) -> Ledger {
        let ledger = Ledger::configured(&self.configuration());
        self.import(&ledger, steps);
        ledger
    }

    pub fn import<'a>(&self, ledger: &Ledger, steps: impl Iterator<Item = &'a Step>) {
        for step in steps {
            let output = ledger.command("import").arg(self.folder.join(&step.file)).args(&step.args).output().unwrap();
            assert!(output.status.success() || step.may_fail, "{}: {output:?}", step.file);
        }
    }

    pub fn check(&self, ledger: &Ledger, check: &Value) {
        let when = check["at"].as_str().map(|at| format!("--at {at}")).unwrap_or_default();
        let context = format!("{} {when}", self.folder.display());
        if let Some(thing) = check["show"].as_str() {
            let shown = ledger.json(&format!("show {thing} {when}"));
            assert!(fits(&shown["vm"], &check["fields"]), "{context}: expected {check}, got {}", shown["vm"]);
            for name in check["lineage"].as_array().into_iter().flatten() {
                assert!(shown["lineage"].column("name").contains(&name.text()), "{context}: no {name} in the lineage");
            }
            return;
        }
        let leaks = ledger.json(&format!("leaks {when}"));
        if check.get("harmless").or(check.get("plan")).is_some() {
            return check_advice(check, &leaks, &ledger.json(&format!("plan {when}")), &context);
        }
        let mut left: Vec<&Value> = leaks.items().iter().collect();
        for expected in check["findings"].items() {
            let found = left.iter().position(|finding| fits(finding, expected));
            let finding = left.remove(found.unwrap_or_else(|| panic!("{context}: no {expected} in {leaks:#}")));
            assert!(!finding["next_step"].text().is_empty() && !finding["evidence"].items().is_empty(), "{finding}");
        }
        assert!(left.is_empty(), "{context}: unexpected {left:#?}");
        assert!(fits(&leaks["balance"], &check["balance"]), "{context}: the balance is {}", leaks["balance"]);
    }
}

/// A harmless answer may suspect, but confirms nothing and gives no command.
fn check_advice(check: &Value, leaks: &Value, plan: &Value, context: &str) {
    let commands: Vec<&str> = plan.items().iter().flat_map(|step| step["commands"].items()).map(Json::text).collect();
    if check["harmless"] == true {
        assert!(!leaks.column("confidence").contains(&"confirmed"), "{context}: {leaks:#}");
        assert!(commands.is_empty(), "{context}: {commands:#?}");
    }
    let (commands, advice) = (commands.join("\n"), leaks.column("next_step").join("\n"));
    for (wish, text, is_wanted) in
        [("has", &commands, true), ("never", &commands, false), ("never_advises", &advice, false)]
    {
        for part in check["plan"][wish].as_array().into_iter().flatten() {
            assert_eq!(text.contains(part.text()), is_wanted, "{context}: {part} in {text}");
        }
    }
}

/// Whether it has each expected field. The order of a list is free, and a claim goes by its name.
fn fits(actual: &Value, expected: &Value) -> bool {
    let comparable = |value: &Value| match value {
        Value::Array(items) => {
            let mut names: Vec<_> = items.iter().map(|item| item.get("name").unwrap_or(item).to_string()).collect();
            names.sort();
            json!(names)
        }
        value => value.clone(),
    };
    expected.as_object().into_iter().flatten().all(|(field, value)| comparable(&actual[field]) == comparable(value))
}

#[test]
fn each_incident_gives_its_expected_answers() {
    for incident in Incident::all() {
        let ledger = incident.play(incident.imports.iter());
        assert!(!incident.checks.is_empty());
        incident.checks.iter().for_each(|check| incident.check(&ledger, check));
        assert_eq!(ledger.json("verify")["ok"], true);
    }
}

#[test]
fn each_incident_ends_the_same_in_reverse_and_when_imported_twice() {
    for incident in Incident::all() {
        let steps = || incident.imports.iter();
        let expected = incident.play(steps()).conclusions();
        assert_eq!(incident.play(steps().rev()).conclusions(), expected, "{}", incident.folder.display());
        assert_eq!(incident.play(steps().chain(steps())).conclusions(), expected, "{}", incident.folder.display());
    }
}

#[test]
fn the_demo_gives_each_story_the_findings_that_it_has_alone() {
    let stories = fs::read(repository().join("tests/incidents/demo.json")).unwrap();
    let essence = |finding: &Value| {
        json!(["kind", "reason", "confidence", "since", "opened_at", "cluster"].map(|field| &finding[field]))
            .to_string()
            + &finding["vms"].items().len().to_string()
    };
    let mut expected = Vec::new();
    for story in serde_json::from_slice::<Value>(&stories).unwrap().items() {
        let incident = Incident::named(story["incident"].text());
        let alone = incident.play(incident.imports.iter()).json(&format!("leaks --at {}", story["until"].text()));
        assert!(!alone.items().is_empty(), "{story} has no open finding");
        expected.extend(alone.items().iter().map(essence));
    }
    let mut together: Vec<_> = Ledger::new().json("demo --no-serve").items().iter().map(essence).collect();
    together.sort();
    expected.sort();
    assert_eq!(together, expected);
}

#[test]
fn the_demo_shows_a_storm_as_one_row_and_leaves_the_users_ledger_alone() {
    let ledger = Ledger::new();
    let table = ledger.text("demo --no-serve");
    let rows: Vec<&str> = table.lines().filter(|line| line.starts_with("f-") && line.contains("quay-k7x2m")).collect();
    assert!(matches!(rows[..], [row] if row.contains("launch-storm") && row.contains(" 30 ")), "{table}");
    assert!(table.contains("wanted 1 VM and launched 31 in 90 s"), "{table}");
    assert!(!ledger.path("data").exists());
}

#[tokio::test]
async fn the_demo_serves_its_ledger() {
    let ledger = Ledger::new();
    let demo = Server::start(&ledger, "demo");
    assert_eq!(demo.get("/v1/vms?standing=orphaned&cluster=quay-k7x2m").await.items().len(), 30);
}
