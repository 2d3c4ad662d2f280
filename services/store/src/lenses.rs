//! Which policy a process folds and answers by.

use std::sync::{Arc, Mutex, PoisonError};

use ledger::vocabulary::Vocabulary;
use ledger::{FOLD_VERSION, Policy};

use crate::encoding::{from_json, to_json};
use crate::progress::{Edition, Progress};
use crate::{Configured, Duty, Error, Result};

/// All that decides, besides the events, what the ledger concludes.
pub struct Lens {
    pub policy: Policy,
    pub vocabulary: Vocabulary,
}

/// A store that processes share has the policy that it was folded with, whatever their own.
pub struct Lenses {
    pub own: Arc<Lens>,
    own_edition: Edition,
    /// Whether this process's policy replaces the store's.
    is_authority: bool,
    /// Whether it answers by its own, where the store has another.
    prefers_own: bool,
    adopted: Mutex<Option<(Edition, Arc<Lens>)>>,
}

impl Lenses {
    /// For a store that only this policy's processes use.
    pub fn single(own: Arc<Lens>) -> Result<Self> {
        let own_edition = edition_of(&own.policy)?;
        Ok(Self { own, own_edition, is_authority: true, prefers_own: false, adopted: Mutex::default() })
    }

    pub fn shared(Configured { file, policy }: &Configured, vocabulary: Vocabulary, duty: Duty) -> Result<Self> {
        let own = Arc::new(Lens { policy: policy.clone().unwrap_or_default(), vocabulary });
        // The projector's file is the ledger's own, so a policy that is taken out of it is gone.
        let has_opinion = policy.is_some() || (file.is_some() && duty == Duty::Projector);
        let (is_authority, prefers_own) = (has_opinion && duty.gives_policy(), has_opinion && duty.is_command());
        Ok(Self { is_authority, prefers_own, ..Self::single(own)? })
    }

    pub fn preferred(&self) -> Option<&Arc<Lens>> {
        self.prefers_own.then_some(&self.own)
    }

    /// What this process would fold the store with.
    pub fn wanted(&self, progress: &Progress) -> Result<Edition> {
        match &progress.edition {
            Some(stored) if stored.fold > self.own_edition.fold => Err(Error::Newer),
            _ if self.is_authority => Ok(self.own_edition.clone()),
            Some(stored) => Ok(Edition { fold: self.own_edition.fold, ..stored.clone() }),
            None => edition_of(&Policy::default()),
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

fn edition_of(policy: &Policy) -> Result<Edition> {
    Ok(Edition { fold: FOLD_VERSION.into(), policy: to_json(policy)? })
}
