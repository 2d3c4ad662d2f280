//! `export` and `restore`.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::{Context, ensure};
use app::{Location, Service};
use log::Log;
use log::export::{self, Exported};
use serde::Serialize;
use store::Checkpoints;
use text::count;

use crate::client::RUNS_HERE;
use crate::config::Config;
use crate::import::spool;
use crate::output::tell;

#[derive(Serialize)]
pub struct Restored {
    pub events: u64,
}

/// Its message goes to standard error, since the export itself may go to standard output.
pub async fn export(config: &Config, path: &Path, salvage: bool) -> anyhow::Result<()> {
    ensure!(config.server.is_none(), RUNS_HERE);
    let log = open_log(config.location()?, salvage).await?;
    let writing = write(&log, path, salvage).await;
    log.close().await;
    let Exported { events, unreadable, losses } =
        writing.with_context(|| format!("cannot export to {}", path.display()))?;
    tell(&format!("Exported {}.", count(events as usize, "event")));
    if path
        .extension()
        .is_some_and(|ending| ["csv", "json", "xlsx"].iter().any(|table| ending.eq_ignore_ascii_case(table)))
    {
        tell(
            "This file is a backup for `vmledger restore`, whatever its name. For a table, run: vmledger vms -o csv, or vmledger leaks -o csv",
        );
    }
    if unreadable > 0 {
        tell(&format!("Left out {} that could not be read as events.", count(unreadable as usize, "message")));
    }
    losses.iter().for_each(|loss| tell(&format!("Lost: {loss}.")));
    Ok(())
}

/// It needs no store, so that nothing but the log can keep it from being saved.
async fn open_log(location: Location, salvage: bool) -> anyhow::Result<Log> {
    let folder = match location {
        Location::Cluster { kafka, .. } => return Ok(Log::kafka(kafka).await?),
        Location::Embedded(folder) => folder,
    };
    let (checkpoints, log) = (Checkpoints::read(&folder).await?, Log::embedded_as_found(&folder).await?);
    // A nightly export of a log that was cut short would take the place of the last good one.
    match log.head().await.map(|head| checkpoints.require_within(&head)) {
        Ok(Err(lost)) if !salvage => {
            log.close().await;
            return Err(lost.into());
        }
        Ok(Err(_)) => tell("Lost: the end of the log, which a store had folded."),
        _ => {}
    }
    Ok(log)
}

async fn write(log: &Log, path: &Path, salvage: bool) -> anyhow::Result<Exported> {
    let export = async |file: &mut (dyn Write + Send)| {
        if salvage { export::salvage(log, file).await } else { export::write(log, file).await }
    };
    if path == Path::new("-") {
        ensure!(!io::stdout().is_terminal(), "it is a terminal; name a file, or add a pipe");
        return Ok(export(&mut io::stdout()).await?);
    }
    if path.exists() && !path.is_file() {
        return Ok(export(&mut File::create(path)?).await?);
    }
    // The last good export stays until this one is whole, and on the disk.
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let draft = tempfile::Builder::new().prefix(".vmledger-export-").tempfile_in(folder)?;
    let exported = export(&mut draft.as_file()).await?;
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
