//! Keeps a sender that speaks for one source from speaking for another's VMs and claims.

use std::collections::BTreeSet;

use model::{EventSet, Subject};
use proto::Event;
use store::Store;

use crate::error::Error;

/// Bounds how many subjects' events are in memory.
const SUBJECTS_AT_ONCE: usize = 2048;

/// Fails if the ledger knows one of the subjects, but from no event that `is_own`.
pub async fn require_own_subjects(
    store: &Store,
    subjects: BTreeSet<Subject>,
    is_own: impl Fn(&Event) -> bool + Sync,
) -> Result<(), Error> {
    let is_foreign =
        |known: &EventSet| known.everything().next().is_some() && !known.everything().any(|event| is_own(event));
    refuse_foreign(store, subjects, is_foreign).await
}

/// Fails if the ledger knows one of the claims as a member of other scopes alone.
pub async fn require_claims_of(store: &Store, claims: BTreeSet<Subject>, own_scope: &str) -> Result<(), Error> {
    let is_foreign =
        |known: &EventSet| known.scopes().next().is_some() && known.scopes().all(|scope| scope != own_scope);
    refuse_foreign(store, claims, is_foreign).await
}

async fn refuse_foreign(
    store: &Store,
    subjects: BTreeSet<Subject>,
    is_foreign: impl Fn(&EventSet) -> bool + Sync,
) -> Result<(), Error> {
    store.freshen().await?;
    let mut snapshot = store.snapshot().await?;
    for subjects in Vec::from_iter(subjects).chunks(SUBJECTS_AT_ONCE) {
        let known = snapshot.events_of(subjects.to_vec()).await?;
        if let Some((subject, _)) = subjects.iter().zip(known).find(|(_, known)| is_foreign(known)) {
            return Err(Error::Foreign(subject.to_string()));
        }
    }
    Ok(())
}

/// Such a sender lists nothing, so a scope with a listing is another's.
pub async fn require_own_scopes(store: &Store, scopes: &BTreeSet<String>) -> Result<(), Error> {
    let listed = store.snapshot().await?.listed_among(scopes.iter().map(String::as_str).collect()).await?;
    listed.into_iter().min().map_or(Ok(()), |scope| Err(Error::Foreign(scope)))
}
