//! Where logins are looked for.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use ingest::live::Failure;
use tokio::process::Command;

/// A cloud's metadata service answers at once. Off that cloud, nothing may answer at all.
pub const METADATA_PATIENCE: Duration = Duration::from_secs(5);

/// `None` if it is empty, too.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn in_home(path: &str) -> PathBuf {
    std::env::home_dir().unwrap_or_default().join(path)
}

/// What a maker's own command prints, without the line's end.
pub async fn output_of(program: &str, arguments: &[&str]) -> Result<String, Failure> {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).kill_on_drop(true).output().await;
    let output = output.map_err(|cause| Failure::permanent(format!("cannot run `{program}`: {cause}")))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(Failure::permanent(format!("`{program}`: {}", Failure::quote(&said))));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}
