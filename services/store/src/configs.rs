//! Which policy a process folds and answers by.

use std::sync::{Arc, Mutex, PoisonError};

use engine::{FOLD_VERSION, Policy, ProjectionConfig};
use model::commands::Commands;

use crate::duty::Duty;
use crate::encoding::{from_json, to_json};
use crate::error::{Error, Result};
use crate::policy::Configured;
use crate::progress::{Progress, ProjectionVersion};

/// A store that processes share has the policy that it was folded with, whatever their own.
pub struct Configs {
    pub own: Arc<ProjectionConfig>,
    own_version: ProjectionVersion,
    /// Whether this process's policy replaces the store's.
    is_authority: bool,
    /// Whether it answers by its own, where the store has another.
    prefers_own: bool,
    adopted: Mutex<Option<(ProjectionVersion, Arc<ProjectionConfig>)>>,
}

impl Configs {
    /// For a store that only this policy's processes use.
    pub fn single(own: Arc<ProjectionConfig>) -> Result<Self> {
        let own_version = version_of(&own.policy)?;
        Ok(Self { own, own_version, is_authority: true, prefers_own: false, adopted: Mutex::default() })
    }

    pub fn shared(
        Configured { file, policy }: &Configured,
        providers: &'static dyn Commands,
        duty: Duty,
    ) -> Result<Self> {
        let own = Arc::new(ProjectionConfig::new(policy.clone().unwrap_or_default(), providers));
        // The projector's file is the ledger's own, so a policy that is taken out of it is gone.
        let has_opinion = policy.is_some() || (file.is_some() && duty == Duty::Projector);
        let (is_authority, prefers_own) = (has_opinion && duty.gives_policy(), has_opinion && duty.is_command());
        Ok(Self { is_authority, prefers_own, ..Self::single(own)? })
    }

    pub fn preferred(&self) -> Option<&Arc<ProjectionConfig>> {
        self.prefers_own.then_some(&self.own)
    }

    /// What this process would fold the store with.
    pub fn wanted(&self, progress: &Progress) -> Result<ProjectionVersion> {
        match &progress.version {
            Some(stored) if stored.fold > self.own_version.fold => Err(Error::Newer),
            _ if self.is_authority => Ok(self.own_version.clone()),
            Some(stored) => Ok(ProjectionVersion { fold: self.own_version.fold, ..stored.clone() }),
            None => version_of(&Policy::default()),
        }
    }

    pub fn would_refold(&self, progress: &Progress) -> Result<bool> {
        let wanted = self.wanted(progress)?;
        Ok(progress.version.as_ref().is_some_and(|stored| *stored != wanted))
    }

    /// The one that the store was folded with.
    pub fn of(&self, progress: &Progress) -> Result<Arc<ProjectionConfig>> {
        let Some(version) = progress.version.as_ref().filter(|&stored| *stored != self.own_version) else {
            return Ok(self.own.clone());
        };
        if version.fold != self.own_version.fold {
            return Err(if version.fold > self.own_version.fold { Error::Newer } else { Error::Older });
        }
        let mut adopted = self.adopted.lock().unwrap_or_else(PoisonError::into_inner);
        let config = match adopted.take() {
            Some((known, config)) if known == *version => config,
            _ => Arc::new(ProjectionConfig::new(from_json(&version.policy)?, self.own.providers)),
        };
        *adopted = Some((version.clone(), config.clone()));
        Ok(config)
    }
}

fn version_of(policy: &Policy) -> Result<ProjectionVersion> {
    Ok(ProjectionVersion { fold: FOLD_VERSION.into(), policy: to_json(policy)? })
}
