//! Each folder of `tests/releases` is what one release stored and promised. Later code must honour all of them.

mod contracts;
mod stored;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::{Ledger, repository};

struct Release(PathBuf);

impl Release {
    fn all() -> Vec<Self> {
        let entries = fs::read_dir(repository().join("tests/releases")).unwrap();
        let all: Vec<Self> = entries.map(|entry| Self(entry.unwrap().path())).collect();
        assert!(!all.is_empty());
        all
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.join(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.0.join(name), content).unwrap();
    }
}

/// The places at which `new` lacks or changes something of `old`. It may add to objects and arrays.
fn losses(old: &Value, new: &Value, path: &str) -> Vec<String> {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            let of_field = |(key, old): (&String, &Value)| match new.get(key) {
                Some(new) => losses(old, new, &format!("{path}/{key}")),
                None => vec![format!("{path}/{key} is gone")],
            };
            old.iter().flat_map(of_field).collect()
        }
        (Value::Array(old), Value::Array(new)) => {
            let lost = old.iter().filter(|old| new.iter().all(|new| !losses(old, new, path).is_empty()));
            lost.map(|old| format!("{path} has lost {old}")).collect()
        }
        _ => Vec::from_iter((old != new).then(|| format!("{path} was {old}, and is {new}"))),
    }
}

#[test]
fn adding_is_no_loss_and_removing_or_changing_is() {
    let old = json!({"kind": ["a", "b"], "id": {"type": "string"}});
    for (new, expected) in [
        (json!({"kind": ["c", "b", "a"], "id": {"type": "string"}, "more": 1}), &[][..]),
        (json!({"kind": ["a"], "id": {"type": "string"}}), &[r#"/kind has lost "b""#]),
        (json!({"kind": ["a", "b"], "id": {"type": 1}}), &[r#"/id/type was "string", and is 1"#]),
        (json!({"kind": ["a", "b"]}), &["/id is gone"]),
    ] {
        assert_eq!(losses(&old, &new, ""), expected);
    }
}

#[test]
#[ignore = "it writes into the repository; run it once for each release"]
fn keep_this_release() {
    let release = Release(repository().join("tests/releases").join(env!("CARGO_PKG_VERSION")));
    assert!(!release.0.exists(), "a release is kept once; raise the version");
    fs::create_dir_all(&release.0).unwrap();
    stored::keep(&release);
    contracts::keep(&release, &Ledger::new());
}
