//! Gets the real servers and tools that tests run.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{LazyLock, Mutex, PoisonError};

use super::{Run, repository};

/// The folder that has the peer's programs. Without them a test is skipped, except in CI.
pub fn installed(peer: &'static str) -> Option<PathBuf> {
    static TRIED: LazyLock<Mutex<HashMap<&str, Run>>> = LazyLock::new(Mutex::default);
    let mut tried = TRIED.lock().unwrap_or_else(PoisonError::into_inner);
    let run = tried.entry(peer).or_insert_with(|| Run::of(Command::new(script("install")).arg(peer)));
    if run.status != 0 {
        let message = format!("the peer {peer} cannot be had: {}", run.stderr.trim());
        assert!(std::env::var("CI").as_deref() != Ok("true"), "{message}");
        // The test runner would hide what `eprintln!` prints.
        let warning = format!("\n!!! SKIPPED {}: {message}\n", std::thread::current().name().unwrap());
        std::io::stderr().write_all(warning.as_bytes()).unwrap();
    }
    (run.status == 0).then(|| run.stdout.trim().into())
}

pub fn script(name: &str) -> PathBuf {
    repository().join("tests/peers").join(name)
}
