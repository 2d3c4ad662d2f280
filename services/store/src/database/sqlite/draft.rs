//! A new store that is being filled. It has no journal, so each page is written once.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use log::sqlite::Usage;
use sqlx::SqlitePool;
use tokio::task::{JoinHandle, spawn_blocking};

use crate::Result;

const SYNC_EVERY: Duration = Duration::from_millis(200);

pub struct Draft {
    path: PathBuf,
    pub pool: SqlitePool,
    /// Syncing goes on until this is dropped.
    in_use: Sender<()>,
    syncing: JoinHandle<io::Result<()>>,
}

impl Draft {
    pub(super) async fn begin(path: PathBuf) -> Result<Self> {
        let pool = super::open(&path, Usage::Draft).await?;
        let (file, (in_use, until_closed)) = (File::open(&path)?, mpsc::channel());
        Ok(Self { path, pool, in_use, syncing: spawn_blocking(move || keep_syncing(&file, &until_closed)) })
    }

    /// Closing a file drops all of a process's locks on it, so this must be done before it is opened as the store.
    pub(super) async fn close(self) -> Result<PathBuf> {
        self.pool.close().await;
        drop(self.in_use);
        self.syncing.await.map_err(io::Error::from)??;
        Ok(self.path)
    }
}

/// Otherwise the commit would wait for the disk to take the whole file.
fn keep_syncing(file: &File, until_closed: &Receiver<()>) -> io::Result<()> {
    while until_closed.recv_timeout(SYNC_EVERY) == Err(RecvTimeoutError::Timeout) {
        file.sync_data()?;
    }
    Ok(())
}
