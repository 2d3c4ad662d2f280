//! Appends to the log's file, and knows whether that can be done.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant, SystemTime};

use model::Time;
use sqlx::SqlitePool;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

use super::block;
use crate::{EncodedBatch, Error, Result};

/// Anyone may ask whether the service is ready, and each probe waits for the disk.
const PROBE_EVERY: Duration = Duration::from_secs(1);

pub struct BlockWriter {
    pool: SqlitePool,
    path: PathBuf,
    inode: u64,
    /// Of the last block, if it could not be written. A nearly full disk may still take a smaller probe.
    refused_size: AtomicUsize,
    last_good_probe: Mutex<Option<Instant>>,
}

impl BlockWriter {
    pub fn new(pool: SqlitePool, path: PathBuf) -> std::io::Result<Self> {
        let inode = path.metadata()?.ino();
        Ok(Self { pool, path, inode, refused_size: 0.into(), last_good_probe: Mutex::default() })
    }

    /// Returns the block's number.
    pub async fn append(&self, encoded: EncodedBatch) -> Result<i64> {
        let events = encoded.len() as i64;
        let (body, evidence) = spawn_blocking(move || block::pack(&encoded)).await?.map_err(Error::Pack)?;
        let size = body.len() + evidence.len();

        let append = sqlx::query(
            "WITH last AS (SELECT position, recorded_at FROM blocks ORDER BY position DESC LIMIT 1)
             INSERT INTO blocks (position, recorded_at, events, body, evidence)
             SELECT coalesce(max(position) + 1, 0), max(?, coalesce(max(recorded_at), 0)), ?, ?, ? FROM last",
        );
        let append = append.bind(Time::from(SystemTime::now()).millis()).bind(events).bind(body).bind(evidence);
        let appended = append.execute(&self.pool).await;
        self.refused_size.store(if appended.is_ok() { 0 } else { size }, Ordering::Relaxed);
        self.require_own_file()?;
        Ok(appended.map_err(unwritable)?.last_insert_rowid())
    }

    pub async fn probe(&self) -> Result<()> {
        self.require_own_file()?;
        let mut last_good = self.last_good_probe.lock().await;
        let size = self.refused_size.load(Ordering::Relaxed);
        if size > 0 || last_good.is_none_or(|at| at.elapsed() > PROBE_EVERY) {
            let probe = sqlx::query("UPDATE probe SET padding = randomblob(?)").bind(size as i64 + 16);
            probe.execute(&self.pool).await.map_err(unwritable)?;
            self.refused_size.store(0, Ordering::Relaxed);
            *last_good = Some(Instant::now());
        }
        Ok(())
    }

    /// SQLite would go on writing to a file that has lost its name, and that goes with this process.
    fn require_own_file(&self) -> Result<()> {
        match self.path.metadata().is_ok_and(|file| file.ino() == self.inode) {
            true => Ok(()),
            false => Err(Error::Unwritable(format!("{} has been removed or replaced", self.path.display()))),
        }
    }
}

fn unwritable(error: sqlx::Error) -> Error {
    Error::Unwritable(error.as_database_error().map_or_else(|| error.to_string(), |cause| cause.message().into()))
}
