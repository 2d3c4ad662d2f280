//! The subjects that one step has open, and those that it has yet to assess.

use std::collections::{BTreeSet, HashMap};

use ledger::listing::Series;
use ledger::{Dossier, Subject, SubjectKind, Time, Watched};

use crate::Result;
use crate::balance::Balance;
use crate::database::Transaction;
use crate::encoding;
use crate::sql::{Cell, Sql};

/// Past this many, open subjects are written back before they are assessed, so that a large listing fits in memory.
const MOST_OPEN: usize = 2 * crate::STEP;

pub struct Desk<'c> {
    pub transaction: &'c mut Transaction,
    pub open: HashMap<Subject, Folder>,
    pub balance: Balance,
    stale: BTreeSet<(SubjectKind, Subject)>,
}

#[derive(Default)]
pub struct Folder {
    pub dossier: Dossier,
    /// What its last assessment wrote.
    pub trace: Vec<u8>,
    pub is_changed: bool,
}

/// Folders as their table has them, less those that have not changed.
pub struct Packed {
    kept: Vec<[Cell; 3]>,
    emptied: Vec<Cell>,
}

impl From<Vec<(Subject, Folder)>> for Packed {
    fn from(folders: Vec<(Subject, Folder)>) -> Self {
        let changed = folders.into_iter().filter(|(_, folder)| folder.is_changed);
        let (emptied, kept): (Vec<_>, Vec<_>) =
            changed.partition(|(_, it)| it.dossier.is_empty() && it.trace.is_empty());
        let row = |(subject, it): (Subject, Folder)| {
            [String::from(subject).into(), encoding::pack(&it.dossier).into(), it.trace.into()]
        };
        Self {
            kept: kept.into_iter().map(row).collect(),
            emptied: emptied.into_iter().map(|(subject, _)| String::from(subject).into()).collect(),
        }
    }
}

impl<'c> Desk<'c> {
    pub fn new(transaction: &'c mut Transaction) -> Self {
        Self { transaction, open: HashMap::new(), balance: Balance::default(), stale: BTreeSet::new() }
    }

    pub async fn fetch(&mut self, subjects: &[Subject]) -> Result<()> {
        let mut keys = Vec::new();
        for subject in subjects {
            if !self.open.contains_key(subject) {
                self.open.insert(subject.clone(), Folder::default());
                keys.push(subject.as_str().into());
            }
        }
        for row in self.transaction.for_keys("SELECT subject, dossier, trace FROM subjects WHERE subject", keys).await?
        {
            let dossier = encoding::unpack(row.bytes(1)?)?;
            self.open.insert(row.subject(0)?, Folder { dossier, trace: row.bytes(2)?.into(), is_changed: false });
        }
        Ok(())
    }

    /// Changes each subject's dossier. It, and whoever read it, must then be assessed anew.
    pub async fn amend<T>(&mut self, changes: Vec<(Subject, T)>, mut apply: impl FnMut(&mut Dossier, T)) -> Result<()> {
        let mut changes = changes.into_iter();
        while changes.len() > 0 {
            if self.open.len() > MOST_OPEN {
                let packed = Packed::from(self.open.drain().collect::<Vec<_>>());
                self.put_away(packed).await?;
            }
            let (subjects, changes): (Vec<Subject>, Vec<T>) = changes.by_ref().take(crate::STEP).unzip();
            self.fetch(&subjects).await?;
            let mut keys = Vec::new();
            for (subject, change) in subjects.into_iter().zip(changes) {
                let folder = self.open.entry(subject.clone()).or_default();
                apply(&mut folder.dossier, change);
                folder.is_changed = true;
                keys.push(encoding::key(&Watched::Dossier(subject.clone()))?);
                self.wake(subject);
            }
            self.wake_watchers(keys).await?;
        }
        Ok(())
    }

    pub async fn put_away(&mut self, Packed { kept, emptied }: Packed) -> Result<()> {
        let replace = " ON CONFLICT (subject) DO UPDATE SET dossier = excluded.dossier, trace = excluded.trace";
        self.transaction.for_rows("INSERT INTO subjects (subject, dossier, trace)", kept, replace).await?;
        self.transaction.for_keys("DELETE FROM subjects WHERE subject", emptied).await?;
        Ok(())
    }

    pub fn wake(&mut self, subject: Subject) {
        self.stale.insert((subject.kind(), subject));
    }

    pub async fn wake_watchers(&mut self, keys: Vec<i64>) -> Result<()> {
        let keys = keys.into_iter().map(Into::into).collect();
        for row in self.transaction.for_keys("SELECT subject FROM watches WHERE watched", keys).await? {
            self.wake(row.subject(0)?);
        }
        Ok(())
    }

    /// Wakes those to whom it matters that the series has gained or lost a read at this time.
    pub async fn wake_readers(&mut self, series: &Series, at: Time) -> Result<()> {
        let due = Sql::new("SELECT subject FROM watches").with(" WHERE watched = ", encoding::key(&series.into())?);
        for row in due.with(" AND until > ", at).with(" AND since <= ", at).rows(self.transaction).await? {
            self.wake(row.subject(0)?);
        }
        Ok(())
    }

    /// Some subjects of the earliest kind that has any to assess.
    pub fn take_stale(&mut self, most: usize) -> Vec<Subject> {
        let kind = self.stale.first().map(|&(kind, _)| kind);
        let length = self.stale.iter().take(most).take_while(|stale| Some(stale.0) == kind).count();
        (0..length).filter_map(|_| self.stale.pop_first()).map(|(_, subject)| subject).collect()
    }
}
