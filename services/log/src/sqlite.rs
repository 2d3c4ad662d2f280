//! Opens an SQLite file that several processes may use at once.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::Duration;

use rustix::fs::{Access, access};
use rustix::io::Errno;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{SqlSafeStr, SqlitePool};

/// SQLite's codes for a malformed file, and for one that is no database.
const DAMAGE: [u32; 2] = [11, 26];
/// How long it waits for another process's write.
const PATIENCE: Duration = Duration::from_mins(1);
/// So many queries can run at once.
const MOST_CONNECTIONS: u32 = 32;

#[derive(Clone, Copy)]
pub enum Usage {
    Log,
    Store,
    /// A store that nothing else reads yet, and that is thrown away if it is not finished.
    Draft,
}

/// Makes the file if it is missing, and brings its tables up to date. The caller must hold [`lock_folder`].
pub async fn open(path: &Path, migrations: &[&'static str], usage: Usage) -> Result<SqlitePool, MigrateError> {
    let (journal, synchronous, pages_in_journal) = match usage {
        // A sender hears success only after the event is on the disk.
        Usage::Log => (SqliteJournalMode::Wal, SqliteSynchronous::Full, "500"),
        // A step that a power cut loses is folded again. A page that several steps change is copied into the file once.
        Usage::Store => (SqliteJournalMode::Wal, SqliteSynchronous::Normal, "6000"),
        Usage::Draft => (SqliteJournalMode::Off, SqliteSynchronous::Normal, "0"),
    };
    let options = SqliteConnectOptions::new()
        .filename(path)
        .busy_timeout(PATIENCE)
        .row_buffer_size(1024)
        .statement_cache_capacity(500)
        .pragma("cache_size", "-8192")
        .pragma("temp_store", "memory")
        .create_if_missing(true)
        .page_size(8192)
        .journal_mode(journal)
        .synchronous(synchronous)
        .pragma("wal_autocheckpoint", pages_in_journal)
        .pragma("journal_size_limit", "67108864");
    let pool = pool(options);
    match migrator(migrations).run(&pool).await {
        Ok(()) => Ok(pool),
        Err(error) => {
            pool.close().await;
            Err(error)
        }
    }
}

/// Changes nothing in the file, and reads what is left of one that has been cut short.
pub fn open_as_found(path: &Path) -> SqlitePool {
    let is_read_only = is_read_only(path);
    // SQLite cannot make a journal there. Without one, nobody is writing.
    let is_at_rest = is_read_only && !path.with_extension("sqlite-wal").exists();
    let options = SqliteConnectOptions::new().filename(path).busy_timeout(PATIENCE);
    pool(options.read_only(is_read_only).immutable(is_at_rest).pragma("writable_schema", "on"))
}

fn pool(options: SqliteConnectOptions) -> SqlitePool {
    SqlitePoolOptions::new().max_connections(MOST_CONNECTIONS).test_before_acquire(false).connect_lazy_with(options)
}

/// Whether this process may not write the file, or the folder that it is in.
pub fn is_read_only(path: &Path) -> bool {
    let is_refused = |path: &Path| matches!(access(path, Access::WRITE_OK), Err(Errno::ACCESS | Errno::ROFS));
    is_refused(path) || path.parent().is_some_and(is_refused)
}

pub fn is_damage(error: &sqlx::Error) -> bool {
    let error =
        error.as_database_error().filter(|cause| cause.try_downcast_ref::<sqlx::sqlite::SqliteError>().is_some());
    let code = error.and_then(|error| error.code()?.parse::<u32>().ok());
    // The higher bits only tell which kind.
    code.is_some_and(|code| DAMAGE.contains(&(code & 0xff)))
}

/// The migrations are numbered from 1.
pub fn migrator(migrations: &[&'static str]) -> Migrator {
    let migration = |(sql, version): (&&'static str, i64)| {
        Migration::new(version, "".into(), MigrationType::Simple, sql.into_sql_str(), false)
    };
    Migrator::with_migrations(migrations.iter().zip(1..).map(migration).collect())
}

/// Whoever makes, opens or removes a file in the folder holds this. SQLite would not wait for one that is being made.
pub async fn lock_folder(folder: &Path) -> io::Result<File> {
    lock(&folder.join("opening.lock")).await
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
