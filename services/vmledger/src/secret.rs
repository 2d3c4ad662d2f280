//! The configuration file says where a secret is, and never holds one.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Secret {
    pub env: Option<String>,
    pub file: Option<PathBuf>,
}

impl Secret {
    /// A relative path starts at `folder`.
    pub fn read(&self, folder: &Path) -> anyhow::Result<String> {
        let (secret, place) = match (&self.env, &self.file) {
            (Some(name), None) => (std::env::var(name).unwrap_or_default(), format!("the variable {name}")),
            (None, Some(path)) => {
                let place = format!("the file {}", path.display());
                (std::fs::read_to_string(folder.join(path)).with_context(|| format!("cannot read {place}"))?, place)
            }
            _ => bail!("give either `env` or `file`"),
        };
        let secret = secret.trim_end_matches(['\r', '\n']);
        ensure!(!secret.is_empty(), "{place} is not set, or is empty");
        Ok(secret.into())
    }
}
