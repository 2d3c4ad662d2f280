//! Each policy has its own store file. So a command without the service's configuration disturbs nothing, and a change
//! of policy, or of the fold, rebuilds by itself.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use ledger::FOLD_VERSION;
use log::{Log, sqlite};

use crate::{Error, Lens, MIGRATIONS, Result};

/// The store's path, and a shared lock that marks it as in use. Stores that nobody uses are removed.
pub async fn lease(folder: &Path, log: &Log, lens: &Lens) -> Result<(PathBuf, File)> {
    let identity = serde_json::to_vec(&(FOLD_VERSION, MIGRATIONS, log.id(), &lens.policy)).map_err(Error::damaged)?;
    let name = format!("store-{}", &blake3::hash(&identity).to_hex()[..12]);
    let path = folder.join(&name).with_extension("sqlite");

    let _opening = sqlite::lock(&folder.join("opening.lock")).await?;
    let lease = File::options().create(true).append(true).read(true).open(path.with_extension("lease"))?;
    lease.lock_shared()?;

    for entry in fs::read_dir(folder)? {
        let other = entry?.path();
        let is_lease = other.extension().is_some_and(|it| it == "lease")
            && other.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"store-"));
        if is_lease && sqlite::try_lock(&other)?.is_some() {
            for extension in ["sqlite", "sqlite-wal", "sqlite-shm", "projector", "lease"] {
                match fs::remove_file(other.with_extension(extension)) {
                    Err(error) if error.kind() != std::io::ErrorKind::NotFound => return Err(error.into()),
                    _ => {}
                }
            }
        }
    }
    Ok((path, lease))
}
