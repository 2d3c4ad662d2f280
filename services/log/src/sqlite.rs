//! Opens an SQLite file that several processes may use at once.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;
use std::time::Duration;

use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{SqlSafeStr, SqlitePool};

use crate::Error;

type Cause = Box<dyn std::error::Error + Send + Sync>;

pub async fn open(
    path: &Path,
    migrations: &[&'static str],
    synchronous: SqliteSynchronous,
) -> Result<SqlitePool, Error> {
    connect(path, migrations, synchronous).await.map_err(|cause| Error::Open { path: path.into(), cause })
}

async fn connect(
    path: &Path,
    migrations: &[&'static str],
    synchronous: SqliteSynchronous,
) -> Result<SqlitePool, Cause> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    // SQLite does not wait for another process that is creating the same file.
    let _opening = lock(&folder.join("opening.lock")).await?;

    let options = SqliteConnectOptions::new()
        .filename(path)
        .create_if_missing(true)
        .page_size(8192)
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(synchronous)
        .busy_timeout(Duration::from_mins(1))
        .row_buffer_size(1024)
        .pragma("cache_size", "-32768")
        .pragma("temp_store", "memory")
        // A page that several steps change is then copied into the file once.
        .pragma("wal_autocheckpoint", "6000")
        .pragma("journal_size_limit", "67108864");
    let pool = SqlitePoolOptions::new().test_before_acquire(false).connect_with(options).await?;

    match migrator(migrations).run(&pool).await {
        Err(MigrateError::VersionMissing(_)) => Err("a newer vmledger wrote it; upgrade to open it".into()),
        migrated => Ok(migrated.map(|()| pool)?),
    }
}

/// The migrations are numbered from 1.
pub fn migrator(migrations: &[&'static str]) -> Migrator {
    let migration = |(sql, version): (&&'static str, i64)| {
        Migration::new(version, "".into(), MigrationType::Simple, sql.into_sql_str(), false)
    };
    Migrator::with_migrations(migrations.iter().zip(1..).map(migration).collect())
}

/// Waits for a lock that lasts until the file is dropped, or the process dies.
pub async fn lock(path: &Path) -> io::Result<File> {
    loop {
        if let Some(lock) = try_lock(path)? {
            return Ok(lock);
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

pub fn try_lock(path: &Path) -> io::Result<Option<File>> {
    let file = File::options().create(true).append(true).open(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}
