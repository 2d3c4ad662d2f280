//! A ledger's folder and an export, with what they answered.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};
use sqlx::{Connection, SqliteConnection};

use super::{Release, losses};
use crate::harness::{Json, Ledger, NOTHING, at, block_on, repository};
use crate::incidents::Incident;
use crate::sources::aws::Instance;
use crate::sources::named::{Act, Cloud, Vm};

pub fn keep(release: &Release) {
    let configuration = fs::read_to_string(repository().join("tests/incidents/demo.toml")).unwrap();
    let ledger = Ledger::configured(&configuration);
    for name in ["node-name-reused", "juju-stuck-then-double-claim", "magnum-uninitialized-taint", "cluster-deleted"] {
        let incident = Incident::named(name);
        for step in &incident.imports {
            // Evidence names its file, which must not tell where the repository lay.
            fs::copy(incident.folder.join(&step.file), ledger.path(&step.file)).unwrap();
            ledger.text(&format!("import {} {}", step.file, step.args.join(" ")));
        }
    }
    for vm in Cloud::BOTH.map(|cloud| Vm::new(cloud, "web-1", at("08:00"))) {
        ledger.import(json!([vm.launch(), vm.logged(Act::Delete, at("09:00"))].concat()), "");
    }
    ledger.text(&format!("retract {}", ledger.trail(&[Instance::new("i-0", at("08:00")).launch()])["batch"]));
    ledger.text(&format!("ack {} --reason kept --by tests", ledger.json("leaks")["items"][0]["id"]));

    release.write("vmledger.toml", configuration);
    release.write("answers.json.zst", zstd::encode_all(answers(&ledger).to_string().as_bytes(), 19).unwrap());
    release.write("ledger.export", ledger.command("export -").output().unwrap().stdout);
    let mut archive = tar::Builder::new(Vec::new());
    archive.append_dir_all("data", ledger.path("data")).unwrap();
    release.write("ledger.tar.zst", zstd::encode_all(archive.into_inner().unwrap().as_slice(), 19).unwrap());
}

/// Every event whole, the inventory, and what people have said. A corrected rule may change findings and standings.
fn answers(ledger: &Ledger) -> Value {
    let ask = |query: &str, wording: &[&str]| {
        let mut items = ledger.json(query).items().to_vec();
        items
            .iter_mut()
            .for_each(|item| item.as_object_mut().unwrap().retain(|key, _| !wording.contains(&key.as_str())));
        items
    };
    json!({
        "events": ask("events", &["summary"]),
        "vms": ask("vms", &["standing"]),
        "claims": ask("claims", &[]),
        "acknowledgements": acknowledgements(&ledger.json("leaks --all")["items"]),
    })
}

fn acknowledgements(findings: &Value) -> Value {
    findings.items().iter().map(|finding| finding["acknowledgement"].clone()).filter(Value::is_object).collect()
}

impl Release {
    fn empty_ledger(&self) -> Ledger {
        Ledger::configured(&String::from_utf8(self.read("vmledger.toml")).unwrap())
    }

    fn unpack(&self, name: &str) -> Vec<u8> {
        zstd::decode_all(self.read(name).as_slice()).unwrap()
    }

    fn ledger(&self) -> Ledger {
        let ledger = self.empty_ledger();
        tar::Archive::new(self.unpack("ledger.tar.zst").as_slice()).unpack(ledger.path("")).unwrap();
        ledger
    }
}

#[test]
fn each_releases_ledger_and_export_open_whole_and_take_more() {
    for release in Release::all() {
        let restored = release.empty_ledger();
        restored.write("export", release.read("ledger.export"));
        restored.text("restore export");
        let expected: Value = serde_json::from_slice(&release.unpack("answers.json.zst")).unwrap();
        for ledger in [release.ledger(), restored] {
            let answers = answers(&ledger);
            assert_eq!(losses(&expected, &answers, ""), NOTHING, "{}", release.0.display());
            assert_eq!(answers["events"].items().len(), expected["events"].items().len());
            assert_eq!(ledger.trail(&[Instance::new("i-1", at("08:00")).launch()])["events"], 1);
            assert_eq!(ledger.json("verify")["ok"], true);
        }
    }
}

#[test]
fn a_ledger_of_a_newer_format_is_refused_untouched() {
    let ledger = Release::all()[0].ledger();
    block_on(async {
        let mut log = SqliteConnection::connect(ledger.path("data/log.sqlite").to_str().unwrap()).await.unwrap();
        let later = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
                     VALUES (9999, '', true, x'', 0)";
        sqlx::query(later).execute(&mut log).await.unwrap();
        log.close().await.unwrap();
    });
    let files = || {
        let paths = fs::read_dir(ledger.path("data")).unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect::<BTreeMap<_, _>>()
    };
    let before = files();
    ledger.write("input", Instance::new("i-1", at("08:00")).launch().to_string());
    for command in ["leaks", "import input", "rebuild", "export -", "serve --listen 127.0.0.1:0"] {
        assert!(ledger.refusal(command).contains("a newer vmledger wrote it; upgrade"), "{command}");
        assert!(files() == before, "{command}: {:?}", files().keys());
    }
}
