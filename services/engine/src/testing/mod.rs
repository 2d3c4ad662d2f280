//! A history goes in and findings come out, with no process and no database.

mod history;
mod memory_store;
mod provider;

use crate::rules::Kind;
pub use history::{History, at, machine, node, record, tainted, vm_id};
pub use memory_store::MemoryStore;

/// Each case has its reason, a history, and what [`MemoryStore::changes`] must then say of the kind.
#[track_caller]
pub fn assert_cases<const N: usize>(kind: Kind, cases: [(&str, History, &str); N]) {
    let mut failures = Vec::new();
    for (why, history, expected) in cases {
        let found = history.fold().changes(kind);
        if found != expected {
            failures.push(format!("{why}: expected {expected:?}, found {found:?}"));
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}
