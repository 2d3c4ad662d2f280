//! The commands that would clean up, each behind the checks that must pass first.

mod groups;
mod withheld;

use std::collections::HashSet;
use std::time::Duration;

use axum::Json;
use axum::extract::{Query, RawQuery, State};
use ledger::view::{self, Action, Confidence, Finding, Kind, Obstacle, Remedy, Vm};
use ledger::{Selector, Time};
use serde::{Deserialize, Serialize};
use store::FindingFilter;
use utoipa::{IntoParams, ToSchema};

use super::{Answer, Ledger};
use crate::coverage::coverage_at;
use crate::lookup;
use crate::params::{all_named, one_of};
use crate::service::Reader;
use crate::{Gap, Problem, View};
pub use withheld::Withheld;
use withheld::{Refusal, refusal};

#[derive(Clone, Debug, clap::Args, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct PlanParams {
    /// What to do to an orphan. Stopping keeps its disks, and can be undone
    #[arg(long, default_value = "terminate", value_parser = one_of::<Action>())]
    #[param(inline)]
    pub action: Action,
    /// Only the findings of VMs whose tags fit, such as 'team=web,env in (dev,qa)'
    #[arg(short = 'l', long)]
    #[param(value_type = Option<String>)]
    pub selector: Option<Selector>,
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
        Self { action: Action::default(), selector: None, max_age: Duration::from_mins(10), limit: 50 }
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
    /// The VM's, as are the four that follow.
    pub name: Option<String>,
    pub instance_type: Option<String>,
    pub state: Option<view::State>,
    pub launched_at: Option<Time>,
    pub launched_by: Option<String>,
    /// The scaling group that the VM can only go with.
    pub group: Option<String>,
    pub account: Option<String>,
    pub region: Option<String>,
    pub cluster: Option<String>,
    /// The oldest of the last reads that the commands rest on.
    pub last_seen_at: Option<Time>,
    /// Checks for a POSIX shell, which change nothing. Unless all succeed, the login is elsewhere or the target has changed.
    pub guards: Vec<String>,
    /// For a POSIX shell. Each must succeed before the next is run. Empty if they are withheld.
    pub commands: Vec<String>,
    /// What to check before running them.
    pub caution: Option<String>,
    pub withheld: Option<Withheld>,
    /// Why they are, in a sentence.
    pub why: Option<String>,
}

impl Step {
    fn new(finding: Finding, vm: Option<Vm>, remedy: Option<Remedy>) -> Self {
        let Remedy { script, group, last_seen, may_need_drain, region, .. } = remedy.unwrap_or_default();
        let of_vm = |field: fn(&Vm) -> &Option<String>| vm.as_ref().and_then(|vm| field(vm).clone());
        Self {
            finding: finding.id,
            kind: finding.kind,
            vm: vm.as_ref().map(|vm| vm.id.clone()),
            name: of_vm(|vm| &vm.name),
            instance_type: of_vm(|vm| &vm.instance_type),
            state: vm.as_ref().map(|vm| vm.state),
            launched_at: vm.as_ref().and_then(|vm| vm.launched_at),
            launched_by: of_vm(|vm| &vm.launched_by),
            group,
            account: finding.account,
            region,
            cluster: finding.cluster,
            last_seen_at: last_seen,
            guards: script.guards,
            commands: script.commands,
            caution: may_need_drain
                .then(|| "The Nodes of its cluster have never been read. If it is one, drain it first.".into()),
            withheld: None,
            why: None,
        }
    }

    fn withhold(&mut self, (withheld, why): Refusal) {
        (self.withheld, self.why) = (Some(withheld), Some(why));
        (self.guards, self.commands, self.caution) = Default::default();
    }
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
    let findings = chosen(&mut reader, &named).await?;
    let (mut findings, vms) = with_vms(&mut reader, findings, params.selector.as_ref()).await?;
    let (now, lag) = (reader.filter.now, reader.lag.events);
    let gaps = coverage_at(&service, reader, &view, Time::LATEST).await?.gaps;
    let mut present = service.read(&View::default()).await?;
    let remedies = remedies(&mut present, &view, &mut findings, params.action).await?;

    let mut items = Vec::new();
    for ((finding, vm), remedy) in findings.into_iter().zip(vms).zip(remedies) {
        let refusal = refusal(&finding, &remedy, !named.is_empty(), now, params.max_age);
        let mut step = Step::new(finding, vm, remedy.ok());
        if let Some(refusal) = refusal {
            step.withhold(refusal);
        }
        items.push(step);
    }
    let too_many = format!("the limit of {} is reached, so run these and plan again, or raise --limit", params.limit);
    for step in items.iter_mut().filter(|step| step.withheld.is_none()).skip(params.limit as usize) {
        step.withhold((Withheld::Limit, too_many.clone()));
    }
    groups::remove_whole(&mut present, &mut items).await?;
    Ok(Json(Plan { at: now, items, gaps, lag }))
}

/// The findings that the selector picks, and the VM of each.
async fn with_vms(
    reader: &mut Reader,
    findings: Vec<Finding>,
    selector: Option<&Selector>,
) -> Result<(Vec<Finding>, Vec<Option<Vm>>), Problem> {
    let at = reader.filter.at;
    let vms = reader
        .snapshot
        .ask_each(&findings, |inquiry, finding| {
            let id = finding.vms.first().filter(|_| finding.kind != Kind::LaunchStorm);
            id.map(|id| Vm::at(inquiry, &id.as_str().into(), at, None)).transpose()
        })
        .await?;
    let fits = |vm: &Option<Vm>| match (selector, vm) {
        (Some(selector), Some(vm)) => selector.matches(|key| vm.tags.get(key).map(String::as_str)),
        (Some(_), None) => false,
        (None, _) => true,
    };
    Ok(findings.into_iter().zip(vms).filter(|(_, vm)| fits(vm)).unzip())
}

/// A plan of the past is run today, so a finding that has since been acknowledged or doubted counts as that.
async fn remedies(
    present: &mut Reader,
    view: &View,
    findings: &mut [Finding],
    action: Action,
) -> Result<Vec<Result<Remedy, Obstacle>>, Problem> {
    let past = view.at.into_iter().chain(view.known_at).map(|it| it.0.min(Time::LATEST)).min();
    let mut questions = Vec::new();
    for finding in findings {
        let latest = if past.is_some() { lookup::finding(present, &finding.id).await? } else { Some(finding.clone()) };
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
        .ask_each(&questions, |inquiry, &(finding, is_over)| view::remedy(inquiry, finding, at, is_over, action))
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
