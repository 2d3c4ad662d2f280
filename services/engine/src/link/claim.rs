use std::ops::Deref;

use futures::FutureExt;
use futures::future::{BoxFuture, join, join_all};
use model::classify::VmPointer;
use model::listing::Series;
use model::{At, ClaimId, Span, Time};

use crate::fold::{ClaimHistory, End, Listings};
use crate::index::{CLAIM_LINKS, ClaimLinks};
use crate::load::Loader;

/// An orchestrator's record, with what linking has found out about it.
#[derive(Clone)]
pub struct Claim {
    history: ClaimHistory,
    pub linked: ClaimLinks,
}

impl Claim {
    /// `None` if no event has described the record.
    pub fn load<'a>(loader: &'a Loader, id: &'a ClaimId) -> BoxFuture<'a, Option<Self>> {
        async move {
            let (history, mut linked) = join(claim_history(loader, id), loader.entries(&CLAIM_LINKS, id)).await;
            Some(Self { history: history?, linked: linked.pop().unwrap_or_default() })
        }
        .boxed()
    }

    /// Those of them that are described.
    pub async fn load_all(loader: &Loader, ids: Vec<ClaimId>) -> Vec<Self> {
        join_all(ids.iter().map(|id| Self::load(loader, id))).await.into_iter().flatten().collect()
    }

    pub fn new(history: ClaimHistory, linked: ClaimLinks) -> Self {
        Self { history, linked }
    }

    pub fn end(&self) -> Option<&End> {
        self.linked.end.as_ref()
    }

    pub fn span(&self) -> Span {
        Span::new(self.born, self.end().map_or(Time::MAX, |end| end.at))
    }

    /// Whether it names a VM or a Node, or is linked to a VM.
    pub fn has_vm(&self, at: impl At) -> bool {
        let version = self.at(at);
        let names_one = version.meaning.vm != VmPointer::Unset || version.node_name().is_some();
        names_one || self.linked.links.iter().any(|link| at.is_within(link.span))
    }
}

impl Deref for Claim {
    type Target = ClaimHistory;

    fn deref(&self) -> &ClaimHistory {
        &self.history
    }
}

pub async fn claim_history(loader: &Loader, id: &ClaimId) -> Option<ClaimHistory> {
    ClaimHistory::new(loader.classifier(), id, loader.presence(id.clone().into()).await)
}

/// Of the claim's kind, in each of its scopes.
pub async fn complete_listings(loader: &Loader, claim: &ClaimHistory) -> Vec<Listings> {
    let series = claim.scopes().iter().map(|scope| Series::complete(scope, &claim.meaning().listed_as)).collect();
    loader.all_listings(series).await
}
