//! How far the store has come, and by which policy. It commits together with the rows.

use std::sync::{Arc, Mutex, PoisonError};

use ledger::{FOLD_VERSION, Policy};
use log::Bookmark;

use crate::database::Transaction;
use crate::encoding::{from_json, to_json};
use crate::sql::Sql;
use crate::{Duty, Error, Lens, Result};

#[derive(Default)]
pub struct Progress {
    pub bookmark: Bookmark,
    /// `None` until something has been folded.
    pub edition: Option<Edition>,
    /// Why the projector cannot go on.
    pub halted: Option<String>,
}

/// What the rows were folded with.
#[derive(Clone, PartialEq)]
pub struct Edition {
    fold: i64,
    policy: String,
}

impl Progress {
    pub async fn load(transaction: &mut Transaction) -> Result<Self> {
        let row = Sql::new("SELECT bookmark, fold, policy, halted FROM progress").rows(transaction).await?.pop();
        let row = row.ok_or_else(|| Error::damaged("its progress is missing"))?;
        let fold = row.integer(1)?;
        Ok(Self {
            bookmark: row.nullable_text(0)?.as_deref().map(from_json).transpose()?.unwrap_or_default(),
            edition: row.nullable_text(2)?.map(|policy| Edition { fold, policy }),
            halted: row.nullable_text(3)?,
        })
    }

    pub async fn save(self, transaction: &mut Transaction) -> Result<()> {
        let (fold, policy) = self.edition.map_or((0, None), |it| (it.fold, Some(it.policy)));
        let save =
            Sql::new("UPDATE progress").with(" SET bookmark = ", to_json(&self.bookmark)?).with(", fold = ", fold);
        save.with(", policy = ", policy).with(", halted = ", self.halted).rows(transaction).await.map(drop)
    }
}

/// Processes that share a store answer by the policy that it was folded with, whatever their own.
pub struct Lenses {
    pub own: Arc<Lens>,
    own_edition: Edition,
    /// Whether this process's policy replaces the store's. A command that has none of its own must not wipe that.
    is_authority: bool,
    adopted: Mutex<Option<(Edition, Arc<Lens>)>>,
}

impl Lenses {
    pub fn new(own: Arc<Lens>, duty: Duty) -> Result<Self> {
        let policy = to_json(&own.policy)?;
        let is_authority = duty == Duty::Projector || (duty == Duty::Command && policy != to_json(&Policy::default())?);
        let own_edition = Edition { fold: FOLD_VERSION.into(), policy };
        Ok(Self { own, own_edition, is_authority, adopted: Mutex::default() })
    }

    /// What this process would fold the store with.
    pub fn wanted(&self, progress: &Progress) -> Result<Edition> {
        match &progress.edition {
            Some(stored) if stored.fold > self.own_edition.fold => Err(Error::Newer),
            Some(stored) if !self.is_authority => Ok(Edition { fold: self.own_edition.fold, ..stored.clone() }),
            _ => Ok(self.own_edition.clone()),
        }
    }

    pub fn would_refold(&self, progress: &Progress) -> Result<bool> {
        let wanted = self.wanted(progress)?;
        Ok(progress.edition.as_ref().is_some_and(|stored| *stored != wanted))
    }

    pub fn of(&self, progress: &Progress) -> Result<Arc<Lens>> {
        let Some(edition) = progress.edition.as_ref().filter(|&it| *it != self.own_edition) else {
            return Ok(self.own.clone());
        };
        if edition.fold != self.own_edition.fold {
            return Err(if edition.fold > self.own_edition.fold { Error::Newer } else { Error::Older });
        }
        let mut adopted = self.adopted.lock().unwrap_or_else(PoisonError::into_inner);
        let lens = match adopted.take().filter(|(known, _)| known == edition) {
            Some((_, lens)) => lens,
            None => Arc::new(Lens { policy: from_json(&edition.policy)?, vocabulary: self.own.vocabulary }),
        };
        Ok(adopted.insert((edition.clone(), lens)).1.clone())
    }
}
