//! The configuration file says where a secret is, and never holds one.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::failure::Failure;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Secret {
    pub env: Option<String>,
    pub file: Option<PathBuf>,
}

impl Secret {
    /// A relative path starts at `folder`.
    pub fn read(&self, folder: &Path) -> Result<String, Failure> {
        let (secret, place) = match (&self.env, &self.file) {
            (Some(name), None) => (Ok(std::env::var(name).unwrap_or_default()), format!("the variable {name}")),
            (None, Some(path)) => (std::fs::read_to_string(folder.join(path)), format!("the file {}", path.display())),
            _ => return Err(Failure::permanent("give either `env` or `file`")),
        };
        let secret = secret.map_err(|cause| Failure::permanent(format!("cannot read {place}: {cause}")))?;
        match secret.trim_end_matches(['\r', '\n']) {
            "" => Err(Failure::permanent(format!("{place} is not set, or is empty"))),
            secret => Ok(secret.into()),
        }
    }

    /// The usual error would quote a secret that was written in its place.
    pub fn located<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let advice = r#"a secret must be given as { env = "NAME" } or { file = "PATH" }"#;
        Self::deserialize(from).map_err(|_| serde::de::Error::custom(advice))
    }

    pub fn located_if_any<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<Self>, D::Error> {
        Self::located(from).map(Some)
    }
}
