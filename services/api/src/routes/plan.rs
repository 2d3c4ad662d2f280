use std::collections::HashSet;
use std::time::Duration;

use axum::Json;
use axum::extract::{Query, RawQuery, State};
use ledger::view::{self, Confidence, Finding, Kind, Obstacle, Remedy};
use ledger::{Time, lapse};
use serde::{Deserialize, Serialize};
use store::FindingFilter;
use utoipa::{IntoParams, ToSchema};

use super::{Answer, Ledger};
use crate::coverage::coverage_at;
use crate::lookup;
use crate::params::all_named;
use crate::service::Reader;
use crate::{Gap, Problem, Service, View};

#[derive(Clone, Debug, clap::Args, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct PlanParams {
    /// Withhold what was last seen longer ago than this
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = humantime::parse_duration)]
    #[serde(with = "humantime_serde")]
    #[param(value_type = String)]
    pub max_age: Duration,
    /// Withhold the commands of any findings beyond this many
    #[arg(long, value_name = "N", default_value_t = Self::default().limit)]
    pub limit: u32,
}

impl Default for PlanParams {
    fn default() -> Self {
        Self { max_age: Duration::from_mins(10), limit: 50 }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Plan {
    /// The time that ages are counted from.
    pub at: Time,
    /// One for each finding. A storm stands for its children.
    pub items: Vec<Step>,
    /// What the ledger could not see.
    pub gaps: Vec<Gap>,
    /// How many events of the log the answer does not reflect yet.
    pub lag: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Step {
    pub finding: String,
    pub kind: Kind,
    pub vm: Option<String>,
    pub account: Option<String>,
    pub region: Option<String>,
    pub cluster: Option<String>,
    /// The oldest of the last reads that the commands rest on.
    pub last_seen_at: Option<Time>,
    /// For a POSIX shell. Each must succeed before the next is run. Empty if they are withheld.
    pub commands: Vec<String>,
    /// What to check before running them.
    pub caution: Option<String>,
    pub withheld: Option<Withheld>,
    /// Why they are, in a sentence.
    pub why: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Withheld {
    Closed,
    Suspected,
    Acknowledged,
    /// They would take a VM from under another claim.
    Held,
    UnsafeName,
    /// No command mends it.
    Manual,
    /// They only make the orchestrator try again, and the finding was not named.
    Retry,
    Stale,
    Limit,
}

/// The commands that would clean up. Nothing is run.
#[utoipa::path(
    get,
    path = "/v1/plan",
    params(("finding" = Option<Vec<String>>, Query, description = "Only these; else all that are open"), PlanParams, View),
    responses((status = OK, body = Plan))
)]
pub async fn plan(
    State(service): Ledger,
    RawQuery(query): RawQuery,
    Query(params): Query<PlanParams>,
    Query(view): Query<View>,
) -> Answer<Plan> {
    let (mut reader, named) = (service.read(&view).await?, all_named(query.as_deref(), "finding"));
    let mut findings = chosen(&mut reader, &named).await?;
    let (now, lag) = (reader.filter.now, reader.lag.events);
    let gaps = coverage_at(&service, reader, &view, Time::LATEST).await?.gaps;
    let remedies = remedies(&service, &view, &mut findings).await?;

    let (mut items, mut given) = (Vec::new(), 0);
    for (finding, remedy) in findings.into_iter().zip(remedies) {
        let is_over = || {
            (
                Withheld::Limit,
                format!("the limit of {} is reached, so run these and plan again, or raise --limit", params.limit),
            )
        };
        let refusal = refusal(&finding, &remedy, !named.is_empty(), now, params.max_age);
        let (withheld, why) = refusal.or_else(|| (given == params.limit).then(is_over)).unzip();
        given += u32::from(withheld.is_none());
        let remedy = remedy.ok();
        let needs_caution = withheld.is_none() && remedy.as_ref().is_some_and(|it| it.may_need_drain);
        items.push(Step {
            finding: finding.id,
            kind: finding.kind,
            vm: finding.vms.into_iter().next().filter(|_| finding.kind != Kind::LaunchStorm),
            account: finding.account,
            region: remedy.as_ref().and_then(|it| it.region.clone()),
            cluster: finding.cluster,
            last_seen_at: remedy.as_ref().and_then(|it| it.last_seen),
            commands: remedy.filter(|_| withheld.is_none()).map(|it| it.commands).unwrap_or_default(),
            caution: needs_caution
                .then(|| "The Nodes of its cluster have never been read. If it is one, drain it first.".into()),
            withheld,
            why,
        });
    }
    Ok(Json(Plan { at: now, items, gaps, lag }))
}

/// A plan of the past is run today, so a finding that has since been acknowledged or doubted counts as that.
async fn remedies(
    service: &Service,
    view: &View,
    findings: &mut [Finding],
) -> Result<Vec<Result<Remedy, Obstacle>>, Problem> {
    let mut present = service.read(&View::default()).await?;
    let past = view.at.into_iter().chain(view.known_at).map(|it| it.0.min(Time::LATEST)).min();
    let mut questions = Vec::new();
    for finding in findings {
        let latest =
            if past.is_some() { lookup::finding(&mut present, &finding.id).await? } else { Some(finding.clone()) };
        let latest = latest.filter(|it| it.closed_at.is_none() && it.claims == finding.claims);
        if let Some(latest) = &latest {
            finding.acknowledged |= latest.acknowledged;
            finding.confidence =
                if latest.confidence == Confidence::Confirmed { finding.confidence } else { latest.confidence };
        }
        questions.push((&*finding, latest.is_none()));
    }
    let at = past.unwrap_or(Time::LATEST);
    Ok(present
        .snapshot
        .ask_each(&questions, |inquiry, &(finding, is_over)| view::remedy(inquiry, finding, at, is_over))
        .await?)
}

/// Each once, with a storm's open children in its place.
async fn chosen(reader: &mut Reader, named: &[String]) -> Result<Vec<Finding>, Problem> {
    let mut findings = Vec::new();
    if named.is_empty() {
        findings = reader.snapshot.findings(&reader.filter, &FindingFilter::default(), None, usize::MAX).await?;
    }
    for id in named {
        let finding = lookup::finding(reader, id).await?.ok_or_else(|| lookup::no_finding(id))?;
        let children = FindingFilter { parent: Some(finding.id.clone()), ..FindingFilter::default() };
        findings.push(finding);
        findings.extend(reader.snapshot.findings(&reader.filter, &children, None, usize::MAX).await?);
    }
    let mut done: HashSet<String> = findings.iter().filter_map(|finding| finding.parent.clone()).collect();
    findings.retain(|finding| done.insert(finding.id.clone()));
    Ok(findings)
}

fn refusal(
    finding: &Finding,
    remedy: &Result<Remedy, Obstacle>,
    is_named: bool,
    now: Time,
    max_age: Duration,
) -> Option<(Withheld, String)> {
    let age = remedy.as_ref().ok().and_then(|it| it.last_seen).map(|seen| now.since(seen));
    Some(match (finding, remedy, age) {
        (Finding { closed_at: Some(at), .. }, ..) => (Withheld::Closed, format!("it closed at {at}")),
        (Finding { confidence: Confidence::Suspected, .. }, ..) => {
            (Withheld::Suspected, "it is only suspected, and its next step names the read that would settle it".into())
        }
        (Finding { acknowledged: true, .. }, ..) => (Withheld::Acknowledged, "it is acknowledged".into()),
        (_, Err(Obstacle::Held(Some(claim))), _) => {
            (Withheld::Held, format!("that would take the VM from under {claim}"))
        }
        (_, Err(Obstacle::Held(None)), _) => {
            (Withheld::Held, "its machine or its name has been handed out again since".into())
        }
        (_, Err(Obstacle::Outdated), _) => (Withheld::Closed, "it no longer holds today".into()),
        (_, Err(Obstacle::UnsafeName), _) => {
            (Withheld::UnsafeName, "a name begins with a hyphen or has a control character".into())
        }
        (_, Err(Obstacle::NeedsAPerson), _) => {
            (Withheld::Manual, "no command mends it, so follow its next step".into())
        }
        (_, Ok(Remedy { only_retries: true, .. }), _) if !is_named => (
            Withheld::Retry,
            "removing it only makes its owner try again. Mend the cause, then plan it by its id".into(),
        ),
        (.., Some(age)) if age <= max_age => return None,
        (.., Some(age)) => (
            Withheld::Stale,
            format!("it was last seen {} ago, so read its sources again or raise --max-age", lapse(age)),
        ),
        (.., None) => (Withheld::Stale, "no complete read of its sources shows it".into()),
    })
}
