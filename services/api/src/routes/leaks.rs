use std::fmt;

use axum::Json;
use axum::extract::{Query, State};
use ledger::view::{Finding, Kind, Standing};
use serde::{Deserialize, Serialize};
use store::{FindingFilter, Tally};
use utoipa::{IntoParams, ToSchema};

use super::{Answer, Ledger};
use crate::coverage::coverage;
use crate::params::one_of;
use crate::{Coverage, Page, Paging, View};

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct LeakParams {
    /// Only findings of this kind
    #[arg(long, value_parser = one_of::<Kind>())]
    pub kind: Option<Kind>,
    /// Closed and acknowledged findings too
    #[arg(long)]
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

/// How many alive VMs have each standing.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct Balance {
    pub claimed: u64,
    pub orphaned: u64,
    pub pending: u64,
    pub uncovered: u64,
    pub unowned: u64,
}

impl Balance {
    pub(crate) fn of(tallies: &[Tally]) -> Self {
        Self::counting(|standing| tallies.iter().filter(|it| it.standing == standing).map(|it| it.vms).sum())
    }

    pub(crate) fn counting(count: impl Fn(Standing) -> u64) -> Self {
        Self {
            claimed: count(Standing::Claimed),
            orphaned: count(Standing::Orphaned),
            pending: count(Standing::Pending),
            uncovered: count(Standing::Uncovered),
            unowned: count(Standing::Unowned),
        }
    }

    pub fn parts(&self) -> [(Standing, u64); 5] {
        [
            (Standing::Claimed, self.claimed),
            (Standing::Orphaned, self.orphaned),
            (Standing::Pending, self.pending),
            (Standing::Uncovered, self.uncovered),
            (Standing::Unowned, self.unowned),
        ]
    }

    pub fn alive(&self) -> u64 {
        self.parts().iter().map(|(_, vms)| vms).sum()
    }
}

/// Such as `35 alive: 5 claimed, 30 orphaned`.
impl fmt::Display for Balance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} alive", self.alive())?;
        let mut parts = self.parts().into_iter().filter(|&(_, vms)| vms > 0).enumerate();
        parts.try_for_each(|(index, (standing, vms))| {
            write!(f, "{} {vms} {standing}", if index == 0 { ':' } else { ',' })
        })
    }
}

/// The open findings, the balance, and what the ledger could not see.
#[utoipa::path(get, path = "/v1/leaks", params(LeakParams, View, Paging), responses((status = OK, body = Leaks)))]
pub async fn leaks(
    State(service): Ledger,
    Query(params): Query<LeakParams>,
    Query(view): Query<View>,
    Query(paging): Query<Paging>,
) -> Answer<Leaks> {
    let mut reader = service.read(&view).await?;
    let only = FindingFilter { closed: params.all, kind: params.kind, ..FindingFilter::default() };
    let key = |finding: &Finding| (finding.opened_at, finding.id.clone());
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
    let coverage = coverage(&service, &mut reader, &view, &tallies).await?;
    Ok(Json(Leaks { page: paging.page(items, reader.lag.events, key), balance: Balance::of(&tallies), coverage }))
}
