//! Keeps a service's embedded ledger usable by that service, after root has run a command on it.

use std::fs::{self, DirEntry};
use std::io;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::Path;

use crate::policy;

const ROOT: u32 = 0;
/// How the names of a ledger's files begin. Its folder may have others.
const NAMES: [&str; 4] = ["log.sqlite", "opening.lock", "store-", policy::FILE];

/// Gives the ledger's files that are root's to the owner of its folder. Only root may do that.
pub fn give_files_to_folder_owner(folder: &Path) -> io::Result<()> {
    let owner = fs::metadata(folder)?;
    if owner.uid() == ROOT {
        return Ok(());
    }
    let give = |entry: DirEntry| {
        let (name, file) = (entry.file_name(), entry.metadata()?);
        let is_of_ledger = NAMES.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()));
        // A link may stand for a file that is not the ledger's.
        if is_of_ledger && file.uid() == ROOT && file.is_file() && file.nlink() == 1 {
            lchown(entry.path(), Some(owner.uid()), Some(owner.gid()))?;
        }
        io::Result::Ok(())
    };
    fs::read_dir(folder)?.try_for_each(|entry| match give(entry?) {
        // The service has tidied it away meanwhile.
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    })
}
