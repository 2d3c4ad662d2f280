//! Records that a source is no longer read on purpose.

use std::collections::BTreeSet;

use model::{Scope, Subject};
use proto::Change;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::coverage::GapKind;
use crate::error::Error;
use crate::params::View;
use crate::record::user_event;
use crate::service::Service;

#[derive(Clone, Debug, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ForgetParams {
    /// A scope, a cluster or a poller, as `sources` names it; or the region or label in the names of several
    pub source: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Forgotten {
    /// The scopes, clusters and pollers.
    pub forgotten: Vec<String>,
    /// Retracting it takes this back.
    pub batch: Option<String>,
}

impl Service {
    /// They are not missed until they have been read again. Their VMs and claims stay as they were last seen.
    pub async fn forget(
        &self,
        ForgetParams { source: word }: ForgetParams,
        by: Option<String>,
    ) -> Result<Forgotten, Error> {
        self.store.catch_up().await?;
        let known = self.sources(&View::default()).await?;
        let never_read =
            known.gaps.iter().filter(|gap| gap.kind == GapKind::NeverRead).filter_map(|gap| gap.subject.as_ref());
        let scopes: BTreeSet<&String> = known
            .items
            .iter()
            .map(|source| &source.scope)
            .chain(never_read)
            .filter(|scope| is_named(scope, &word))
            .collect();
        let pollers: Vec<&String> =
            known.pollers.iter().map(|poller| &poller.name).filter(|name| is_named(name, &word)).collect();
        if scopes.is_empty() && pollers.is_empty() {
            return Err(Error::not_found(format!(
                "no scope or poller is called {word:?}; `vmledger sources` lists them"
            )));
        }

        // A source's clock may be a little ahead.
        let reads =
            known.items.iter().filter(|source| scopes.contains(&source.scope)).map(|source| source.last_read_at);
        let at = reads.fold(ingest::now(), Ord::max);
        let subjects = scopes
            .iter()
            .map(|&scope| Subject::Scope(Scope::new(scope)))
            .chain(pollers.iter().map(|&name| Subject::Poller(name.clone())));
        let events =
            subjects.map(|subject| user_event(by.clone(), subject, at, Change::Forgotten(proto::Forgotten {})));
        let batch = self.record(events.collect()).await?;
        Ok(Forgotten { forgotten: scopes.into_iter().chain(pollers).cloned().collect(), batch })
    }
}

/// Whether the word is the name, or some whole parts of it.
fn is_named(name: &str, word: &str) -> bool {
    let parts = |text: &str| format!("/{}/", text.replace(':', "/"));
    !word.is_empty() && parts(name).contains(&parts(word))
}
