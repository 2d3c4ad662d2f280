//! Ways to run vmledger, and to look at what it answers.

pub mod browser;
mod command;
mod embedded;
mod fake;
mod peers;
mod process;
mod property;
mod server;

use std::path::PathBuf;

pub use command::{Ledger, Run};
pub use embedded::Embedded;
pub use fake::{Fake, Reply, Request};
use model::Time;
pub use peers::{installed, script};
pub use process::{Process, eventually, free_port};
pub use property::{block_on, seeded};
use serde_json::Value;
pub use server::{Answer, Server, client};

/// A time of day, such as `08:15` or `08:15:30`, on the day on which the tests are set.
pub fn at(clock: &str) -> Time {
    let seconds = if clock.len() == 5 { ":00" } else { "" };
    Time::parse(&format!("2026-02-10T{clock}{seconds}Z")).unwrap()
}

pub fn now() -> Time {
    std::time::SystemTime::now().into()
}

pub fn repository() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub trait Json {
    /// This, with the patch's fields merged in at every depth.
    fn with(self, patch: Value) -> Value;
    fn items(&self) -> &[Value];
    fn text(&self) -> &str;

    /// One field of each item, as text.
    fn column(&self, field: &str) -> Vec<&str> {
        self.items().iter().map(|item| item[field].as_str().unwrap_or("-")).collect()
    }
}

impl Json for Value {
    fn with(mut self, patch: Value) -> Value {
        let (true, Value::Object(fields)) = (self.is_object(), &patch) else { return patch };
        for (key, value) in fields {
            self[key] = self[key].take().with(value.clone());
        }
        self
    }

    /// The items of an array, or of an answer.
    fn items(&self) -> &[Value] {
        self.get("items").unwrap_or(self).as_array().unwrap_or_else(|| panic!("no items in {self}"))
    }

    fn text(&self) -> &str {
        self.as_str().unwrap_or_else(|| panic!("{self} is not text"))
    }
}

/// A finding in a few words, such as `confirmed orphan (released): i-2`. One without a VM names its resource or its claims.
pub fn brief(finding: &Value) -> String {
    let reason = finding["reason"].as_str().map(|reason| format!(" ({reason})")).unwrap_or_default();
    let subjects = match finding["vms"].items() {
        [] if let [resource] = finding["resources"].items() => resource["id"].text().rsplit('/').next().unwrap().into(),
        [] => finding["claims"].column("name").join(" "),
        [vm] => vm.text().split_once(':').unwrap().1.into(),
        vms => format!("{} VMs", vms.len()),
    };
    format!("{} {}{reason}: {subjects}", finding["confidence"].text(), finding["kind"].text())
}

pub const NOTHING: [&str; 0] = [];
