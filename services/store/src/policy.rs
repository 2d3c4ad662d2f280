//! The policy that an embedded ledger remembers, so that every command gets the same answers from it.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use engine::Policy;
use serde::{Deserialize, Serialize};

use crate::encoding::to_json;
use crate::{Error, Result};

pub const FILE: &str = "policy.json";

/// What a process's configuration says of the policy.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Configured {
    /// Its absolute path.
    pub file: Option<String>,
    /// `None` if it has no grace period, team or rule.
    pub policy: Option<Policy>,
}

pub struct Policies {
    /// The one that this process answers by.
    pub own: Policy,
    pub remembered: Policy,
}

/// A process that `gives` its policy has the ledger remember that.
pub fn choose(folder: &Path, configured: &Configured, gives: bool) -> Result<Policies> {
    let path = folder.join(FILE);
    let unusable = |cause: &dyn ToString| Error::Policy { path: path.clone(), cause: cause.to_string() };
    let last: Configured = match std::fs::read(&path) {
        Ok(json) => serde_json::from_slice(&json).map_err(|cause| unusable(&cause))?,
        Err(error) if error.kind() == ErrorKind::NotFound => Configured::default(),
        Err(error) => return Err(unusable(&error)),
    };

    // A file that gave a policy, and now has none, means the default. Any other without one has no opinion.
    let has_opinion = configured.policy.is_some() || (configured.file.is_some() && configured.file == last.file);
    let own = if has_opinion { configured } else { &last };
    if gives && to_json(own)? != to_json(&last)? {
        let permissions = std::fs::Permissions::from_mode(0o666);
        let mut draft = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
        draft.write_all(to_json(own)?.as_bytes())?;
        draft.as_file().sync_all()?;
        draft.persist(&path).map_err(|failure| failure.error)?;
    }
    let policy = |of: &Configured| of.policy.clone().unwrap_or_default();
    Ok(Policies { own: policy(own), remembered: policy(if gives { own } else { &last }) })
}
