//! Keeps a sender that speaks for one source from speaking for another's VMs and claims.

use std::collections::BTreeSet;

use ledger::{Dossier, Subject};
use proto::Event;
use store::Store;

use crate::Error;

/// Fails if the ledger knows one of the subjects, but from no event that `is_own`.
pub async fn require_own_subjects(
    store: &Store,
    subjects: BTreeSet<Subject>,
    is_own: impl Fn(&Event) -> bool + Sync,
) -> Result<(), Error> {
    let is_foreign = |dossier: &Dossier| dossier.statements().next().is_some() && !dossier.statements().any(&is_own);
    refuse_foreign(store, subjects, is_foreign).await
}

/// Fails if the ledger knows one of the claims as a member of other scopes alone.
pub async fn require_claims_of(store: &Store, claims: BTreeSet<Subject>, own_scope: &str) -> Result<(), Error> {
    let is_foreign =
        |dossier: &Dossier| dossier.scopes().next().is_some() && dossier.scopes().all(|scope| scope != own_scope);
    refuse_foreign(store, claims, is_foreign).await
}

async fn refuse_foreign(
    store: &Store,
    subjects: BTreeSet<Subject>,
    is_foreign: impl Fn(&Dossier) -> bool + Sync,
) -> Result<(), Error> {
    store.freshen().await?;
    let (mut snapshot, subjects) = (store.snapshot().await?, Vec::from_iter(subjects));
    let are_foreign = snapshot.ask_each(&subjects, |inquiry, subject| Ok(is_foreign(inquiry.dossier(subject)?)));
    match subjects.iter().zip(are_foreign.await?).find(|&(_, is_foreign)| is_foreign) {
        Some((subject, _)) => Err(Error::Foreign(subject.to_string())),
        None => Ok(()),
    }
}

/// Such a sender lists nothing, so a scope with a listing is another's.
pub async fn require_own_scopes(store: &Store, scopes: &BTreeSet<String>) -> Result<(), Error> {
    let listed = store.snapshot().await?.listed_among(scopes.iter().map(String::as_str).collect()).await?;
    listed.into_iter().min().map_or(Ok(()), |scope| Err(Error::Foreign(scope)))
}
