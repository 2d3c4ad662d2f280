//! `export` and `restore`.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Context, ensure};
use api::Service;
use ledger::count;
use log::export::{self, Exported};
use serde::Serialize;

use crate::import::spool;
use crate::output::tell;

#[derive(Serialize)]
pub struct Restored {
    pub events: u64,
}

/// Its message goes to standard error, since the export itself may go to standard output.
pub async fn export(service: &Service, path: &Path) -> anyhow::Result<()> {
    let writing = write(service, path).await;
    let Exported { events, unreadable } = writing.with_context(|| format!("cannot export to {}", path.display()))?;
    tell(&format!("Exported {}.", count(events as usize, "event")));
    if unreadable > 0 {
        tell(&format!("Left out {} that could not be read as events.", count(unreadable as usize, "message")));
    }
    Ok(())
}

async fn write(service: &Service, path: &Path) -> anyhow::Result<Exported> {
    if path == Path::new("-") {
        ensure!(!io::stdout().is_terminal(), "it is a terminal; name a file, or add a pipe");
        return Ok(export::write(&service.log, io::stdout()).await?);
    }
    if path.exists() && !path.is_file() {
        return Ok(export::write(&service.log, File::create(path)?).await?);
    }
    // The last good export stays until this one is whole, and on the disk.
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let draft = tempfile::Builder::new().prefix(".vmledger-export-").tempfile_in(folder)?;
    let exported = export::write(&service.log, &draft).await?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(exported)
}

pub async fn restore(service: &Service, path: &Path, merge: bool) -> anyhow::Result<Restored> {
    ensure!(
        merge || service.log.head().await?.is_start(),
        "this ledger is not empty; add --merge to add the export's events to it, or to finish a restore that was cut short"
    );
    let restoring = async {
        // It is read twice.
        let file = match (path == Path::new("-"), path.is_file()) {
            (true, _) => spool(io::stdin())?,
            (_, true) => File::open(path)?,
            _ => spool(File::open(path)?)?,
        };
        export::restore(&service.log, file).await
    };
    let events = restoring.await.with_context(|| format!("cannot restore {}", path.display()))?;
    service.store.catch_up().await.context("the log has the events, but queries do not see them yet")?;
    Ok(Restored { events })
}
