//! Opens the log's file, and makes one only where there is none.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use sqlx::SqlitePool;

use crate::error::Unopened;
use crate::sqlite::{self, Usage};

const MIGRATIONS: &[&str] = &[
    include_str!("../../../../migrations/sqlite/log/0001_initial.sql"),
    include_str!("../../../../migrations/sqlite/log/0002_probe.sql"),
];

pub fn path_in(folder: &Path) -> PathBuf {
    folder.join("log.sqlite")
}

pub async fn open_for_writing(folder: &Path) -> Result<SqlitePool, Unopened> {
    fs::create_dir_all(folder)?;
    let (_opening, path) = (sqlite::lock_folder(folder).await?, path_in(folder));
    if !path.exists() {
        create(folder).await?;
    }
    require_content(&path)?;
    Ok(sqlite::open(&path, MIGRATIONS, Usage::Log).await?)
}

pub async fn open_as_found(folder: &Path) -> Result<SqlitePool, Unopened> {
    let path = path_in(folder);
    require_content(&path)?;
    let pool = sqlite::open_as_found(&path);
    let version = sqlx::query_scalar::<_, i64>("SELECT max(version) FROM _sqlx_migrations").fetch_one(&pool).await;
    // If that table is damaged, the blocks may yet be read.
    if version.is_ok_and(|version| version > MIGRATIONS.len() as i64) {
        pool.close().await;
        return Err(Unopened::Newer);
    }
    Ok(pool)
}

/// SQLite takes an empty file for a new database.
fn require_content(path: &Path) -> Result<(), Unopened> {
    match path.exists() {
        false => Err(Unopened::Missing),
        true if fs::metadata(path)?.len() == 0 => Err(Unopened::Empty),
        true => Ok(()),
    }
}

/// It gets its name once it is whole, so an empty one is never the work of a process that was killed.
async fn create(folder: &Path) -> Result<(), Unopened> {
    let draft = folder.join("new-log.sqlite");
    sqlite::open(&draft, MIGRATIONS, Usage::Log).await?.close().await;
    fs::rename(draft, path_in(folder))?;
    Ok(File::open(folder)?.sync_all()?)
}
