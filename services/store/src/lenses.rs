//! Which policy a process folds and answers by.

use std::sync::{Arc, Mutex, PoisonError};

use ledger::vocabulary::Vocabulary;
use ledger::{FOLD_VERSION, Policy};

use crate::encoding::{from_json, to_json};
use crate::progress::{Edition, Progress};
use crate::{Duty, Error, Result};

/// All that decides, besides the events, what the ledger concludes.
pub struct Lens {
    pub policy: Policy,
    pub vocabulary: Vocabulary,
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
