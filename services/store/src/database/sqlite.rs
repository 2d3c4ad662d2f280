//! The store in an SQLite file.

use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use log::sqlite;
use sqlx::SqlitePool;
use sqlx::sqlite::SqliteSynchronous;
use tokio::sync::Mutex;

use crate::Result;
use crate::sql::{Cell, Sql};

const MIGRATIONS: &[&str] = &[include_str!("../../../../migrations/sqlite/store/0001_initial.sql")];

const ROWS_AT_ONCE: usize = 1024;

pub struct File {
    pub pool: SqlitePool,
    /// One connection, since a write by any other would empty its cache.
    pub writer: SqlitePool,
    /// Whoever holds this lock is the projector.
    projector_lock: PathBuf,
    leases: Mutex<HashMap<i64, fs::File>>,
    /// A shared lock that marks the file as in use.
    _user: fs::File,
}

impl File {
    pub async fn open(folder: &Path, identity: &[u8]) -> Result<Self> {
        let hash = blake3::Hasher::new().update(identity).update(MIGRATIONS.concat().as_bytes()).finalize();
        let path = folder.join(format!("store-{}.sqlite", &hash.to_hex()[..12]));
        let user = mark_in_use(folder, &path).await?;
        // A step that a power cut loses is folded again.
        let pool = sqlite::open(&path, MIGRATIONS, SqliteSynchronous::Normal).await?;
        let options = pool.options().clone().max_connections(1).acquire_timeout(Duration::from_mins(1));
        let writer = options.connect_lazy_with(pool.connect_options().as_ref().clone());
        let projector_lock = path.with_extension("projector");
        Ok(Self { pool, writer, projector_lock, leases: Mutex::default(), _user: user })
    }

    pub fn try_lock(&self) -> Result<Option<fs::File>> {
        Ok(sqlite::try_lock(&self.projector_lock)?)
    }

    pub async fn lease(&self, key: i64) -> Result<bool> {
        let mut leases = self.leases.lock().await;
        if !leases.contains_key(&key) {
            let file = self.projector_lock.with_file_name(format!("source-{key:016x}.lock"));
            leases.extend(sqlite::try_lock(&file)?.map(|lock| (key, lock)));
        }
        Ok(leases.contains_key(&key))
    }

    pub async fn lock(&self) -> Result<fs::File> {
        Ok(sqlite::lock(&self.projector_lock).await?)
    }
}

/// Marks the store as in use, and removes those in the folder that nobody uses.
async fn mark_in_use(folder: &Path, store: &Path) -> Result<fs::File> {
    let _opening = sqlite::lock(&folder.join("opening.lock")).await?;
    let lease = fs::File::options().create(true).append(true).read(true).open(store.with_extension("lease"))?;
    lease.lock_shared()?;

    for entry in fs::read_dir(folder)? {
        let other = entry?.path();
        let is_lease = other.extension().is_some_and(|it| it == "lease")
            && other.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"store-"));
        if is_lease && sqlite::try_lock(&other)?.is_some() {
            for extension in ["sqlite", "sqlite-wal", "sqlite-shm", "projector", "lease"] {
                match fs::remove_file(other.with_extension(extension)) {
                    Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
                    _ => {}
                }
            }
        }
    }
    Ok(lease)
}

pub fn for_rows<const COLUMNS: usize>(head: &'static str, rows: Vec<[Cell; COLUMNS]>, tail: &'static str) -> Vec<Sql> {
    in_chunks(rows, |chunk| {
        // A failed statement ends its transaction anyway, so SQLite need not copy each page to be able to undo it.
        let sql = head.strip_prefix("INSERT").map_or(Sql::new(head), |rest| Sql::new("INSERT OR FAIL").text(rest));
        let add = |sql: Sql, (index, row)| sql.with_list(if index == 0 { " VALUES " } else { "," }, row);
        chunk.enumerate().fold(sql, add).text(tail)
    })
}

pub fn for_keys(head: &'static str, keys: Vec<Cell>) -> Vec<Sql> {
    in_chunks(keys, |chunk| Sql::new(head).with_list(" IN ", chunk))
}

/// The lengths are powers of two, so that there are few statements to prepare.
fn in_chunks<T>(items: Vec<T>, statement: impl Fn(&mut dyn Iterator<Item = T>) -> Sql) -> Vec<Sql> {
    let mut items = items.into_iter();
    let next = || {
        let length = (1 << items.len().checked_ilog2()?).min(ROWS_AT_ONCE);
        Some(statement(&mut items.by_ref().take(length)))
    };
    std::iter::from_fn(next).collect()
}
