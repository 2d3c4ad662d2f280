//! The commands that would clean up, each behind the checks that must pass first.

mod clean_up;
mod groups;
mod last_reads;
mod obstacle;
mod resource;
mod scripts;
mod step;
mod target;
mod withheld;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use cost::Cost;
use engine::load::Loader;
use engine::rules::Kind;
use explain::{Confidence, Finding, VmView};
use model::{FindingId, Selector, Time, VmId};
use serde::{Deserialize, Serialize};
use store::FindingFilter;
use utoipa::{IntoParams, ToSchema};

use crate::coverage::{Gap, coverage_at};
use crate::error::Error;
use crate::lookup;
use crate::params::{View, When};
use crate::service::{QueryContext, Service};
use clean_up::{CleanUp, Question};
use obstacle::Obstacle;
pub use scripts::Action;
use step::Asset;
pub use step::{PlanStep, Survivor};
pub use withheld::Withheld;
use withheld::withholding;

#[derive(Clone, Debug, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct PlanParams {
    /// What to do to an orphan. Stopping keeps its disks, and can be undone
    #[param(inline)]
    pub action: Action,
    /// Only the findings of VMs and resources whose tags fit, such as 'team=web,env in (dev,qa)'
    #[param(value_type = Option<String>)]
    pub selector: Option<Selector>,
    /// Withhold what was last seen longer ago than this
    #[serde(with = "humantime_serde")]
    #[param(value_type = String)]
    pub max_age: Duration,
    /// Withhold the commands of any findings beyond this many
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
    pub items: Vec<PlanStep>,
    /// What the VMs and resources cost that its commands end, stop or delete.
    pub savings: Option<Cost>,
    /// What the ledger could not see.
    pub gaps: Vec<Gap>,
    /// How many events of the log the answer does not reflect yet.
    pub lag: u64,
}

impl Service {
    /// The commands that would clean up. Nothing is run. Without named findings, it takes all that are open.
    pub async fn plan(&self, named: &[String], params: &PlanParams, view: &View) -> Result<Plan, Error> {
        let mut reader = self.read(view).await?;
        let findings = chosen(&mut reader, named).await?;
        let (mut findings, assets) = with_assets(&mut reader, findings, params.selector.as_ref()).await?;
        let (now, lag) = (reader.filter.now, reader.lag.events);
        let gaps = coverage_at(self, reader, view, Time::LATEST).await?.gaps;
        let mut present = self.read(&View::default()).await?;
        let clean_ups = clean_ups(&mut present, view, &mut findings, params.action).await?;

        let mut items = Vec::new();
        for ((finding, asset), clean_up) in findings.into_iter().zip(assets).zip(clean_ups) {
            let withholding = withholding(&finding, &clean_up, !named.is_empty(), now, params.max_age);
            let mut step = PlanStep::new(finding, asset, clean_up.ok(), params.action);
            if let Some(withholding) = withholding {
                step.withhold(withholding);
            }
            items.push(step);
        }
        let too_many =
            format!("the limit of {} is reached, so run these and plan again, or raise --limit", params.limit);
        for step in items.iter_mut().filter(|step| step.withheld.is_none()).skip(params.limit as usize) {
            step.withhold((Withheld::Limit, too_many.clone()));
        }
        groups::remove_whole(&mut present, &mut items).await?;
        Ok(Plan { at: now, savings: savings(&items), items, gaps, lag })
    }
}

/// A VM that has several findings counts once.
fn savings(steps: &[PlanStep]) -> Option<Cost> {
    let mut counted = HashSet::new();
    let carried_out =
        steps.iter().filter(|step| step.saves_money() && matches!(step.withheld, None | Some(Withheld::Group)));
    let saving = carried_out
        .filter(|step| (step.saves.is_some() || step.cost.is_none()) && counted.insert((&step.vm, &step.resource)));
    let (vms, resources): (Vec<_>, Vec<_>) = saving.partition(|step| step.resource.is_none());
    Cost::total_with(vms.iter().map(|step| &step.saves), resources.iter().map(|step| &step.saves))
}

/// The findings that the selector picks, and the VM or the resource of each.
async fn with_assets(
    reader: &mut QueryContext,
    findings: Vec<Finding>,
    selector: Option<&Selector>,
) -> Result<(Vec<Finding>, Vec<Option<Asset>>), Error> {
    let at = reader.filter.at;
    let own_vm = |finding: &Finding| finding.vms.first().filter(|_| finding.kind != Kind::LaunchStorm).cloned();
    let ids: Vec<(VmId, Time)> = findings.iter().filter_map(own_vm).map(|id| (id, at)).collect();
    let load = |loader: Loader, (id, at): (VmId, Time)| async move { VmView::load(&loader, &id, at, None).await };
    let mut vms = reader.snapshot.load_each(ids.clone(), load).await?;
    reader.price_without_disks(vms.iter_mut().collect()).await?;
    let mut vms = vms.into_iter().zip(reader.attached(ids).await?);
    let ids = findings.iter().flat_map(|finding| &finding.resources).map(|own| own.id.clone()).collect();
    let resources: HashMap<_, _> =
        reader.resources_by_id(ids).await?.into_iter().map(|own| (own.id.clone(), own)).collect();
    let mut asset = |finding: &Finding| match own_vm(finding) {
        Some(_) => vms.next().map(|(vm, attached)| Asset::Vm(vm.into(), attached)),
        None => Some(Asset::Resource(resources.get(&finding.resources.first()?.id)?.clone().into())),
    };
    let fits = |asset: &Option<Asset>| {
        selector.is_none_or(|selector| asset.as_ref().is_some_and(|own| own.is_selected_by(selector)))
    };
    Ok(findings
        .into_iter()
        .map(|finding| (asset(&finding), finding))
        .filter(|(asset, _)| fits(asset))
        .map(|(asset, finding)| (finding, asset))
        .unzip())
}

/// A plan of the past is run today, so a finding that has since been acknowledged or become suspected counts as that.
async fn clean_ups(
    present: &mut QueryContext,
    view: &View,
    findings: &mut [Finding],
    action: Action,
) -> Result<Vec<Result<CleanUp, Obstacle>>, Error> {
    let past = view.at.into_iter().chain(view.known_at).map(|When(at)| at.min(Time::LATEST)).min();
    let mut questions = Vec::new();
    for finding in findings {
        let latest = if past.is_some() { lookup::finding(present, &finding.id).await? } else { Some(finding.clone()) };
        let latest = latest.filter(|latest| latest.closed_at.is_none() && latest.claims == finding.claims);
        if let Some(latest) = &latest {
            finding.acknowledged |= latest.acknowledged;
            finding.confidence =
                if latest.confidence == Confidence::Confirmed { finding.confidence } else { latest.confidence };
        }
        questions.push((finding.clone(), latest.is_none()));
    }
    let at = past.unwrap_or(Time::LATEST);
    let commands = present.snapshot.providers();
    let load = |loader: Loader, (finding, is_over): (Finding, bool)| async move {
        CleanUp::load(&loader, commands, &Question { finding, at, is_over, action }).await
    };
    Ok(present.snapshot.load_each(questions, load).await?)
}

/// Each once, with a cause's findings, or a storm's open children, in its place.
async fn chosen(reader: &mut QueryContext, named: &[String]) -> Result<Vec<Finding>, Error> {
    let mut findings = Vec::new();
    if named.is_empty() {
        findings = reader.findings(&FindingFilter::default()).await?.0;
        findings.retain(|finding| !finding.advisory);
    }
    for id in named {
        if let of_cause @ [_, ..] = &lookup::cause(reader, id).await?[..] {
            findings.extend_from_slice(of_cause);
            continue;
        }
        let Some(finding) = lookup::finding(reader, id).await? else {
            findings.extend(of_rule(reader, id).await?);
            continue;
        };
        let children = FindingFilter { parent: Some(finding.id.clone()), ..FindingFilter::default() };
        findings.push(finding);
        findings.extend(reader.findings(&children).await?.0);
    }
    let mut done: HashSet<FindingId> = findings.iter().filter_map(|finding| finding.parent.clone()).collect();
    findings.retain(|finding| done.insert(finding.id.clone()));
    Ok(findings)
}

/// The open findings of one of the user's rules.
async fn of_rule(reader: &mut QueryContext, name: &str) -> Result<Vec<Finding>, Error> {
    let (mut findings, _) =
        reader.findings(&FindingFilter { kind: Some(Kind::Custom), ..FindingFilter::default() }).await?;
    findings.retain(|finding| finding.rule.as_deref() == Some(name));
    if findings.is_empty() { Err(lookup::no_finding(name)) } else { Ok(findings) }
}
