use cost::Cost;
use engine::rules::Kind;
use explain::Finding;
use model::Time;
use serde::{Deserialize, Serialize};
use store::FindingFilter;
use utoipa::{IntoParams, ToSchema};

use crate::appraisal::{Flagged, TeamCost, Wasted};
use crate::balance::Balance;
use crate::coverage::{Coverage, coverage};
use crate::error::Error;
use crate::paging::{Page, Paging};
use crate::params::{View, When};
use crate::refinement::Refinement;
use crate::service::{QueryContext, Service};
use crate::worth_a_look::{WorthALook, worth_a_look};

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct LeakParams {
    /// Only findings of this kind
    pub kind: Option<Kind>,
    /// Closed and acknowledged findings too
    pub all: bool,
    /// Only findings that have opened since this time
    #[param(value_type = Option<String>)]
    pub since: Option<When>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Leaks {
    /// Storms and their children alike, in order of opening unless `sort` says otherwise.
    #[serde(flatten)]
    #[schema(inline)]
    pub page: Page<Finding>,
    /// Of the open findings of all the pages together, counting each VM and resource once.
    pub cost: Option<Cost>,
    /// The same for each team, the dearest first.
    pub teams: Vec<TeamCost>,
    /// How many open findings are acknowledged, whether they are listed or not.
    pub acknowledged: u64,
    /// Null if the query is narrowed by more than a provider, an account, a cluster or a team.
    pub worth_a_look: Option<WorthALook>,
    pub balance: Balance,
    pub coverage: Coverage,
}

/// The findings that a query asks for.
pub(crate) struct Selection {
    pub findings: Vec<Finding>,
    pub flagged: Flagged,
    /// Those that are open and acknowledged, whether they are among `findings` or not.
    pub acknowledged: Vec<Finding>,
}

impl Selection {
    pub async fn load(reader: &mut QueryContext, params: &LeakParams, refinement: &Refinement) -> Result<Self, Error> {
        let only = FindingFilter { closed: params.all, kind: params.kind, ..FindingFilter::default() };
        let (mut findings, flagged) = reader.findings(&only).await?;
        let since = params.since.map_or(Time::MIN, |When(since)| since);
        findings.retain(|finding| {
            finding.opened_at >= since && refinement.admits_finding(finding, &flagged, reader.filter.now)
        });
        let acknowledged =
            findings.iter().filter(|finding| finding.acknowledged && finding.closed_at.is_none()).cloned().collect();
        findings.retain(|finding| params.all || !finding.acknowledged);
        Ok(Self { findings, flagged, acknowledged })
    }

    /// A VM that is acknowledged by itself is left out of its storm too.
    pub fn wasted(&self, counts: fn(&Finding) -> bool) -> Wasted<'_> {
        let has_children =
            |storm: &Finding| self.findings.iter().any(|finding| finding.parent.as_ref() == Some(&storm.id));
        let findings = self.findings.iter().filter(|finding| counts(finding));
        self.flagged.wasted_by(findings.filter(|finding| finding.kind != Kind::LaunchStorm || !has_children(finding)))
    }
}

impl Service {
    /// The open findings and their cost, the balance, and what the ledger could not see.
    pub async fn leaks(
        &self,
        params: &LeakParams,
        refinement: &Refinement,
        view: &View,
        paging: &Paging,
    ) -> Result<Leaks, Error> {
        let mut reader = self.read(view).await?;
        let selection = Selection::load(&mut reader, params, refinement).await?;
        let wasted = selection.wasted(|_| true);
        let (cost, teams) = (wasted.cost(), wasted.by_team());
        let page = match refinement.sort {
            Some(sort) => paging.sorted(selection.findings, reader.lag.events, |finding| sort.of_finding(finding))?,
            None => paging
                .sorted(selection.findings, reader.lag.events, |finding| (finding.opened_at, finding.id.to_string()))?,
        };

        let tallies = reader.snapshot.tallies(&reader.filter).await?;
        let is_narrowed = refinement.is_narrowing() || params.kind.is_some() || params.since.is_some();
        Ok(Leaks {
            page,
            cost,
            teams,
            acknowledged: selection.acknowledged.len() as u64,
            worth_a_look: if is_narrowed { None } else { Some(worth_a_look(&mut reader, &tallies).await?) },
            balance: Balance::of(&tallies),
            coverage: coverage(self, &mut reader, view, &tallies).await?,
        })
    }
}
