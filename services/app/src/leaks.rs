use engine::rules::Kind;
use explain::Finding;
use serde::{Deserialize, Serialize};
use store::FindingFilter;
use utoipa::{IntoParams, ToSchema};

use crate::balance::Balance;
use crate::coverage::{Coverage, coverage};
use crate::error::Error;
use crate::paging::{Page, Paging};
use crate::params::View;
use crate::service::Service;

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct LeakParams {
    /// Only findings of this kind
    pub kind: Option<Kind>,
    /// Closed and acknowledged findings too
    pub all: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Leaks {
    /// Storms and their children alike, in order of opening.
    #[serde(flatten)]
    #[schema(inline)]
    pub page: Page<Finding>,
    pub balance: Balance,
    pub coverage: Coverage,
}

impl Service {
    /// The open findings, the balance, and what the ledger could not see.
    pub async fn leaks(&self, params: &LeakParams, view: &View, paging: &Paging) -> Result<Leaks, Error> {
        let mut reader = self.read(view).await?;
        let only = FindingFilter { closed: params.all, kind: params.kind, ..FindingFilter::default() };
        let key = |finding: &Finding| (finding.opened_at, finding.id.to_string());
        let (mut after, mut items) = (paging.after()?, Vec::new());
        while items.len() <= paging.limit() {
            let found = reader.snapshot.findings(&reader.filter, &only, after, paging.limit() + 1).await?;
            let is_last = found.len() <= paging.limit();
            after = found.last().map(key);
            items.extend(found.into_iter().filter(|finding| params.all || !finding.acknowledged));
            if is_last {
                break;
            }
        }
        let tallies = reader.snapshot.tallies(&reader.filter).await?;
        let coverage = coverage(self, &mut reader, view, &tallies).await?;
        Ok(Leaks { page: paging.page(items, reader.lag.events, key), balance: Balance::of(&tallies), coverage })
    }
}
