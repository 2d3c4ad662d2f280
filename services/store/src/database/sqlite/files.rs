//! The stores in a ledger's folder: which is whose, and which are worth keeping.

use std::cmp::Reverse;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use engine::{FOLD_VERSION, Policy};
use log::{Checkpoint, sqlite};
use model::event;

use crate::Result;
use crate::encoding::{from_json, to_json};

pub(super) const MIGRATIONS: &[&str] = &[
    include_str!("../../../../../migrations/sqlite/store/0001_tables.sql"),
    include_str!("../../../../../migrations/sqlite/store/0002_views.sql"),
];

/// Of the stores that nobody uses and that are not of the ledger's own policy, so many are kept for so long.
const MOST_SPARES: usize = 2;
const SPARES_KEPT_FOR: Duration = Duration::from_hours(7 * 24);

const IN_USE: &str = "lease";
const SET_ASIDE: &str = "set-aside";
const REPLACED: &str = "replaced";
const DRAFT: &str = "draft";
const PROJECTOR: &str = "projector";

/// How the names of stores begin.
pub struct StoreName {
    /// Of all those of this log and this version of the rules.
    version: String,
    /// Of those of this process's policy, and of the one that the ledger remembers.
    own: String,
    remembered: String,
}

impl StoreName {
    pub fn new(log_id: &str, own: &Policy, remembered: &Policy) -> Result<Self> {
        let version = event::digest(&[log_id.as_bytes(), &FOLD_VERSION.to_le_bytes(), MIGRATIONS.concat().as_bytes()]);
        let version = format!("store-{}-", &version[..6]);
        let of = |policy| to_json(policy).map(|json| format!("{version}{}-", &event::digest(&[json.as_bytes()])[..12]));
        Ok(Self { own: of(own)?, remembered: of(remembered)?, version })
    }
}

/// A store's path, less the extensions of its several files.
#[derive(Clone, PartialEq)]
pub struct StoreFile(PathBuf);

impl StoreFile {
    pub fn all_in(folder: &Path) -> io::Result<Vec<Self>> {
        let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        let stores = paths.into_iter().filter(|path| path.extension().is_some_and(|extension| extension == "sqlite"));
        Ok(stores.map(|path| Self(path.with_extension(""))).filter(|store| store.is_named("store-")).collect())
    }

    /// No name is used twice: a process that still had the old file open would take the new one's journal for its own.
    pub(super) fn find_or_name(folder: &Path, name: &StoreName) -> io::Result<Self> {
        Ok(Self::current(folder, name)?.next().unwrap_or_else(|| Self::with_new_name(folder, name)))
    }

    fn current(folder: &Path, name: &StoreName) -> io::Result<impl Iterator<Item = Self>> {
        Ok(Self::all_in(folder)?.into_iter().filter(|file| file.is_named(&name.own) && !file.is_set_aside()))
    }

    fn with_new_name(folder: &Path, name: &StoreName) -> Self {
        Self(folder.join(format!("{}{:08x}", name.own, fastrand::u32(..))))
    }

    /// Where its successor is built. One that a killed process has left there is removed.
    pub(super) fn new_draft(&self) -> io::Result<PathBuf> {
        self.remove_part(DRAFT).map(|()| self.0.with_extension(DRAFT))
    }

    pub fn path(&self) -> PathBuf {
        self.0.with_extension("sqlite")
    }

    /// Whoever holds a lock on this is the projector.
    pub fn projector_lock(&self) -> PathBuf {
        self.0.with_extension(PROJECTOR)
    }

    pub fn set_aside(&self) -> io::Result<()> {
        fs::write(self.0.with_extension(SET_ASIDE), "")
    }

    pub fn is_set_aside(&self) -> bool {
        self.0.with_extension(SET_ASIDE).exists() || self.is_replaced()
    }

    fn is_replaced(&self) -> bool {
        self.0.with_extension(REPLACED).exists()
    }

    /// How far it has folded its log, unless it is too damaged to say.
    pub async fn checkpoint(&self) -> Option<Checkpoint> {
        let pool = sqlite::open_as_found(&self.path());
        // It is the first column, whichever release made the store.
        let checkpoint = sqlx::query_scalar::<_, String>("SELECT * FROM progress").fetch_one(&pool).await;
        pool.close().await;
        from_json(&checkpoint.ok()?).ok()
    }

    /// The lock is shared, and lasts until it is dropped.
    pub(super) fn lock_as_in_use(&self) -> io::Result<fs::File> {
        let lock = fs::File::create(self.0.with_extension(IN_USE))?;
        lock.lock_shared()?;
        Ok(lock)
    }

    fn is_named(&self, start: &str) -> bool {
        self.0.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(start.as_bytes()))
    }

    /// When it was last opened. `None` while it is in use.
    fn last_used(&self) -> io::Result<Option<SystemTime>> {
        sqlite::try_lock(&self.0.with_extension(IN_USE))?.map(|lock| lock.metadata()?.modified()).transpose()
    }

    fn remove(&self) -> io::Result<()> {
        let parts = ["sqlite", "sqlite-wal", "sqlite-shm", DRAFT, PROJECTOR, SET_ASIDE, REPLACED, IN_USE];
        parts.into_iter().try_for_each(|extension| self.remove_part(extension))
    }

    fn remove_part(&self, extension: &str) -> io::Result<()> {
        match fs::remove_file(self.0.with_extension(extension)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        }
    }
}

/// Makes a finished draft the store. The caller must hold the folder's lock.
pub(super) fn adopt(folder: &Path, name: &StoreName, draft: &Path) -> io::Result<()> {
    StoreFile::current(folder, name)?.try_for_each(|old| fs::write(old.0.with_extension(REPLACED), ""))?;
    fs::rename(draft, StoreFile::with_new_name(folder, name).path())
}

/// Removes the stores that nobody is likely to want again.
pub(super) fn tidy(folder: &Path, name: &StoreName) -> io::Result<()> {
    let mut spares = Vec::new();
    for store in StoreFile::all_in(folder)? {
        let Some(last_used) = store.last_used()? else { continue };
        if store.is_named(&name.remembered) && !store.is_set_aside() {
            continue;
        }
        let may_be_wanted = store.is_named(&name.version) && !store.is_replaced();
        match may_be_wanted && last_used.elapsed().unwrap_or_default() < SPARES_KEPT_FOR {
            true => spares.push((last_used, store)),
            false => store.remove()?,
        }
    }
    spares.sort_by_key(|&(last_used, _)| Reverse(last_used));
    spares.iter().skip(MOST_SPARES).try_for_each(|(_, store)| store.remove())
}
