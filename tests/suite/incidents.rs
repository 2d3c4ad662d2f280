//! Each folder of `tests/incidents` is a story in its sources' own formats, with the expected answers in `incident.json`.
//! Those of `tests/lookalikes` are of the same form, and tell of fleets that are easily misjudged.

use std::fs;
use std::path::{Path, PathBuf};

use dir_test::{Fixture, dir_test};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::harness::{Json, Ledger, Server, repository};

type Fields = Map<String, Value>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Incident {
    #[serde(skip)]
    pub folder: PathBuf,
    story: String,
    config: Option<String>,
    pub imports: Vec<Step>,
    pub checks: Vec<Check>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub file: String,
    pub args: Vec<String>,
    #[serde(default)]
    may_fail: bool,
}

/// What must be answered about one time.
#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum Check {
    Vm {
        at: Option<String>,
        show: String,
        fields: Fields,
        #[serde(default)]
        lineage: Vec<String>,
    },
    /// These are all the open findings.
    Leaks {
        at: Option<String>,
        findings: Vec<Fields>,
        #[serde(default)]
        balance: Fields,
    },
    /// A harmless answer may suspect, but confirms nothing and gives no command.
    Harmless {
        at: Option<String>,
        harmless: bool,
    },
    Plan {
        at: Option<String>,
        plan: Advice,
    },
}

/// Words that a plan's commands have and lack, and that no finding's next step has.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Advice {
    has: Vec<String>,
    never: Vec<String>,
    never_advises: Vec<String>,
}

impl Incident {
    pub fn named(name: &str) -> Self {
        Self::at(&repository().join("tests/incidents").join(name).join("incident.json"))
    }

    pub fn at(file: &(impl AsRef<Path> + ?Sized)) -> Self {
        let incident = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
        Self { folder: file.as_ref().parent().unwrap().into(), ..incident }
    }

    pub fn configuration(&self) -> String {
        self.config.as_ref().map(|name| fs::read_to_string(self.folder.join(name)).unwrap()).unwrap_or_default()
    }

    pub fn played(&self) -> Ledger {
        self.play(self.imports.iter())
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
}

impl Check {
    pub fn assert_on(&self, ledger: &Ledger) {
        let (Self::Vm { at, .. } | Self::Leaks { at, .. } | Self::Harmless { at, .. } | Self::Plan { at, .. }) = self;
        let when = at.as_ref().map(|at| format!("--at {at}")).unwrap_or_default();
        let ask = |command: &str| ledger.json(&format!("{command} {when}"));
        let commands = || {
            let plan = ask("plan");
            Vec::from_iter(plan.items().iter().flat_map(|step| step["commands"].items()).map(Json::text)).join("\n")
        };
        match self {
            Self::Vm { show, fields, lineage, .. } => {
                let shown = ask(&format!("show {show}"));
                assert!(fits(&shown["vm"], fields), "{when}: expected {fields:?}, got {}", shown["vm"]);
                for name in lineage {
                    assert!(
                        shown["lineage"].column("name").contains(&name.as_str()),
                        "{when}: no {name} in the lineage"
                    );
                }
            }
            Self::Leaks { findings, balance, .. } => {
                let leaks = ask("leaks");
                let mut left: Vec<&Value> = leaks.items().iter().collect();
                for expected in findings {
                    let found = left.iter().position(|finding| fits(finding, expected));
                    let finding = left.remove(found.unwrap_or_else(|| panic!("{when}: no {expected:?} in {leaks:#}")));
                    assert!(!finding["next_step"].text().is_empty() && !finding["evidence"].items().is_empty());
                }
                assert!(left.is_empty(), "{when}: unexpected {left:#?}");
                assert!(fits(&leaks["balance"], balance), "{when}: the balance is {}", leaks["balance"]);
            }
            Self::Harmless { harmless, .. } => {
                let (leaks, commands) = (ask("leaks"), commands());
                let is_harmless = !leaks.column("confidence").contains(&"confirmed") && commands.is_empty();
                assert_eq!(is_harmless, *harmless, "{when}: {leaks:#}\n{commands}");
            }
            Self::Plan { plan: Advice { has, never, never_advises }, .. } => {
                let (commands, advice) = (commands(), ask("leaks").column("next_step").join("\n"));
                assert!(has.iter().all(|words| commands.contains(words)), "{when}: {commands}");
                assert!(!never.iter().any(|words| commands.contains(words)), "{when}: {commands}");
                assert!(!never_advises.iter().any(|words| advice.contains(words)), "{when}: {advice}");
            }
        }
    }
}

/// Whether it has each expected field. The order of a list is free, a claim goes by its name, and a resource by its kind.
fn fits(actual: &Value, expected: &Fields) -> bool {
    let comparable = |value: &Value| match value {
        Value::Array(items) => {
            let mut names: Vec<_> =
                items.iter().map(|item| item.get("name").or(item.get("kind")).unwrap_or(item).to_string()).collect();
            names.sort();
            json!(names)
        }
        value => value.clone(),
    };
    expected.iter().all(|(field, value)| actual.get(field).is_some_and(|found| comparable(found) == comparable(value)))
}

#[test]
fn a_key_that_is_missing_or_misspelt_fails_a_check() {
    let expected = |fields: Value| serde_json::from_value::<Fields>(fields).unwrap();
    assert!(fits(&json!({"ended_at": null}), &expected(json!({"ended_at": null}))));
    assert!(!fits(&json!({"ended_at": "2026"}), &expected(json!({"endedat": null}))));
    for check in [json!({"show": "i-1"}), json!({"findings": [], "ballance": {}}), json!({"plan": {"nevr": []}})] {
        assert!(serde_json::from_value::<Check>(check).is_err());
    }
}

#[dir_test(dir: "$CARGO_MANIFEST_DIR/../../tests", glob: "*/*/incident.json", loader: Incident::at)]
fn gives_its_answers_in_any_order(fixture: Fixture<Incident>) {
    let incident = fixture.content();
    assert!(!incident.story.is_empty() && !incident.checks.is_empty());
    let steps = || incident.imports.iter();
    let ledger = incident.play(steps());
    incident.checks.iter().for_each(|check| check.assert_on(&ledger));
    assert_eq!(ledger.json("verify")["ok"], true);

    let expected = ledger.conclusions();
    assert_eq!(incident.play(steps().rev()).conclusions(), expected, "in reverse");
    incident.import(&ledger, steps());
    assert_eq!(ledger.conclusions(), expected, "imported twice");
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
        let alone = incident.played().json(&format!("leaks --at {}", story["until"].text()));
        assert!(!alone.items().is_empty(), "{story} has no open finding");
        expected.extend(alone.items().iter().map(essence));
    }
    let mut together: Vec<_> =
        Ledger::new().json("demo --no-serve --original-dates").items().iter().map(essence).collect();
    together.sort();
    expected.sort();
    assert_eq!(together, expected);
}

#[test]
fn the_demo_shows_a_storm_as_one_row_and_leaves_the_users_ledger_alone() {
    let ledger = Ledger::new();
    let table = ledger.text("demo --no-serve --original-dates");
    let rows: Vec<&str> = table.lines().filter(|line| line.starts_with("f-") && line.contains("quay-k7x2m")).collect();
    assert!(matches!(rows[..], [row] if row.contains("launch-storm") && row.contains(" 30 ")), "{table}");
    assert!(table.contains("wanted 1 VM and launched 31 in 90 s"), "{table}");
    assert!(!ledger.path("data").exists());
}

#[tokio::test]
async fn the_demo_serves_its_ledger() {
    let ledger = Ledger::new();
    let demo = Server::start(&ledger, "demo --original-dates");
    assert_eq!(demo.get("/v1/vms?standing=orphaned&cluster=quay-k7x2m").await.items().len(), 30);
}
